#include "runtime/world.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

namespace wholestep::runtime {
namespace {

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

/// The number at the start of a variable, and at least `least`.
int number_in(const char* name, int least) {
  const char* variable = std::getenv(name);
  const std::string_view text = variable != nullptr ? variable : "";
  int number = least;
  std::from_chars(text.begin(), text.end(), number);
  return std::max(number, least);
}

Process described_by(const char* ranks, const char* ranks_on_machine, const char* index_on_machine) {
  return {number_in(ranks, 1), number_in(ranks_on_machine, 1), number_in(index_on_machine, 0)};
}

bool lacks_terminal(int process) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), status);
  // After the name come the state, the parent, the group, the session and the terminal.
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string field;
  return fields >> field >> field >> field >> field >> field && field == "0";
}

/// Everything that a task of a Slurm step starts inherits the step's variables. It is a rank if it is the task itself,
/// or if the task is a wrapper that can join an MPI job. The shell of `srun --pty` is no such wrapper. Steps that are
/// launched from that shell inherit its variable too, but not its terminal.
bool is_rank_of_step() {
  const int task = number_in("SLURM_TASK_PID", 0);
  if (task == getpid()) return true;
  if (is_set("SLURM_PTY_PORT") && !lacks_terminal(task)) return false;
  return std::ranges::any_of(std::array{"PMIX_RANK", "PMI_RANK", "PMI_CONTROL_PORT"}, is_set);
}

// Open MPI's and MPICH's launchers come first, since they may be inside a Slurm step.
Process describe() {
  if (is_set("OMPI_COMM_WORLD_SIZE")) {
    return described_by("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK");
  }
  if (is_set("MPI_LOCALNRANKS") || !is_set("SLURM_STEP_NUM_TASKS")) {
    return described_by("PMI_SIZE", "MPI_LOCALNRANKS", "MPI_LOCALRANKID");
  }
  return is_rank_of_step() ? described_by("SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", "SLURM_LOCALID")
                           : Process{};
}

}  // namespace

const Process& this_process() {
  static const Process process = describe();
  return process;
}

}  // namespace wholestep::runtime
