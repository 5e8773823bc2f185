#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/schedule.h"
#include "runtime/governor.h"
#include "runtime/host.h"
#include "runtime/profile.h"
#include "runtime/tape.h"
#include "runtime/team.h"

namespace wholestep::runtime {

struct RunOptions {
  int threads = 1;
  bool profile = false;
  /// The least work, in operations, that threads share. Sharing costs a hand-over and some cache misses: a microsecond.
  /// With 0, every launch is shared, whether or not that pays.
  std::int64_t least_shared_work = 50'000;
  /// For all the tapes together.
  std::int64_t tape_bytes = 0;
};

/// A schedule with its code and its memory, ready to run any number of times, one at a time.
/// The calling thread walks the schedule, and shares the tiles of each large launch with a team.
class Executable {
 public:
  Executable(ir::Schedule schedule, std::vector<ir::KernelFunction> kernels, const RunOptions& options);

  /// Each pointer is to dense memory of the type that the schedule states. Results overlap nothing.
  void run(std::span<const void* const> arguments, std::span<void* const> results);

  [[nodiscard]] const ir::Schedule& schedule() const { return schedule_; }
  [[nodiscard]] const std::vector<Tape>& tapes() const { return tapes_; }
  [[nodiscard]] const std::optional<Profile>& profile() const { return profile_; }

 private:
  class SharedLaunch;

  void add_tape(const ir::Tape& layout, std::int64_t budget);
  void run(const ir::Block& block, Team* team);
  void reverse(const ir::Step& step, Team* team);
  void launch(int number, Team* team);
  /// Counts a launch that is worth sharing, and reports each full window of them to the governor.
  void account_for(const ir::Launch& launch);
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
  std::vector<Tape> tapes_;
  std::optional<Profile> profile_;
  Governor governor_;
  struct Window {
    double start = 0;
    std::int64_t work = 0;
    int launches = 0;
  } window_;
};

}  // namespace wholestep::runtime
