#pragma once

#include "frontends/cli/options.h"

namespace wholestep::cli {

/// The command `grad`: one objective, and its derivatives by numbers and initial fields.
void differentiate(const GradOptions& options);

}  // namespace wholestep::cli
