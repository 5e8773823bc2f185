#pragma once

#include <optional>
#include <string>

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/output/restart.h"
#include "frontends/workflows/run/stepper.h"

namespace wholestep::workflows {

/// What the restart file of a run that is carried on says of its history.
struct HistoryMark {
  /// This and the frame's checksum are empty for a file of the first release.
  std::string run;
  /// The last that had been written, if any.
  std::optional<FrameMark> frame;
};

struct Start {
  Provenance provenance;
  Snapshot snapshot;
  /// Only if it carries on the run whose results are in the folder.
  std::optional<HistoryMark> continues;
};

/// What --resume reads. It is an InputError if there is none.
[[nodiscard]] std::filesystem::path file_to_resume(const Setup& setup);
/// Its content, if it is there and whole.
[[nodiscard]] std::optional<Restart> latest_restart_of(const Setup& setup);

/// Whether the run whose restart file is at its last step, `step`, went on to write all its results.
[[nodiscard]] bool has_results_of(std::int64_t step, const Setup& setup);

/// Collective. Where that file left off, or an InputError if the case cannot carry on from there.
[[nodiscard]] Start resumed_start(const Setup& setup, Simulation& simulation, Reporter& reporter);

/// Collective. From the initial fields. It continues the folder's run if they are those of that run's latest restart.
[[nodiscard]] Start start_from(const Tensors& fields, const Setup& setup, Simulation& simulation, Reporter& reporter);

}  // namespace wholestep::workflows
