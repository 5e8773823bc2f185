#pragma once

#include <optional>

#include "frontends/cli/run/restart.h"
#include "frontends/cli/run/stepper.h"

namespace wholestep::cli {

/// What the restart file of a run that is carried on says of its history.
struct Lineage {
  /// This and the frame's checksum are empty for a file of the first release.
  std::string run;
  /// The last that had been written, if any.
  std::optional<FrameMark> frame;
};

struct Start {
  Provenance provenance;
  Snapshot snapshot;
  /// Only if it carries on the run whose results are in the folder.
  std::optional<Lineage> continues;
};

/// Collective. The case, with `resumes` set if --resume or a repeated leg of a DRBX deck asks for it. It is an
/// InputError to resume under initial fields that the run did not begin with.
[[nodiscard]] Case read_case_to_run(const RunOptions& options);

/// What --resume reads. It is an InputError if there is none.
[[nodiscard]] std::filesystem::path file_to_resume(const Case& setup);
/// Its content, if it is there and whole.
[[nodiscard]] std::optional<Restart> latest_restart_of(const Case& setup);

/// Whether the run whose restart file is at its last step, `step`, went on to write all its results.
[[nodiscard]] bool has_results_of(std::int64_t step, const Case& setup);

/// Collective. Where that file left off, or an InputError if the case cannot carry on from there.
[[nodiscard]] Start resumed_start(const Case& setup, Simulation& simulation);

/// Collective. From the initial fields. It continues the folder's run if they are those of that run's latest restart.
[[nodiscard]] Start start_from(const Tensors& fields, const Case& setup, Simulation& simulation);

}  // namespace wholestep::cli
