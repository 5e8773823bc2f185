#include <endian.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <optional>

#include <fmt/core.h>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"
#include "frontends/io/history.h"
#include "frontends/io/netcdf/classic.h"
#include "frontends/io/netcdf/dataset.h"
#include "frontends/io/netcdf/history_schema.h"

namespace wholestep::io {
namespace {

using netcdf::Dataset;

/// Two runs that appended to one history would overwrite each other's records.
Descriptor open_as_only_writer(const std::filesystem::path& path) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!file.is_open() && errno == ENOENT) fail_to_read(path, describe_errno(errno));
  if (!file.is_open()) fail_to_write(path, describe_errno(errno));
  // Any other failure means that this file system has no locks.
  if (::flock(file.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail_to_write(path, "another run is still writing it");
  }
  return file;
}

/// What a resumed run takes over from its history.
struct Inheritance {
  std::vector<std::int64_t> steps;
  Attributes attributes;
  bool first_format = false;
};

Inheritance inherit(const std::filesystem::path& path, const HistoryLayout& layout, std::int64_t last_step) {
  const HistoryReader reader(path);
  const Dataset dataset(path, Dataset::Access::read);
  netcdf::expect_layout(dataset, layout);
  const std::vector<std::int64_t>& steps = reader.steps();
  if (reader.lost_records() > 0 && (steps.empty() || steps.back() < last_step)) {
    fail_to_read(path, fmt::format("it is cut short: only {} of its {} frames are whole, and they end before step {}",
                                   reader.records(), reader.records() + reader.lost_records(), last_step));
  }
  return {.steps = {steps.begin(), std::ranges::upper_bound(steps, last_step)},
          .attributes = reader.attributes(),
          .first_format = netcdf::has_integer_steps(dataset)};
}

/// Sets the attributes if each fits the room of its earlier text. Nothing in the header moves then, so a kill in the
/// midst of it cannot harm the file's structure.
bool overwrite_attributes(const std::filesystem::path& path, const Attributes& attributes) {
  Dataset dataset(path, Dataset::Access::update);
  const Attributes stored = dataset.text_attributes();
  for (const auto& [name, text] : attributes) {
    if (!stored.contains(name) || text.size() > stored.at(name).size()) return false;
  }
  for (auto [name, text] : attributes) {
    text.resize(stored.at(name).size(), '\0');
    if (text != stored.at(name)) dataset.write_text_attribute(name, text);
  }
  dataset.sync();
  return true;
}

/// Atomically replaces the file by a copy with another header, and with these steps at the ends of its records.
void rewrite(const std::filesystem::path& path, std::string header, const std::vector<std::int64_t>& steps) {
  constexpr std::int64_t piece_bytes = 1 << 20;
  const netcdf::ClassicLayout old = netcdf::read_classic_layout(path);
  const ByteSource source = open_file(path);
  netcdf::set_record_count(header, std::ssize(steps));
  AtomicFile copy(path);
  copy.append(header);
  for (std::int64_t record = 0; record < std::ssize(steps); ++record) {
    const std::uint64_t step = htobe64(std::bit_cast<std::uint64_t>(static_cast<double>(steps[record])));
    const std::int64_t end = old.offset_of_record(record + 1) - std::int64_t{sizeof step};
    for (std::int64_t offset = old.offset_of_record(record); offset < end; offset += piece_bytes) {
      copy.append(source.read(offset, std::min(piece_bytes, end - offset)));
    }
    copy.append({reinterpret_cast<const char*>(&step), sizeof step});
  }
  copy.commit();
}

}  // namespace

struct HistoryWriter::State {
  State(std::filesystem::path name, HistoryLayout variables, Descriptor locked, const Inheritance& kept)
      : path(std::move(name)),
        layout(std::move(variables)),
        file(std::move(locked)),
        offsets(netcdf::read_classic_layout(path)),
        records(std::ssize(kept.steps)),
        last_step(kept.steps.empty() ? -1 : kept.steps.back()) {
    drop_excess();
  }

