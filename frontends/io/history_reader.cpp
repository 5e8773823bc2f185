#include <algorithm>

#include <fmt/core.h>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"
#include "frontends/io/history.h"
#include "frontends/io/netcdf/classic.h"
#include "frontends/io/netcdf/dataset.h"
#include "frontends/io/netcdf/history_schema.h"

namespace wholestep::io {
namespace {

netcdf::ClassicLayout read_layout(const std::filesystem::path& path) {
  if (!netcdf::classic_magic.starts_with(read_start(path, netcdf::classic_magic.size()))) {
    fail_to_read(path, "it is not a history, which is a classic netCDF file");
  }
  const netcdf::ClassicLayout layout = netcdf::read_classic_layout(path);
  if (layout.record_bytes == 0) fail_to_read(path, "it is not a history, as nothing in it varies with time");
  if (layout.file_bytes < layout.records_begin) fail_to_read(path, "it is cut short before its first record");
  return layout;
}

/// The records that the header counts and the file has all the bytes of.
std::int64_t count_stored_records(const netcdf::ClassicLayout& layout) {
  return std::min(layout.records, (layout.file_bytes - layout.records_begin) / layout.record_bytes);
}

std::vector<double> read_series(const netcdf::Dataset& dataset, const std::string& name, std::int64_t records) {
  const netcdf::Variable& variable = dataset.variable(name);
  if (!variable.has_records || variable.shape.size() != 1) {
    fail_to_read(dataset.path(), fmt::format("'{}' is not one number for each time", name));
  }
  const Array series = dataset.read_leading(variable, records).astype(DType::float64);
  const std::span<const double> values = series.values<double>();
  return {values.begin(), values.end()};
}

/// After a crash the header may count a record whose end never reached the disk. Its step reads as zero.
std::vector<std::int64_t> while_increasing(const std::vector<double>& stored) {
  std::vector<std::int64_t> steps;
  for (const double step : stored) {
    const bool follows = step > (steps.empty() ? -1 : static_cast<double>(steps.back())) && step < 0x1p63;
    if (!follows) break;
    steps.push_back(static_cast<std::int64_t>(step));
  }
  return steps;
}

}  // namespace

struct HistoryReader::State {
  State(const std::filesystem::path& path, const netcdf::ClassicLayout& layout)
      : dataset(path, netcdf::Dataset::Access::read),
        steps(while_increasing(read_series(dataset, netcdf::step_name, count_stored_records(layout)))),
        counted_records(layout.records) {}

  netcdf::Dataset dataset;
  std::vector<std::int64_t> steps;
  std::int64_t counted_records;
};

HistoryReader::HistoryReader(const std::filesystem::path& path)
    : state_(std::make_unique<State>(path, read_layout(path))) {}
HistoryReader::HistoryReader(HistoryReader&&) noexcept = default;
HistoryReader& HistoryReader::operator=(HistoryReader&&) noexcept = default;
HistoryReader::~HistoryReader() = default;

std::int64_t HistoryReader::records() const { return std::ssize(state_->steps); }

std::int64_t HistoryReader::lost_records() const { return state_->counted_records - records(); }

const std::vector<std::int64_t>& HistoryReader::steps() const { return state_->steps; }

Attributes HistoryReader::attributes() const {
  Attributes attributes = state_->dataset.text_attributes();
  for (auto& [name, text] : attributes) text.erase(text.find_last_not_of('\0') + 1);
  return attributes;
}

std::vector<double> HistoryReader::trace(const std::string& name) const {
  return read_series(state_->dataset, name, records());
}

LazyArray HistoryReader::open_frame(const std::string& name, std::int64_t record) const {
  return state_->dataset.open_record(state_->dataset.variable(name), record, records());
}

}  // namespace wholestep::io
