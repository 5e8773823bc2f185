#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

namespace wholestep::ir {

/// Work in as many shares as a team has threads.
class Job {
 public:
  /// Must not throw. No two calls that overlap in time have the same `thread`.
  virtual void run(int share, int thread) const = 0;

 protected:
  ~Job() = default;
};

/// Threads that outlive the jobs that they run. The caller is thread 0.
///
/// Thread i is offered share i of every job, so it finds its data in its own cache. Jobs last microseconds, so between
/// them it spins; if none comes it offers its core to others, and in the end it sleeps. The caller takes back any share
/// that has not been started by the time that it has done its own. A busy machine or a sleeping thread therefore costs
/// the help of that thread, and not a wait for the scheduler at every kernel.
class Team {
 public:
  struct GiveBack {
    void operator()(Team* team) const;
  };
  using Loan = std::unique_ptr<Team, GiveBack>;

  /// An idle team of this size, or a new one. It is the borrower's alone until the loan ends.
  [[nodiscard]] static Loan borrow(int threads);

  /// If the system refuses some of the threads, the caller does their shares.
  explicit Team(int threads);

  [[nodiscard]] int size() const { return size_; }
  /// Returns when every share is done.
  void run(const Job& job);

 private:
  enum class State : std::uint32_t { idle, offered, busy, dismissed };

  /// One cache line passes between the caller and each worker.
  struct alignas(64) Worker {
    std::atomic<State> state = State::idle;
    const Job* job = nullptr;
    int spins;
    std::thread thread;

    Worker(int number, int spin_count);
    ~Worker();
    void serve(int number);
    void announce(State next);
    /// Moves from `offered` to `next`, unless the other side was first.
    bool take_offer(State next);
    State wait_while(State current) const;
  };

  int size_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace wholestep::ir
