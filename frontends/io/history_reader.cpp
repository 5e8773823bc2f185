#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"
#include "frontends/io/history.h"
#include "frontends/io/netcdf/classic.h"
#include "frontends/io/netcdf/dataset.h"
#include "frontends/io/netcdf/history_schema.h"

namespace wholestep::io {
namespace {

/// The records that the header counts and the file has all the bytes of.
std::int64_t count_stored_records(const std::filesystem::path& path) {
  if (read_start(path, 4) != "CDF\5") fail_to_read(path, "it is not a history, which is a netCDF file of kind CDF-5");
  const netcdf::ClassicLayout layout = netcdf::read_classic_layout(path);
  if (layout.record_bytes == 0) fail_to_read(path, "it is not a history, as nothing in it varies with time");
  if (layout.file_bytes < layout.records_begin) fail_to_read(path, "it is cut short before its first record");
  return std::min(layout.records, (layout.file_bytes - layout.records_begin) / layout.record_bytes);
}

template <Element T>
std::vector<T> read_series(const netcdf::Dataset& dataset, const std::string& name, std::int64_t records) {
  const netcdf::Variable& variable = dataset.variable(name);
  if (!variable.has_records || variable.shape.size() != 1) {
    fail_to_read(dataset.path(), fmt::format("'{}' is not one number for each time", name));
  }
  const Array series = dataset.read_leading(variable, records).astype(dtype_of<T>);
  const std::span<const T> values = series.values<T>();
  return {values.begin(), values.end()};
}

/// After a crash the header may count a record whose end never reached the disk. Its step reads as zero.
std::vector<std::int64_t> while_increasing(std::vector<std::int64_t> steps) {
  const auto last_whole = std::ranges::adjacent_find(steps, std::greater_equal{});
  if (last_whole != steps.end()) steps.erase(last_whole + 1, steps.end());
  return steps;
}

}  // namespace

struct HistoryReader::State {
  State(const std::filesystem::path& path, std::int64_t stored_records)
      : dataset(path, netcdf::Dataset::Access::read),
        steps(while_increasing(read_series<std::int64_t>(dataset, netcdf::step_name, stored_records))) {}

  netcdf::Dataset dataset;
  std::vector<std::int64_t> steps;
};

HistoryReader::HistoryReader(const std::filesystem::path& path)
    : state_(std::make_unique<State>(path, count_stored_records(path))) {}
HistoryReader::HistoryReader(HistoryReader&&) noexcept = default;
HistoryReader& HistoryReader::operator=(HistoryReader&&) noexcept = default;
HistoryReader::~HistoryReader() = default;

std::int64_t HistoryReader::records() const { return std::ssize(state_->steps); }

const std::vector<std::int64_t>& HistoryReader::steps() const { return state_->steps; }

Attributes HistoryReader::attributes() const {
  Attributes attributes = state_->dataset.text_attributes();
  for (auto& [name, text] : attributes) text.erase(text.find_last_not_of('\0') + 1);
  return attributes;
}

std::vector<double> HistoryReader::trace(const std::string& name) const {
  return read_series<double>(state_->dataset, name, records());
}

LazyArray HistoryReader::open_frame(const std::string& name, std::int64_t record) const {
  return state_->dataset.open_record(state_->dataset.variable(name), record, records());
}

}  // namespace wholestep::io
