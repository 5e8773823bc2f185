#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/schedule.h"
#include "runtime/host.h"
#include "runtime/profile.h"
#include "runtime/team.h"

namespace wholestep::runtime {

struct RunOptions {
  int threads = 1;
  bool profile = false;
  /// The least work, in operations, that threads share. Sharing costs a hand-over and some cache misses: a microsecond.
  std::int64_t least_shared_work = 50'000;
};

/// A schedule with its code and its memory, ready to run any number of times, one at a time.
/// The calling thread walks the schedule, and shares the tiles of each large launch with a team.
class Executable {
 public:
  Executable(ir::Schedule schedule, std::vector<ir::KernelFunction> kernels, const RunOptions& options);

  /// Each pointer is to dense memory of the type that the schedule states. Results overlap nothing.
  void run(std::span<const void* const> arguments, std::span<void* const> results);

  [[nodiscard]] const ir::Schedule& schedule() const { return schedule_; }
  [[nodiscard]] const std::optional<Profile>& profile() const { return profile_; }

 private:
  class SharedLaunch;

  void run(const ir::Block& block, Team* team);
  void launch(int number, Team* team);
  /// Runs part `share` of `shares` of a launch's tiles, in the scratch memory of `thread`.
  void run_tiles(int number, int share, int shares, int thread);
  [[nodiscard]] bool worth_sharing(const ir::Launch& launch) const;

  template <class T>
  [[nodiscard]] T read(int buffer) const {
    return *static_cast<const T*>(addresses_[buffer]);
  }

  ir::Schedule schedule_;
  std::vector<ir::KernelFunction> kernels_;
  RunOptions options_;
  std::int64_t scratch_start_;
  std::int64_t scratch_stride_;
  /// The arena, and after it each thread's scratch.
  Pages memory_;
  std::vector<void*> addresses_;
  /// For each launch, the addresses of its buffers.
  std::vector<std::vector<void*>> launch_addresses_;
  std::optional<Profile> profile_;
};

}  // namespace wholestep::runtime
