#pragma once

#include <wholestep/compile.h>

#include <cstdint>
#include <string>

#include "frontends/cli/run/record.h"

// The memory and recomputation that a program will take to get back through a run of so many steps.

namespace wholestep::cli {

[[nodiscard]] Json reversal_json(const Report& report, std::int64_t steps);

/// The same for people, in two lines.
[[nodiscard]] std::string reversal_text(const Report& report, std::int64_t steps);

}  // namespace wholestep::cli
