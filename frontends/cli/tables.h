#pragma once

#include <string>
#include <vector>

#include "frontends/cli/simulation.h"

// What programs cost, laid out for people.

namespace wholestep::cli {

/// The time of each phase of compilation, summed over the programs.
[[nodiscard]] std::string phase_table(const std::vector<ProgramReport>& programs);

/// The memory traffic and arithmetic of each kernel, which are known before a run. For a GPU, also the registers
/// and spills of a thread and the shared memory of a block.
[[nodiscard]] std::string work_table(const ProgramReport& program, Device device);

/// The time, share and rates of each kernel of a profiled run, the dearest first.
[[nodiscard]] std::string profile_table(const ProgramReport& program);

}  // namespace wholestep::cli
