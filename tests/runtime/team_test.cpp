#include "runtime/team.h"

#include <doctest/doctest.h>

#include <future>
#include <set>

namespace wholestep::runtime {
namespace {

/// Each thread writes its own counter, and after the barrier must see everyone's. Returns how often one did not.
int stale_reads(int threads, int rounds, bool one_is_slow) {
  std::vector<int> counters(threads);
  std::atomic<int> stale = 0;
  Team::run(threads, [&](int thread, Barrier& barrier) {
    for (int round = 1; round <= rounds; ++round) {
      if (one_is_slow && round % threads == thread) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      counters[thread] = round;
      barrier.arrive_and_wait();
      for (const int counter : counters) stale += counter == round ? 0 : 1;
      barrier.arrive_and_wait();
    }
  });
  return stale;
}

TEST_CASE("no thread passes a barrier early, with fewer cores than threads too") {
  for (const int threads : {1, 2, 3, 9}) CHECK(stale_reads(threads, 300, false) == 0);
}

TEST_CASE("threads that have gone to sleep at a barrier are woken") { CHECK(stale_reads(3, 20, true) == 0); }

TEST_CASE("a team's threads serve one job after another") {
  std::set<std::thread::id> workers;
  for (int job = 0; job < 20; ++job) {
    Team::run(2, [&](int thread, Barrier&) {
      if (thread == 1) workers.insert(std::this_thread::get_id());
    });
  }
  CHECK(workers.size() == 1);
}

TEST_CASE("callers on different threads do not share a team") {
  auto other = std::async(std::launch::async, stale_reads, 2, 300, false);
  CHECK(stale_reads(2, 300, false) == 0);
  CHECK(other.get() == 0);
}

}  // namespace
}  // namespace wholestep::runtime
