#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace wholestep::runtime {

/// A meeting point for a fixed number of threads. Kernels last microseconds, so a thread that arrives early spins.
/// If the others are long in coming it offers its core to them, and in the end it sleeps.
class Barrier {
 public:
  explicit Barrier(int threads);
  void arrive_and_wait();

 private:
  /// Never reset: meeting k is over when it reaches k times the number of threads.
  alignas(64) std::atomic<std::uint64_t> arrivals_ = 0;
  std::atomic<int> sleepers_ = 0;
  alignas(64) std::uint64_t threads_;
  int spins_;
  std::mutex mutex_;
  std::condition_variable released_;
};

/// Threads that outlive the jobs that they run.
class Team {
 public:
  using Job = std::function<void(int thread, Barrier& barrier)>;

  /// Runs `job` on `threads` threads, the caller being thread 0, and returns when all have finished. The job must not
  /// throw. Teams are kept for later calls, and callers on different threads get different teams.
  static void run(int threads, const Job& job);

  explicit Team(int threads);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

 private:
  void serve(int thread);

  Barrier barrier_;
  /// Null tells the workers to leave.
  const Job* job_ = nullptr;
  std::vector<std::jthread> workers_;
};

}  // namespace wholestep::runtime
