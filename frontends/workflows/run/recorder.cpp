#include "frontends/workflows/run/recorder.h"

#include <fmt/format.h>
#include <wholestep/machine.h>

#include <algorithm>
#include <utility>

#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/storage.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::workflows {
namespace {

constexpr std::string_view history_format_version = "1";

/// A model keeps any name that it uses itself.
std::vector<io::FixedField> real_space_of(const Model& model, const io::HistoryLayout& layout) {
  if (!model.make_real_space) return {};
  const std::vector<std::string> taken = joined(names_of(layout.fields), names_of(layout.diagnostics));
  std::vector<io::FixedField> fixed = model.make_real_space();
  std::erase_if(fixed, [&](const io::FixedField& each) { return std::ranges::count(taken, each.name) > 0; });
  return fixed;
}

io::HistoryLayout layout_of(const Setup& setup) {
  const Model& model = setup.model;
  io::HistoryLayout layout;
  for (const Axis& axis : model.axes()) layout.coordinates.push_back({axis.name, axis.name, axis.points()});
  for (const Quantity& field : model.system.all_fields()) {
    layout.fields.push_back({field.name, field.long_name, names_of(model.axes()), setup.precision});
  }
  for (const auto& [name, axes] : model.system.profiles) layout.fields.push_back({name, name, axes, setup.precision});
  for (const auto& [name, long_name] : model.diagnostics()) layout.diagnostics.push_back({name, long_name});
  layout.fixed = real_space_of(model, layout);
  return layout;
}

io::HistoryLayout layout_of(const Probe& probe) {
  io::HistoryLayout layout{probe.coordinates()};
  for (const Gauge& gauge : probe.gauges()) {
    if (gauge.shape.empty()) {
      layout.diagnostics.push_back({gauge.name, gauge.long_name});
    } else {
      layout.fields.push_back({gauge.name, gauge.long_name, gauge.axes});
    }
  }
  return layout;
}

io::Attributes attributes_of(const Setup& setup, const Provenance& provenance) {
  io::Attributes attributes{{"title", setup.model.system.title},
                            {"source", fmt::format("wholestep {}", version())},
                            {"format_version", std::string(history_format_version)},
                            {"run", provenance.run},
                            {"deck", setup.resolved_deck}};
  if (!provenance.changes.empty()) attributes["changes"] = fmt::format("{}", fmt::join(provenance.changes, "\n"));
  return attributes;
}

/// With these as coordinates, xarray draws any field in real space.
io::Attributes with_coordinates(io::Attributes attributes, const io::HistoryLayout& layout) {
  const auto has = [&](const char* name) { return std::ranges::count(layout.fixed, name, &io::FixedField::name) > 0; };
  if (has("R") && has("Z")) attributes["coordinates"] = "R Z";
  return attributes;
}

std::vector<double> values_of(const Tensors& diagnostics) {
  std::vector<double> values;
  for (const Tensor& diagnostic : diagnostics) values.push_back(diagnostic.item());
  return values;
}

FrameMark mark_of(std::int64_t step, const std::vector<double>& diagnostics) {
  return {step, Checksum().add(Array({std::ssize(diagnostics)}, diagnostics)).text()};
}

/// That of the last frame up to a step, if there is one.
std::optional<FrameMark> mark_in(const io::HistoryReader& history, std::int64_t step, const Model& model) {
  const std::size_t count = std::ranges::upper_bound(history.steps(), step) - history.steps().begin();
  if (count == 0) return std::nullopt;
  std::vector<double> diagnostics;
  for (const Quantity& diagnostic : model.diagnostics())
    diagnostics.push_back(history.trace(diagnostic.name)[count - 1]);
  return mark_of(history.steps()[count - 1], diagnostics);
}

void expect_own_history(const io::HistoryReader& history, const std::string& file, const Start& start,
                        const Model& model) {
  const auto& [run, frame] = *start.continues;
  const std::string theirs = history.attributes()["run"];
  const std::string foreign = file + " is the history of another run than that of the restart file";
  if (theirs != run && theirs != start.provenance.run) throw InputError(foreign);
  if (!frame) return;
  if (history.records() == 0 || history.steps().back() < frame->step) {
    throw InputError(fmt::format("{} is cut short: it has {}, and lacks that of step {}", file,
                                 counted(history.records(), "frame"), frame->step));
  }
  if (!frame->checksum.empty() && mark_in(history, frame->step, model) != frame) throw InputError(foreign);
}

}  // namespace

Recorder::Recorder(const Setup& setup, const OutputFolder& folder, const Probe& probe, const Start& start, bool repeats)
    : setup_(setup),
      folder_(folder),
      probe_(probe),
      provenance_(start.provenance),
      repeats_(repeats),
      pace_(setup.output.restart_seconds) {
  const std::filesystem::path file = folder.path(repeats ? Output::repeated_history : Output::history);
  const std::int64_t step = start.snapshot.step;
  on_lead([&] {
    if (!start.continues || !folder.has(Output::history)) return;
    try {
      {
        const io::HistoryReader history(file);
        expect_own_history(history, file, start, setup.model);
        last_frame_ = mark_in(history, step, setup.model);
      }
      const io::HistoryLayout layout = layout_of(setup);
      history_ = io::HistoryWriter::resume(file, layout, with_coordinates(attributes_of(setup, provenance_), layout),
                                           last_frame_ ? last_frame_->step : step);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}\nmove that file away, and --resume will begin a new history", error.what()));
    }
  });
  if (start.continues && setup.output.trace_every > 0) resume_traces(start);
  last_step_ = from_lead(last_frame_ ? last_frame_->step : -1);
  // Before a new history, so that no result is ever on the disk without the file that says whose it is.
  write_restart_file(start.snapshot);
  on_lead([&] {
    if (!history_) {
      const io::HistoryLayout layout = layout_of(setup);
      history_ = io::HistoryWriter::create(file, layout, with_coordinates(attributes_of(setup, provenance_), layout));
    }
    if (!start.continues && !repeats) folder.remove({Output::traces});
    if (traces_ || setup.output.trace_every == 0) return;
    traces_ = io::HistoryWriter::create(folder.path(repeats ? Output::repeated_traces : Output::traces),
                                        layout_of(probe), attributes_of(setup, provenance_));
  });
}

