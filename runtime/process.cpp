#include "runtime/process.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

namespace wholestep::runtime {
namespace {

/// The number at the start of the first of these variables that is set, and at least `least`.
int first_of(std::initializer_list<const char*> names, int least) {
  for (const char* name : names) {
    const char* variable = std::getenv(name);
    if (variable == nullptr) continue;
    const std::string_view text = variable;
    int number = least;
    std::from_chars(text.begin(), text.end(), number);
    return std::max(number, least);
  }
  return least;
}

}  // namespace

// Open MPI's names come first, since mpirun may be inside a Slurm job, and then MPICH's. Slurm's are those of a step,
// which a batch script does not have itself.
const Process& this_process() {
  static const Process process{
      first_of({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}, 1),
      first_of({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"}, 1),
      first_of({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}, 0)};
  return process;
}

}  // namespace wholestep::runtime