  void expect_fitting(const HistoryRecord& record) const {
    if (record.step <= last_step) {
      fail_to_write(path, fmt::format("step {} is out of order; the least allowed is {}", record.step, last_step + 1));
    }
    if (record.fields.size() != layout.fields.size() || record.diagnostics.size() != layout.diagnostics.size()) {
      fail_to_write(path, fmt::format("a record has {} fields and {} diagnostics, not {} and {}", layout.fields.size(),
                                      layout.diagnostics.size(), record.fields.size(), record.diagnostics.size()));
    }
    for (std::size_t i = 0; i < record.fields.size(); ++i) {
      const netcdf::Variable& variable = dataset->variable(layout.fields[i].name);
      const Shape shape(variable.shape.begin() + 1, variable.shape.end());
      if (record.fields[i].shape() == shape) continue;
      fail_to_write(path, fmt::format("'{}' has the shape {}, not {}", variable.name, to_string(shape),
                                      to_string(record.fields[i].shape())));
    }
  }

  /// Meets a full disk before the library does, which would be left with half a record in its buffer.
  void reserve_record() const {
    int status = EINTR;
    while (status == EINTR)
      status = ::posix_fallocate(file.number(), offsets.offset_of_record(records), offsets.record_bytes);
    if (status != 0 && status != EOPNOTSUPP && status != EINVAL) fail_to_write(path, describe_errno(status));
  }

  void write_record(const HistoryRecord& record) {
    write(netcdf::time_name, Array::scalar(record.time));
    for (std::size_t i = 0; i < record.fields.size(); ++i) write(layout.fields[i].name, record.fields[i]);
    for (std::size_t i = 0; i < record.diagnostics.size(); ++i) {
      write(layout.diagnostics[i].name, Array::scalar(record.diagnostics[i]));
    }
    write(netcdf::step_name, Array::scalar(record.step));
    dataset->sync();
  }

  void write(const std::string& name, const LazyArray& values) {
    dataset->write_record(dataset->variable(name), records, values);
  }

  /// Cuts the file back to the records known to be whole. The library's view would be stale, so it is closed first.
  void drop_excess() {
    dataset.reset();
    if (!netcdf::truncate_records(file, offsets, records)) fail_to_write(path, describe_errno(errno));
  }

  std::filesystem::path path;
  HistoryLayout layout;
  Descriptor file;
  netcdf::ClassicLayout offsets;
  std::int64_t records;
  std::int64_t last_step;
  std::optional<Dataset> dataset;
};

HistoryWriter HistoryWriter::create(const std::filesystem::path& path, const HistoryLayout& layout,
                                    const Attributes& attributes) {
  write_file(path, netcdf::encode_empty_history(layout, attributes, path));
  return HistoryWriter(std::make_unique<State>(path, layout, open_as_only_writer(path), Inheritance{}));
}

HistoryWriter HistoryWriter::resume(const std::filesystem::path& path, const HistoryLayout& layout,
                                    const Attributes& attributes, std::int64_t last_step) {
  Descriptor file = open_as_only_writer(path);
  Inheritance kept = inherit(path, layout, last_step);
  if (!kept.first_format && overwrite_attributes(path, attributes)) {
    return HistoryWriter(std::make_unique<State>(path, layout, std::move(file), kept));
  }
  for (const auto& [name, text] : attributes) kept.attributes[name] = text;
  rewrite(path, netcdf::encode_empty_history(layout, kept.attributes, path), kept.steps);
  return HistoryWriter(std::make_unique<State>(path, layout, open_as_only_writer(path), kept));
}

HistoryWriter::HistoryWriter(std::unique_ptr<State> state) : state_(std::move(state)) {
  state_->dataset.emplace(state_->path, Dataset::Access::update);
}
HistoryWriter::HistoryWriter(HistoryWriter&&) noexcept = default;
HistoryWriter& HistoryWriter::operator=(HistoryWriter&&) noexcept = default;
HistoryWriter::~HistoryWriter() = default;

void HistoryWriter::append(const HistoryRecord& record) {
  if (!state_->dataset) fail_to_write(state_->path, "an earlier write to it failed");
  state_->expect_fitting(record);
  state_->reserve_record();
  try {
    state_->write_record(record);
  } catch (...) {
    state_->drop_excess();
    throw;
  }
  ++state_->records;
  state_->last_step = record.step;
}

void HistoryWriter::flush_to_disk() {
  if (::fdatasync(state_->file.number()) != 0) fail_to_write(state_->path, describe_errno(errno));
}

std::int64_t HistoryWriter::records() const { return state_->records; }

std::int64_t HistoryWriter::last_step() const { return state_->last_step; }

}  // namespace wholestep::io
