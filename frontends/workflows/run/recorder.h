#pragma once

#include <optional>

#include "frontends/io/history.h"
#include "frontends/workflows/common/storage.h"
#include "frontends/workflows/output/folder.h"
#include "frontends/workflows/run/start.h"

namespace wholestep::workflows {

/// Keeps the history, any traces and the restart file, in an order that lets a run be killed at any moment and resumed:
/// every frame and sample up to a restart's step is on the disk before that is, and later ones are dropped on resuming.
/// The lead writes them, so all that may write is collective, as is `wants_restart`.
class Recorder {
 public:
  /// Writes a restart file for the start. If it continues a run, so does any history,
  /// and it is an InputError if that is another run's or lacks frames. If it `repeats` a finished run, the files of
  /// that stay as they are until `finish`.
  Recorder(const Setup& setup, const OutputFolder& folder, const Probe& probe, const Start& start, bool repeats);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  /// The first step after this one that has a frame.
  [[nodiscard]] std::int64_t next_frame_after(std::int64_t step) const;
  /// True if this step should have a frame, and does not have it yet.
  [[nodiscard]] bool wants_frame(std::int64_t step) const;
  void add_frame(std::int64_t step, const Observation& seen);

  /// The same for the samples of the traces. With none to come, it is the last step.
  [[nodiscard]] std::int64_t next_sample_after(std::int64_t step) const;
  [[nodiscard]] bool wants_sample(std::int64_t step) const;
  void add_sample(std::int64_t step, const std::vector<double>& sample);
  /// The step of the last, or -1 if there is none.
  [[nodiscard]] std::int64_t last_sample() const { return last_sample_; }

  [[nodiscard]] bool wants_restart() const;
  /// Does nothing if the restart file is already this far on.
  void save_restart(const Snapshot& snapshot);
  [[nodiscard]] bool repeats() const { return repeats_; }
  [[nodiscard]] std::int64_t restart_step() const { return restart_step_; }
  /// Saves the last state.
  void finish(const Snapshot& snapshot);

 private:
  void resume_traces(const Start& start);
  void write_restart_file(const Snapshot& snapshot);
  void write_state(std::int64_t step, const std::vector<io::LazyArray>& state) const;

  const Setup& setup_;
  const OutputFolder& folder_;
  const Probe& probe_;
  Provenance provenance_;
  /// Only the lead has these.
  std::optional<io::HistoryWriter> history_;
  std::optional<io::HistoryWriter> traces_;
  std::int64_t last_sample_ = -1;
  std::optional<FrameMark> last_frame_;
  /// The step of that frame, or -1 if there is none. Every rank has it.
  std::int64_t last_step_ = -1;
  bool repeats_;
  std::int64_t restart_step_ = 0;
  SavePace pace_;
};

}  // namespace wholestep::workflows
