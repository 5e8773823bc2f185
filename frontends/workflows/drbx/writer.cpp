#include <algorithm>
#include <cmath>
#include <limits>

#include "frontends/io/history.h"
#include "frontends/io/npz.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/drbx/drbx.h"
#include "frontends/workflows/output/ownership.h"
#include "frontends/workflows/output/record.h"
#include "frontends/workflows/run/simulation.h"

namespace wholestep::workflows::drbx {
namespace {

const std::vector<std::string> dimensions{"t", "x", "y", "z"};

/// The records of a history from the first step of the case.
class Leg {
 public:
  Leg(const Setup& setup, const Layout& layout)
      : history_(setup.output.path(Output::history)),
        first_(std::ranges::lower_bound(history_.steps(), setup.first_step) - history_.steps().begin()),
        shape_(joined(Shape{frames()}, layout.shape_with_guards(setup.model.shape()))) {}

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

Json description_of(const Setup& setup, const Layout& layout, const Leg& leg) {
  Json description{{"case_name", setup.name()},
                   {"producer", "wholestep"},
                   {"parity_mode", "run"},
                   {"capability_tier", "native_exact"},
                   {"overrides", Json::array()},
                   {"component_labels", layout.component_labels},
                   {"compare_variables", names_of(setup.model.system.all_fields())},
                   {"configured_nout", layout.nout},
                   {"configured_timestep", setup.dt},
                   {"effective_output_points", leg.frames()},
                   {"time_points", leg.times()}};
  for (std::size_t i = 0; i < dimensions.size(); ++i) description["dimensions"][dimensions[i]] = leg.shape()[i];
  for (const auto& [name, value] : layout.normalisation) description["dataset_scalars"][name] = value;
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

void write_frames(const std::filesystem::path& file, const Setup& setup, const Layout& layout, const Leg& leg,
                  Json metadata) {
  const std::vector<std::string> fields = names_of(setup.model.system.all_fields());
  std::map<std::string, io::Stack> stacks;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    metadata["variable_dimensions"][fields[i]] = dimensions;
    const auto layer = [&, i](std::int64_t index) { return layout.with_guards(leg.frame(fields[i], index), i); };
    stacks["var__" + fields[i]] = {DType::float64, leg.shape(), layer};
  }
  io::write_npz(file, {.texts = {{record_entry, json_text(metadata)}}}, io::Compression::deflate, stacks);
}

/// The entries that the log has beyond those of the summary.
Json log_entries(const Setup& setup, const Reporter& reporter) {
  Json entries{{"input_file", setup.deck_name}, {"deck", setup.resolved_deck}};
  const std::map<Output, const char*> keys{{Output::summary, "summary_json"},
                                           {Output::arrays, "arrays_npz"},
                                           {Output::restart, "restart_npz"},
                                           {Output::restart_copy, "restart_npz"},
                                           {Output::run_log, "run_log_json"}};
  for (const auto& [output, key] : keys) {
    if (setup.output.includes(output)) entries["outputs"][key] = setup.output.path(output).string();
  }
  for (const auto& [seconds, stage, message] : reporter.events()) {
    entries["events"].push_back({{"elapsed_seconds", seconds}, {"stage", stage}, {"message", message}});
  }
  return entries;
}

/// The systems of these decks hold a field as it is on the grid, but perhaps without its axes of one cell.
io::LazyArray on_grid(const io::LazyArray& held, const Shape& grid) {
  if (held.shape() == grid) return held;
  return reshape(Tensor(held.whole()), grid).array();
}

class DrbxWriter final : public Writer {
 public:
  explicit DrbxWriter(Layout layout) : layout_(std::move(layout)) {}

  // DRBX takes every entry of the state for a field, so the other parts are set apart.
  void write_restart(const std::filesystem::path& file, const Restart& ours, const Setup& setup) const override {
    Restart restart = ours;
    std::swap(restart.state, restart.carried);
    for (std::size_t i = 0; const Field& field : setup.model.system.fields) {
      const io::LazyArray values = restart.carried.extract(field.name).mapped();
      restart.state[field.name] = layout_.with_guards(on_grid(values, setup.model.shape()), i++);
    }
    restart.metadata = leg_entries(layout_, setup);
    restart.metadata.update({{"case_name", setup.name()}, {"parity_mode", "run"}});
    workflows::write_restart(file, restart, io::Compression::deflate);
  }

  [[nodiscard]] Tensors state_in(const Restart& restart, const std::string& file, const Setup& setup,
                                 Simulation& simulation) const override {
    Tensors fields;
    for (const Field& field : setup.model.system.fields) {
      fields.push_back(read_by_boxes(setup.sharding, layout_.without_guards(restart.state.at(field.name))));
    }
    Tensors state = simulation.to_state(fields);
    const std::vector<std::string> names = setup.model.state_names();
    for (std::size_t i = fields.size(); i < names.size(); ++i)
      state[i] = read_part(restart.carried, names[i], file, setup);
    return state;
  }

  void write_records(const Setup& setup, const Provenance& provenance, const std::function<Json()>& summary,
                     Reporter& reporter) const override {
    const Leg leg(setup, layout_);
    Json entries = description_of(setup, layout_, leg);
    if (setup.output.includes(Output::arrays)) {
      write_frames(setup.output.path(Output::arrays), setup, layout_, leg, record_of(setup, provenance, entries));
    }
    for (const Quantity& field : setup.model.system.all_fields()) {
      entries["variable_summaries"][field.name] = statistics_of(field.name, leg);
    }
    Json record = summary();
    record.update(entries);
    Writer::write_records(setup, provenance, [&] { return record; }, reporter);
    if (!setup.output.includes(Output::run_log)) return;
    record.update(log_entries(setup, reporter));
    write_json(setup.output.path(Output::run_log), record);
  }

 private:
  Layout layout_;
};

}  // namespace

std::shared_ptr<const Writer> make_writer(const Layout& layout) { return std::make_shared<const DrbxWriter>(layout); }

}  // namespace wholestep::workflows::drbx
