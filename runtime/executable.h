#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/schedule.h"
#include "runtime/host.h"
#include "runtime/profile.h"

namespace wholestep::runtime {

class Barrier;

struct RunOptions {
  int threads = 1;
  bool profile = false;
  /// The least work, in operations, that threads share. Sharing costs a barrier and some cache misses: a microsecond.
  std::int64_t least_shared_work = 50'000;
};

/// A schedule with its code and its memory, ready to run any number of times, one at a time.
///
/// The team enters once per call, and every thread walks the whole schedule. A thread takes the same share of the tiles
/// of each launch, so it finds its data in its own cache. Work too small to share is left to thread 0.
class Executable {
 public:
  Executable(ir::Schedule schedule, std::vector<ir::KernelFunction> kernels, const RunOptions& options);

  /// Each pointer is to dense memory of the type that the schedule states. Results overlap nothing.
  void run(std::span<const void* const> arguments, std::span<void* const> results);

  [[nodiscard]] const ir::Schedule& schedule() const { return schedule_; }
  [[nodiscard]] const std::optional<Profile>& profile() const { return profile_; }

 private:
  /// A step, with what can be worked out once.
  struct Task {
    ir::Step::Kind kind = ir::Step::Kind::launch;
    int operand = 0;
    /// Whether any launch in it is shared among the threads.
    bool shared = false;
    std::vector<std::vector<Task>> blocks;
  };
  class Walker;

  [[nodiscard]] std::vector<Task> prepare(const ir::Block& block) const;

  ir::Schedule schedule_;
  std::vector<ir::KernelFunction> kernels_;
  RunOptions options_;
  std::vector<Task> tasks_;
  std::int64_t scratch_stride_;
  /// The arena, and after it each thread's scratch.
  Pages memory_;
  std::vector<void*> addresses_;
  /// For each launch, the addresses of its buffers.
  std::vector<std::vector<void*>> launch_addresses_;
  std::optional<Profile> profile_;
};

}  // namespace wholestep::runtime
