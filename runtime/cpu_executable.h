#pragma once

#include <memory>

#include "ir/team.h"
#include "runtime/executable.h"
#include "runtime/governor.h"
#include "runtime/pages.h"

namespace wholestep::runtime {

/// The calling thread shares the tiles of each large launch with a team.
class CpuExecutable final : public Executable {
 public:
  CpuExecutable(ir::Schedule schedule, ir::LoadedCode code, const RunOptions& options);
  ~CpuExecutable() override { Pages::release_idle(); }

  void run(std::span<const void* const> arguments, std::span<void* const> results, const OnCard& on_card) override;

 private:
  class SharedLaunch;

  struct TapeMemory {
    Pages::Loan pages;
    /// For each of the Slots.
    std::array<std::vector<int>, 3> buffers;
  };

  void launch(std::span<const ir::Step> launches) override;
  std::int64_t read_count(int buffer) override { return *static_cast<const std::int64_t*>(addresses_[buffer]); }
  bool read_flag(int buffer) override { return *static_cast<const bool*>(addresses_[buffer]); }
  std::span<const double> read_numbers(int buffer, std::int64_t count) override {
    return {static_cast<const double*>(addresses_[buffer]), static_cast<std::size_t>(count)};
  }
  void grow_tape(int tape, std::int64_t bytes) override;
  void point_tape(int tape, const Slots& slots) override;
  void swap_buffers(int one, int other) override;
  void start_messages(const ir::Step& exchange) override;

  void point(int buffer, void* address);
  void launch(int number);
  /// Counts a launch that is worth sharing, and reports each full window of them to the governor.
  void account_for(const ir::Launch& launch);
  /// Runs part `share` of `shares` of a launch's tiles, in the scratch memory of `thread`.
  void run_tiles(int number, int share, int shares, int thread);
  [[nodiscard]] bool worth_sharing(const ir::Launch& launch) const;

  ir::LoadedCode code_;
  RunOptions options_;
  std::int64_t scratch_start_;
  std::int64_t scratch_stride_;
  /// The arena, and after it each thread's scratch. Like the tapes and the team, it is borrowed for each run.
  std::byte* memory_ = nullptr;
  std::vector<void*> addresses_;
  /// For each launch, the addresses of its buffers.
  std::vector<std::vector<void*>> launch_addresses_;
  /// For each buffer, its places in those lists.
  std::vector<std::vector<void**>> mentions_;
  std::vector<TapeMemory> tape_memory_;
  ir::Team* team_ = nullptr;
  Governor governor_;
  struct Window {
    double start = 0;
    std::int64_t work = 0;
    int launches = 0;
  } window_;
};

}  // namespace wholestep::runtime
