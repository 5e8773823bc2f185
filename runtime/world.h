#pragma once

#include "runtime/communicator.h"

namespace wholestep::runtime {

/// All the ranks of a job that a launcher has started with several. The first call initialises MPI, unless the program
/// has. The process then finalises it as it exits, or ends the job if it exits with an error that others do not have.
///
/// Throws an InputError if this build has no MPI, or if MPI does not know of the other ranks or allows no threads.
[[nodiscard]] Communicator& join_world();

}  // namespace wholestep::runtime
