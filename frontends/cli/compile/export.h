#pragma once

#include <vector>

#include "frontends/cli/options.h"
#include "frontends/cli/simulation.h"

// A whole case as one program in a file. Its arguments are the initial fields, the parameters, `dt` and `steps`.

namespace wholestep::cli {

/// The results are the last fields and the diagnostics.
[[nodiscard]] ProgramReport export_run(const Case& setup, const AheadOfTimeOptions& request,
                                       const CompileOptions& options);

/// The results are `value` and each `d_<name>`. Named numbers among the inputs are arguments, after the parameters. For
/// a time average, `average_after` is a last argument.
[[nodiscard]] ProgramReport export_gradient(const Case& setup, const AheadOfTimeOptions& request,
                                            const CompileOptions& options);

}  // namespace wholestep::cli
