#include <fmt/core.h>
#include <wholestep/error.h>

#include "runtime/world.h"

namespace wholestep::runtime {

Communicator& join_world() {
  throw InputError(fmt::format("this is one of {} ranks, but wholestep was built without MPI", this_process().ranks));
}

}  // namespace wholestep::runtime
