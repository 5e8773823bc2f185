#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <vector>

namespace wholestep::codegen {

/// Calls `job` with each number below `count`, on up to `threads` threads.
inline void side_by_side(std::size_t count, int threads, const std::function<void(std::size_t)>& job) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < count; i = next++) job(i);
  };
  std::vector<std::future<void>> others;
  // A thread that the system refuses is deferred, and then finds nothing left to do.
  while (others.size() + 1 < std::min<std::size_t>(threads, count))
    others.push_back(std::async(std::launch::async | std::launch::deferred, work));
  work();
  for (std::future<void>& other : others) other.get();
}

}  // namespace wholestep::codegen
