#pragma once

#include <filesystem>
#include <vector>

#include "frontends/cli/simulation.h"

namespace wholestep::cli {

/// What --profile asks for: tables of phases and kernels on standard output, and a trace in a file.
void report_profile(const std::vector<ProgramReport>& programs, const std::filesystem::path& trace_file);

}  // namespace wholestep::cli
