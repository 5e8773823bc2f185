#pragma once

#include <string>

#include "frontends/cli/case.h"

namespace wholestep::cli {

/// Collective. Throws an InputError unless the run in this restart file began as the case would, since resuming would
/// then pass that run off as the case's. The file that a field came from may be gone by now.
void expect_same_beginning(const Case& setup, const std::string& file);

}  // namespace wholestep::cli