void Recorder::resume_traces(const Start& start) {
  on_lead([&] {
    if (!folder_.has(Output::traces)) return;
    const std::filesystem::path file = folder_.path(Output::traces);
    try {
      if (io::HistoryReader(file).attributes()["run"] != provenance_.run)
        throw InputError(file.string() + " has the traces of another run than that of the restart file");
      traces_ =
          io::HistoryWriter::resume(file, layout_of(probe_), attributes_of(setup_, provenance_), start.snapshot.step);
    } catch (const InputError& error) {
      throw InputError(fmt::format(
          "{}\nrestore any output.spectra, or move that file away, and --resume will begin new traces", error.what()));
    }
  });
  last_sample_ = from_lead(traces_ ? traces_->last_step() : -1);
}

Recorder::~Recorder() {
  std::error_code ignored;
  if (!is_lead()) return;
  for (const Output output : {Output::repeated_history, Output::repeated_traces})
    std::filesystem::remove(folder_.path(output), ignored);
}

std::int64_t Recorder::next_frame_after(std::int64_t step) const {
  const std::int64_t every = setup_.output.every;
  return every > 0 ? std::min((step / every + 1) * every, setup_.last_step()) : setup_.last_step();
}

bool Recorder::wants_frame(std::int64_t step) const {
  return last_step_ < 0 || (step > last_step_ && step == next_frame_after(step - 1));
}

void Recorder::add_frame(std::int64_t step, const Observation& seen) {
  const std::vector<double> diagnostics = values_of(seen.diagnostics);
  read_on_lead(joined(seen.fields, seen.profiles), [&](const std::vector<io::LazyArray>& fields) {
    history_->append({step, provenance_.timeline.time_at(step), fields, diagnostics});
    last_frame_ = mark_of(step, diagnostics);
  });
  last_step_ = step;
}

std::int64_t Recorder::next_sample_after(std::int64_t step) const {
  const std::int64_t every = setup_.output.trace_every;
  return every > 0 ? std::min((step / every + 1) * every, setup_.last_step()) : setup_.last_step();
}

// The last step has none of its own, so that a run which is extended has the samples of an unbroken one.
bool Recorder::wants_sample(std::int64_t step) const {
  return setup_.output.trace_every > 0 && step > last_sample_ && step % setup_.output.trace_every == 0;
}

void Recorder::add_sample(std::int64_t step, const std::vector<double>& sample) {
  on_lead([&] {
    io::HistoryRecord record{step, provenance_.timeline.time_at(step)};
    for (const Gauge& gauge : probe_.gauges()) {
      const std::span part = gauge.part_of(sample);
      if (gauge.shape.empty()) {
        record.diagnostics.push_back(part.front());
      } else {
        record.fields.emplace_back(Array(gauge.shape, std::vector(part.begin(), part.end())));
      }
    }
    traces_->append(record);
  });
  last_sample_ = step;
}

bool Recorder::wants_restart() const { return !repeats_ && from_lead(pace_.is_due()); }

void Recorder::save_restart(const Snapshot& snapshot) {
  if (snapshot.step > restart_step_) write_restart_file(snapshot);
}

void Recorder::finish(const Snapshot& snapshot) {
  if (!std::exchange(repeats_, false)) return save_restart(snapshot);
  on_lead([&] {
    history_->flush_to_disk();
    rename(folder_.path(Output::repeated_history), folder_.path(Output::history));
    if (!traces_) return folder_.remove({Output::traces});
    traces_->flush_to_disk();
    rename(folder_.path(Output::repeated_traces), folder_.path(Output::traces));
  });
  write_restart_file(snapshot);
}

void Recorder::write_restart_file(const Snapshot& snapshot) {
  if (repeats_) return;
  read_on_lead(snapshot.state, [&](const std::vector<io::LazyArray>& state) {
    if (history_) history_->flush_to_disk();
    if (traces_) traces_->flush_to_disk();
    pace_.time([&] { write_state(snapshot.step, state); });
  });
  restart_step_ = snapshot.step;
}

void Recorder::write_state(std::int64_t step, const std::vector<io::LazyArray>& state) const {
  Restart restart{.provenance = provenance_, .step = step, .frame = last_frame_};
  const std::vector<std::string> names = setup_.model.state_names();
  for (std::size_t i = 0; i < names.size(); ++i) restart.state[names[i]] = state[i];
  const OutputPlan& plan = setup_.output;
  if (plan.includes(Output::restart_copy))
    setup_.writer->write_restart(plan.path(Output::restart_copy), restart, setup_);
  const bool hidden = plan.includes(Output::checkpoint);
  setup_.writer->write_restart(plan.path(hidden ? Output::checkpoint : Output::restart), restart, setup_);
  if (!hidden) folder_.remove({Output::checkpoint});
}

}  // namespace wholestep::workflows
