#pragma once

namespace wholestep::runtime {

/// What a launcher such as mpirun or srun says of this process, through the environment. Asking starts nothing.
struct Process {
  int ranks = 1;
  int ranks_on_machine = 1;
  int index_on_machine = 0;
};

[[nodiscard]] const Process& this_process();

}  // namespace wholestep::runtime
