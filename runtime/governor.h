#pragma once

#include <array>
#include <cstdint>

namespace wholestep::runtime {

/// Decides, by measuring, whether a program runs faster with its team or on the calling thread alone.
///
/// Kernels that transpose their data spend much of their time passing cache lines between cores. Where that is slow,
/// as between the dies of one processor, two threads can take longer than one, and a virtual machine's cores move
/// while it runs. So the way that is not in use gets a short trial now and then, the more rarely the worse it last
/// did. Results have the same bits either way.
class Governor {
 public:
  explicit Governor(int threads) : windows_left_(least_windows * (threads - 1)) {}

  [[nodiscard]] bool uses_team() const { return uses_team_; }

  /// Takes the work per second of a window of launches that ran as `uses_team` said.
  void observe(double rate);

  static constexpr int launches_per_window = 64;

 private:
  /// A trial is two windows, since the first one pays for moving the data. Trials then cost about 1% of the time.
  static constexpr int trial_windows = 2;
  static constexpr int windows_per_loss = 200;
  static constexpr std::int64_t least_windows = 32;

  bool uses_team_ = true;
  bool on_trial_ = false;
  std::int64_t windows_left_;
  /// A window is only ever slowed by a disturbance, so the best of the last few is the one to beat.
  std::array<double, 3> recent_rates_{};
};

}  // namespace wholestep::runtime
