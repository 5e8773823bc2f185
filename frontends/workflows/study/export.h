#pragma once

#include <wholestep/case.h>

#include <vector>

#include "frontends/workflows/run/simulation.h"

// A whole case as one program in a file. Its arguments are the initial fields, the parameters, `dt` and `steps`.

namespace wholestep::workflows {

/// The results are the last fields and the diagnostics.
[[nodiscard]] ProgramReport export_run(const Setup& setup, const std::filesystem::path& file,
                                       const CompileOptions& options);

/// The results are `value` and each `d_<name>`. Named numbers among the inputs are arguments, after the parameters. For
/// a time average, `average_after` is a last argument.
[[nodiscard]] ProgramReport export_gradient(const Setup& setup, const GradientRequest& request,
                                            std::optional<Mode> mode, const std::filesystem::path& file,
                                            const CompileOptions& options);

}  // namespace wholestep::workflows
