#include "ir/team.h"

#include <immintrin.h>
#include <pthread.h>
#include <sched.h>

#include <map>
#include <mutex>
#include <system_error>

#include "ir/fork.h"

namespace wholestep::ir {
namespace {

// About 20 microseconds of spinning, and then some hundreds of yielding.
constexpr int spin_count = 1000;
constexpr int yield_count = 1000;

struct IdleTeams {
  std::mutex mutex;
  std::multimap<int, std::unique_ptr<Team>> by_size;
};

// Never destroyed: sleeping workers end with the process.
IdleTeams*& idle_teams() {
  static auto* teams = new IdleTeams;
  return teams;
}

// A forked child has none of the workers, and starts afresh.
[[maybe_unused]] const int forgets_teams = pthread_atfork(nullptr, nullptr, [] { idle_teams() = new IdleTeams; });

}  // namespace

Team::Loan Team::borrow(int threads) {
  const ForkDelay delay;
  IdleTeams& idle = *idle_teams();
  const std::scoped_lock lock(idle.mutex);
  auto entry = idle.by_size.extract(threads);
  return Loan(entry ? entry.mapped().release() : new Team(threads));
}

void Team::GiveBack::operator()(Team* team) const {
  IdleTeams& idle = *idle_teams();
  const std::scoped_lock lock(idle.mutex);
  idle.by_size.emplace(team->size(), team);
}

Team::Team(int threads) : size_(threads) {
  // With more threads than cores, spinning only delays the thread that is being waited for.
  cpu_set_t cores{};
  const int spins = sched_getaffinity(0, sizeof cores, &cores) != 0 || threads <= CPU_COUNT(&cores) ? spin_count : 0;
  try {
    for (int number = 1; number < threads; ++number) workers_.push_back(std::make_unique<Worker>(number, spins));
  } catch (const std::system_error&) {
    // They have used up some limit, such as that on address space, and must leave some of it to the rest.
    workers_.resize(workers_.size() / 2);
  }
}

void Team::run(const Job& job) {
  for (const auto& worker : workers_) {
    worker->job = &job;
    worker->announce(State::offered);
  }
  job.run(0, 0);
  for (int share = 1; share < size(); ++share) {
    if (share > std::ssize(workers_) || workers_[share - 1]->take_offer(State::idle)) job.run(share, 0);
  }
  for (const auto& worker : workers_) worker->wait_while(State::busy);
}

Team::Worker::Worker(int number, int spin_count) : spins(spin_count), thread(&Worker::serve, this, number) {}

Team::Worker::~Worker() {
  announce(State::dismissed);
  thread.join();
}

void Team::Worker::serve(int number) {
  while (wait_while(State::idle) != State::dismissed) {
    if (!take_offer(State::busy)) continue;
    job->run(number, number);
    announce(State::idle);
  }
}

void Team::Worker::announce(State next) {
  state.store(next);
  state.notify_all();
}

bool Team::Worker::take_offer(State next) {
  State expected = State::offered;
  return state.load() == expected && state.compare_exchange_strong(expected, next);
}

Team::State Team::Worker::wait_while(State current) const {
  for (int round = 0;; ++round) {
    if (const State now = state.load(); now != current) return now;
    if (round < spins) {
      _mm_pause();
    } else if (round < spins + yield_count) {
      std::this_thread::yield();
    } else {
      state.wait(current);
      round = 0;
    }
  }
}

}  // namespace wholestep::ir
