#include "runtime/team.h"

#include <fmt/core.h>
#include <immintrin.h>
#include <pthread.h>

#include <algorithm>
#include <future>
#include <map>
#include <memory>

#include <wholestep/error.h>

#include "runtime/host.h"

namespace wholestep::runtime {
namespace {

// About 20 microseconds of spinning, and then some hundreds of yielding.
constexpr int spin_count = 1000;
constexpr int yield_count = 1000;

class IdleTeams {
 public:
  std::unique_ptr<Team> take(int threads) {
    const std::scoped_lock lock(mutex_);
    const auto found = teams_.find(threads);
    return found == teams_.end() ? std::make_unique<Team>(threads) : std::move(teams_.extract(found).mapped());
  }

  void give_back(int threads, std::unique_ptr<Team> team) {
    const std::scoped_lock lock(mutex_);
    teams_.emplace(threads, std::move(team));
  }

 private:
  std::mutex mutex_;
  std::multimap<int, std::unique_ptr<Team>> teams_;
};

// Never destroyed: sleeping workers end with the process. A forked child has none of them, and starts afresh.
IdleTeams& idle_teams() {
  static IdleTeams* teams = [] {
    pthread_atfork(nullptr, nullptr, [] { teams = new IdleTeams; });
    return new IdleTeams;
  }();
  return *teams;
}

}  // namespace

// With more threads than cores, spinning only delays the thread that is being waited for.
Barrier::Barrier(int threads) : threads_(threads), spins_(threads <= available_cores() ? spin_count : 0) {}

void Barrier::arrive_and_wait() {
  const std::uint64_t ticket = arrivals_.fetch_add(1);
  const std::uint64_t goal = (ticket / threads_ + 1) * threads_;
  if (ticket + 1 == goal) {
    if (sleepers_.load() == 0) return;
    const std::scoped_lock lock(mutex_);
    return released_.notify_all();
  }
  const auto all_here = [&] { return arrivals_.load() >= goal; };
  for (int i = 0; i < spins_ + yield_count; ++i) {
    if (all_here()) return;
    if (i < spins_) {
      _mm_pause();
    } else {
      std::this_thread::yield();
    }
  }
  std::unique_lock lock(mutex_);
  ++sleepers_;
  released_.wait(lock, all_here);
  --sleepers_;
}

Team::Team(int threads) : barrier_(threads) {
  // A worker goes to the barrier only once all exist, or it could wait there for one that never comes.
  std::promise<bool> complete;
  const std::shared_future<bool> go = complete.get_future();
  try {
    for (int thread = 1; thread < threads; ++thread) {
      workers_.emplace_back([this, thread, go] {
        if (go.get()) serve(thread);
      });
    }
  } catch (const std::system_error& error) {
    complete.set_value(false);
    throw Error(fmt::format("cannot start {} threads: {}", threads, error.what()));
  }
  complete.set_value(true);
}

Team::~Team() {
  job_ = nullptr;
  barrier_.arrive_and_wait();
}

void Team::serve(int thread) {
  for (barrier_.arrive_and_wait(); job_ != nullptr; barrier_.arrive_and_wait()) {
    (*job_)(thread, barrier_);
    barrier_.arrive_and_wait();
  }
}

void Team::run(int threads, const Job& job) {
  std::unique_ptr<Team> team = idle_teams().take(threads);
  team->job_ = &job;
  team->barrier_.arrive_and_wait();
  job(0, team->barrier_);
  team->barrier_.arrive_and_wait();
  idle_teams().give_back(threads, std::move(team));
}

}  // namespace wholestep::runtime
