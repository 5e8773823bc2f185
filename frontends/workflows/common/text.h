#pragma once

#include <wholestep/workflow.h>

#include <string>
#include <string_view>
#include <vector>

// Sizes, times and the costs of programs, laid out for people.

namespace wholestep::workflows {

/// Such as "1.5 MiB".
[[nodiscard]] std::string format_bytes(double bytes);
/// Such as "0.25 s", "42 s", "3 min 05 s" or "2 h 30 min".
[[nodiscard]] std::string format_duration(double seconds);
/// Such as "1 thread" or "2 threads".
[[nodiscard]] std::string counted(long long count, std::string_view noun);

/// As --device spells it.
[[nodiscard]] std::string name_of(Device device);
/// Such as ", on 4 ranks as 2 x 2 x 1", to end a line. Empty for one rank.
[[nodiscard]] std::string ranks_text(const Sharding& sharding);
/// What this process may use, and what to do if that is too little.
[[nodiscard]] std::string advice_on_memory();
[[nodiscard]] std::string advice_on(const SolveError& error);

/// One to a line, indented.
[[nodiscard]] std::string files_text(const std::vector<std::filesystem::path>& files);

struct KernelCounts {
  int compiled = 0;
  int cached = 0;
};

[[nodiscard]] KernelCounts count_kernels(const std::vector<ProgramReport>& programs);
/// Such as "3.00 s in all: 0.50 s compiling, 2.40 s stepping".
[[nodiscard]] std::string costs_text(const Costs& costs);

/// The time of each phase of compilation, summed over the programs.
[[nodiscard]] std::string phase_table(const std::vector<ProgramReport>& programs);

/// The memory traffic and arithmetic of each kernel, which are known before a run. For a GPU, also the registers
/// and spills of a thread and the shared memory of a block.
[[nodiscard]] std::string work_table(const ProgramReport& program, Device device);

/// The time, share and rates of each kernel of a profiled run, the dearest first.
[[nodiscard]] std::string profile_table(const ProgramReport& program);

/// What --profile asks for: it writes a trace, and returns the tables of phases and kernels.
[[nodiscard]] std::string write_profile(const std::vector<ProgramReport>& programs, const std::filesystem::path& trace);

}  // namespace wholestep::workflows
