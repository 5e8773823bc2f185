#pragma once

#include "runtime/communicator.h"

namespace wholestep::runtime {

/// What a launcher such as mpirun or srun says of this process, through the environment. Asking starts nothing.
struct Process {
  int ranks = 1;
  int ranks_on_machine = 1;
  int index_on_machine = 0;
};

[[nodiscard]] const Process& this_process();

/// All the ranks of a job that a launcher has started with several. The first call initialises MPI, unless the program
/// has. The process then finalises it as it exits, or ends the job if it exits with an error that others do not have.
///
/// Throws an InputError if this build has no MPI, or if MPI does not know of the other ranks or allows no threads.
[[nodiscard]] Communicator& join_world();

}  // namespace wholestep::runtime
