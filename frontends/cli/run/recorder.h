#pragma once

#include <optional>

#include "frontends/cli/run/output_folder.h"
#include "frontends/cli/run/start.h"
#include "frontends/cli/stopwatch.h"
#include "frontends/io/history.h"

namespace wholestep::cli {

/// Keeps the history and the restart file, in an order that lets a run be killed at any moment and resumed: every
/// frame up to a restart's step is on the disk before that restart is, and later frames are dropped on resuming.
/// The lead writes both, so all that may write is collective, as is `wants_restart`.
class Recorder {
 public:
  /// Writes a restart file for the start. If that continues a run, so does any history; otherwise one is begun.
  Recorder(const Case& setup, const OutputFolder& folder, const Start& start);

  /// The first step after this one that has a frame.
  [[nodiscard]] std::int64_t next_frame_after(std::int64_t step) const;
  /// True if this step should have a frame, and does not have it yet.
  [[nodiscard]] bool wants_frame(std::int64_t step) const;
  void add_frame(std::int64_t step, const Observation& seen);

  [[nodiscard]] bool wants_restart() const;
  /// Does nothing if the restart file is already this far on.
  void save_restart(const Snapshot& snapshot);
  [[nodiscard]] std::int64_t restart_step() const { return restart_step_; }

 private:
  void write_restart_file(const Snapshot& snapshot);
  void write_state(std::int64_t step, const std::vector<io::LazyArray>& state) const;

  const Case& setup_;
  const OutputFolder& folder_;
  Provenance provenance_;
  /// Only the lead has it.
  std::optional<io::HistoryWriter> history_;
  /// The step of its last frame, or -1 if there is none.
  std::int64_t last_frame_ = -1;
  std::int64_t restart_step_ = 0;
  double restart_cost_ = 0;
  Stopwatch since_restart_;
};

}  // namespace wholestep::cli
