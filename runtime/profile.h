#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace wholestep::runtime {

/// Seconds on a clock that never goes back.
[[nodiscard]] inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Timings of a program's launches. All its memory is reserved beforehand, so recording never allocates.
struct Profile {
  struct Total {
    std::int64_t count = 0;
    double seconds = 0;
  };
  /// One thread's share of one launch.
  struct Event {
    int launch = 0;
    double start = 0;
    double end = 0;
  };
  struct alignas(64) Timeline {
    std::vector<Event> events;

    void record(const Event& event) {
      if (events.size() < events.capacity()) events.push_back(event);
    }
  };

  Profile(std::size_t launches, int threads) : totals(launches), timelines(threads) {
    constexpr std::size_t events_kept = 40'000;
    for (Timeline& timeline : timelines) timeline.events.reserve(events_kept / threads);
  }

  /// For each launch, from its start until the last thread has finished it.
  std::vector<Total> totals;
  /// For each thread, its first events.
  std::vector<Timeline> timelines;
};

}  // namespace wholestep::runtime
