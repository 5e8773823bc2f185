#include "frontends/cli/drbx/results.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "frontends/cli/run/ownership.h"
#include "frontends/io/history.h"
#include "frontends/io/npz.h"

namespace wholestep::cli::drbx {
namespace {

const std::vector<std::string> dimensions{"t", "x", "y", "z"};

/// The records of a history from the first step of the case.
class Leg {
 public:
  Leg(const Case& setup, const OutputFolder& folder)
      : history_(folder.path(Output::history)),
        first_(std::ranges::lower_bound(history_.steps(), setup.first_step) - history_.steps().begin()),
        shape_(joined(Shape{frames()}, setup.drbx->shape_with_guards(setup.model.shape()))) {}

  [[nodiscard]] std::int64_t frames() const { return history_.records() - first_; }
  /// Of all the frames of a field, with guards.
  [[nodiscard]] const Shape& shape() const { return shape_; }

  [[nodiscard]] std::vector<double> times() const {
    const std::vector<double> all = history_.times();
    return {all.begin() + first_, all.end()};
  }

  /// In float64, and without guards.
  [[nodiscard]] io::LazyArray frame(const std::string& field, std::int64_t index) const {
    return history_.open_frame(field, first_ + index).astype(DType::float64);
  }

 private:
  io::HistoryReader history_;
  std::int64_t first_;
  Shape shape_;
};

Json description_of(const Case& setup, const Leg& leg) {
  Json description{{"case_name", setup.name},
                   {"producer", "wholestep"},
                   {"parity_mode", "run"},
                   {"capability_tier", "native_exact"},
                   {"overrides", Json::array()},
                   {"component_labels", setup.drbx->component_labels},
                   {"compare_variables", names_of(setup.model.all_fields())},
                   {"configured_nout", setup.drbx->nout},
                   {"configured_timestep", setup.dt},
                   {"effective_output_points", leg.frames()},
                   {"time_points", leg.times()}};
  for (std::size_t i = 0; i < dimensions.size(); ++i) description["dimensions"][dimensions[i]] = leg.shape()[i];
  for (const auto& [name, value] : setup.drbx->normalisation) description["dataset_scalars"][name] = value;
  return description;
}

double largest_difference(const io::LazyArray& before, const io::LazyArray& after) {
  double largest = 0;
  after.for_each_slab([&](std::int64_t first, const Array& slab) {
    const Array earlier = before.rows(first, io::row_count(slab));
    const std::span<const double> from = earlier.values<double>();
    const std::span<const double> to = slab.values<double>();
    for (std::size_t i = 0; i < to.size(); ++i) largest = std::max(largest, std::abs(to[i] - from[i]));
  });
  return largest;
}

Json statistics_of(const std::string& field, const Leg& leg) {
  double minimum = std::numeric_limits<double>::infinity();
  double maximum = -minimum;
  long double sum = 0;
  std::int64_t count = 0;
  for (std::int64_t index = 0; index < leg.frames(); ++index) {
    leg.frame(field, index).for_each_slab([&](std::int64_t, const Array& slab) {
      for (const double value : slab.values<double>()) {
        minimum = std::min(minimum, value);
        maximum = std::max(maximum, value);
        sum += value;
      }
      count += slab.size();
    });
  }
  return {{"name", field},
          {"dimensions", dimensions},
          {"shape", leg.shape()},
          {"minimum", minimum},
          {"maximum", maximum},
          {"mean", static_cast<double>(sum / count)},
          {"max_abs_delta_last_first", largest_difference(leg.frame(field, 0), leg.frame(field, leg.frames() - 1))}};
}

void write_frames(const std::filesystem::path& file, const Case& setup, const Leg& leg, Json metadata) {
  const std::vector<std::string> fields = names_of(setup.model.all_fields());
  std::map<std::string, io::Stack> stacks;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    metadata["variable_dimensions"][fields[i]] = dimensions;
    const auto layer = [&, i](std::int64_t index) { return setup.drbx->with_guards(leg.frame(fields[i], index), i); };
    stacks["var__" + fields[i]] = {DType::float64, leg.shape(), layer};
  }
  io::write_npz(file, {.texts = {{record_entry, json_text(metadata)}}}, io::Compression::deflate, stacks);
}

}  // namespace

Json write_arrays(const Case& setup, const OutputFolder& folder, const Provenance& provenance) {
  const Leg leg(setup, folder);
  Json entries = description_of(setup, leg);
  if (setup.output.includes(Output::arrays)) {
    write_frames(folder.path(Output::arrays), setup, leg, record_of(setup, provenance, entries));
  }
  for (const Field& field : setup.model.all_fields()) {
    entries["variable_summaries"][field.name] = statistics_of(field.name, leg);
  }
  return entries;
}

Json log_entries(const Case& setup, const OutputFolder& folder, const std::filesystem::path& deck_file,
                 const Journal& journal) {
  Json entries{{"input_file", deck_file.string()}, {"deck", setup.resolved_deck}};
  const std::map<Output, const char*> keys{{Output::summary, "summary_json"},
                                           {Output::arrays, "arrays_npz"},
                                           {Output::restart, "restart_npz"},
                                           {Output::restart_copy, "restart_npz"},
                                           {Output::run_log, "run_log_json"}};
  for (const auto& [output, key] : keys) {
    if (setup.output.includes(output)) entries["outputs"][key] = folder.path(output).string();
  }
  for (const auto& [seconds, stage, message] : journal.events()) {
    entries["events"].push_back({{"elapsed_seconds", seconds}, {"stage", stage}, {"message", message}});
  }
  return entries;
}

}  // namespace wholestep::cli::drbx
