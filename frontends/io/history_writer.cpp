#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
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
  std::int64_t records = 0;
  std::int64_t last_step = -1;
  Attributes attributes;
};

Inheritance inherit(const std::filesystem::path& path, const HistoryLayout& layout, std::int64_t last_step) {
  const HistoryReader reader(path);
  netcdf::expect_layout(Dataset(path, Dataset::Access::read), layout);
  const std::vector<std::int64_t>& steps = reader.steps();
  const std::int64_t records = std::ranges::upper_bound(steps, last_step) - steps.begin();
  return {.records = records, .last_step = records > 0 ? steps[records - 1] : -1, .attributes = reader.attributes()};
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

/// Atomically replaces all that precedes the records, by way of a copy.
void replace_header(const std::filesystem::path& path, std::string header, std::int64_t records) {
  const netcdf::ClassicLayout old = netcdf::read_classic_layout(path);
  std::ifstream source(path, std::ios::binary);
  source.seekg(old.records_begin);
  netcdf::set_record_count(header, records);
  AtomicFile copy(path);
  copy.append(header);
  std::string record(old.record_bytes, '\0');
  for (std::int64_t index = 0; index < records; ++index) {
    if (!source.read(record.data(), old.record_bytes))
      fail_to_read(path, fmt::format("record {} is unreadable", index));
    copy.append(record);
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
        records(kept.records),
        last_step(kept.last_step) {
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
  auto state = std::make_unique<State>(path, layout, std::move(file), kept);
  if (overwrite_attributes(path, attributes)) return HistoryWriter(std::move(state));
  for (const auto& [name, text] : attributes) kept.attributes[name] = text;
  replace_header(path, netcdf::encode_empty_history(layout, kept.attributes, path), kept.records);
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
