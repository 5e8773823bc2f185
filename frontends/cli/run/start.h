#pragma once

#include "frontends/cli/run/provenance.h"
#include "frontends/cli/run/stepper.h"

namespace wholestep::cli {

struct Start {
  Provenance provenance;
  Snapshot snapshot;
  /// Whether it carries on the run whose results are in the folder.
  bool continues = false;
};

/// What --resume reads. It is an InputError if there is none.
[[nodiscard]] std::filesystem::path file_to_resume(const Case& setup);

/// Collective. Where that file left off, or an InputError if the case cannot carry on from there.
[[nodiscard]] Start resumed_start(const Case& setup, Simulation& simulation);

/// Collective. From the initial fields. It continues the folder's run if they are those of that run's latest restart.
[[nodiscard]] Start start_from(const Tensors& fields, const Case& setup, Simulation& simulation);

}  // namespace wholestep::cli
