#include "frontends/cli/run/recorder.h"

#include <fmt/format.h>
#include <wholestep/system.h>

#include <algorithm>

#include "frontends/cli/drbx/restart.h"

namespace wholestep::cli {
namespace {

constexpr std::string_view history_format_version = "1";
/// On a large grid or a slow disk, restart files are spaced out so that they take no more than this share of the run.
constexpr double max_restart_share = 0.05;

io::HistoryLayout layout_of(const Case& setup) {
  const Model& model = setup.model;
  io::HistoryLayout layout;
  for (const Axis& axis : model.axes) layout.coordinates.push_back({axis.name, axis.name, axis.points()});
  for (const Field& field : model.all_fields()) {
    layout.fields.push_back({field.name, field.long_name, names_of(model.axes), setup.precision});
  }
  for (const auto& [name, long_name] : model.diagnostics) layout.diagnostics.push_back({name, long_name});
  return layout;
}

io::Attributes attributes_of(const Case& setup, const Provenance& provenance) {
  io::Attributes attributes{{"title", setup.model.title},
                            {"source", fmt::format("wholestep {}", version())},
                            {"format_version", std::string(history_format_version)},
                            {"deck", setup.resolved_deck}};
  if (!provenance.changes.empty()) attributes["changes"] = fmt::format("{}", fmt::join(provenance.changes, "\n"));
  return attributes;
}

io::HistoryWriter resume_history(const std::filesystem::path& file, const Case& setup, const Start& start) {
  try {
    return io::HistoryWriter::resume(file, layout_of(setup), attributes_of(setup, start.provenance),
                                     start.snapshot.step);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}\nmove that file away, and --resume will begin a new history", error.what()));
  }
}

}  // namespace

Recorder::Recorder(const Case& setup, const OutputFolder& folder, const Start& start)
    : setup_(setup), folder_(folder), provenance_(start.provenance) {
  const std::filesystem::path file = folder.path(Output::history);
  if (start.continues && folder.has(Output::history)) history_ = resume_history(file, setup, start);
  // Before a new history, so that no result is ever on the disk without the file that says whose it is.
  write_restart_file(start.snapshot);
  if (!history_) history_ = io::HistoryWriter::create(file, layout_of(setup), attributes_of(setup, provenance_));
}

std::int64_t Recorder::next_frame_after(std::int64_t step) const {
  const std::int64_t every = setup_.output.every;
  return every > 0 ? std::min((step / every + 1) * every, setup_.last_step()) : setup_.last_step();
}

bool Recorder::wants_frame(std::int64_t step) const {
  return history_->records() == 0 || (step > history_->last_step() && step == next_frame_after(step - 1));
}

void Recorder::add_frame(std::int64_t step, const Observation& seen) {
  io::HistoryRecord record{.step = step, .time = provenance_.timeline.time_at(step)};
  for (const Tensor& field : seen.fields) record.fields.push_back(field.array());
  for (const Tensor& diagnostic : seen.diagnostics) record.diagnostics.push_back(diagnostic.item());
  history_->append(record);
}

bool Recorder::wants_restart() const {
  return since_restart_.seconds() >= std::max(setup_.output.restart_seconds, restart_cost_ / max_restart_share);
}

void Recorder::save_restart(const Snapshot& snapshot) {
  if (snapshot.step > restart_step_) write_restart_file(snapshot);
}

void Recorder::write_restart_file(const Snapshot& snapshot) {
  if (history_) history_->flush_to_disk();
  const Stopwatch stopwatch;
  Restart restart{.provenance = provenance_, .step = snapshot.step};
  const std::vector<std::string> names = setup_.model.state_names();
  for (std::size_t i = 0; i < names.size(); ++i) restart.state[names[i]] = snapshot.state[i].array();
  if (setup_.drbx) restart = drbx::in_drbx_layout(std::move(restart), setup_);
  const io::Compression compression = setup_.drbx ? io::Compression::deflate : io::Compression::none;
  const OutputPlan& plan = setup_.output;
  if (plan.includes(Output::restart_copy)) write_restart(folder_.path(Output::restart_copy), restart, compression);
  const bool hidden = plan.includes(Output::checkpoint);
  write_restart(folder_.path(hidden ? Output::checkpoint : Output::restart), std::move(restart), compression);
  if (!hidden) folder_.remove({Output::checkpoint});
  restart_step_ = snapshot.step;
  restart_cost_ = stopwatch.seconds();
  since_restart_ = {};
}

}  // namespace wholestep::cli
