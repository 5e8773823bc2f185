#include "frontends/cli/run/recorder.h"

#include <fmt/format.h>
#include <wholestep/system.h>

#include <algorithm>

#include "frontends/cli/agreement.h"
#include "frontends/cli/drbx/restart.h"
#include "frontends/cli/scattered.h"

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
  on_lead([&] {
    if (start.continues && folder.has(Output::history)) history_ = resume_history(file, setup, start);
  });
  // Before a new history, so that no result is ever on the disk without the file that says whose it is.
  write_restart_file(start.snapshot);
  on_lead([&] {
    if (!history_) history_ = io::HistoryWriter::create(file, layout_of(setup), attributes_of(setup, provenance_));
    last_frame_ = history_->last_step();
  });
  last_frame_ = from_lead(last_frame_);
}

std::int64_t Recorder::next_frame_after(std::int64_t step) const {
  const std::int64_t every = setup_.output.every;
  return every > 0 ? std::min((step / every + 1) * every, setup_.last_step()) : setup_.last_step();
}

bool Recorder::wants_frame(std::int64_t step) const {
  return last_frame_ < 0 || (step > last_frame_ && step == next_frame_after(step - 1));
}

void Recorder::add_frame(std::int64_t step, const Observation& seen) {
  read_on_lead(seen.fields, [&](const std::vector<io::LazyArray>& fields) {
    io::HistoryRecord record{.step = step, .time = provenance_.timeline.time_at(step), .fields = fields};
    for (const Tensor& diagnostic : seen.diagnostics) record.diagnostics.push_back(diagnostic.item());
    history_->append(record);
  });
  last_frame_ = step;
}

bool Recorder::wants_restart() const {
  return from_lead(since_restart_.seconds() >=
                   std::max(setup_.output.restart_seconds, restart_cost_ / max_restart_share));
}

void Recorder::save_restart(const Snapshot& snapshot) {
  if (snapshot.step > restart_step_) write_restart_file(snapshot);
}

void Recorder::write_restart_file(const Snapshot& snapshot) {
  read_on_lead(snapshot.state, [&](const std::vector<io::LazyArray>& state) {
    if (history_) history_->flush_to_disk();
    const Stopwatch stopwatch;
    write_state(snapshot.step, state);
    restart_cost_ = stopwatch.seconds();
  });
  restart_step_ = snapshot.step;
  since_restart_ = {};
}

void Recorder::write_state(std::int64_t step, const std::vector<io::LazyArray>& state) const {
  Restart restart{.provenance = provenance_, .step = step};
  const std::vector<std::string> names = setup_.model.state_names();
  for (std::size_t i = 0; i < names.size(); ++i) restart.state[names[i]] = state[i];
  if (setup_.drbx) restart = drbx::in_drbx_layout(std::move(restart), setup_);
  const io::Compression compression = setup_.drbx ? io::Compression::deflate : io::Compression::none;
  const OutputPlan& plan = setup_.output;
  if (plan.includes(Output::restart_copy)) write_restart(folder_.path(Output::restart_copy), restart, compression);
  const bool hidden = plan.includes(Output::checkpoint);
  write_restart(folder_.path(hidden ? Output::checkpoint : Output::restart), restart, compression);
  if (!hidden) folder_.remove({Output::checkpoint});
}

}  // namespace wholestep::cli
