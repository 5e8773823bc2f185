#include <wholestep/parallel.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <utility>

#include "ir/team.h"

namespace wholestep {
namespace {

using Continuation = std::function<void()>;

thread_local bool is_worker = false;

/// Hands out the numbers, and runs the continuations in their order.
class WorkList {
 public:
  WorkList(std::size_t count, std::size_t lead, const std::function<Continuation(std::size_t)>& work)
      : count_(count), lead_(lead), work_(work) {}

  void serve() {
    is_worker = true;
    for (std::unique_lock lock(mutex_); take_turn(lock);) {
      const std::size_t number = started_++;
      lock.unlock();
      Continuation continuation;
      const std::exception_ptr failure = attempt([&] { continuation = work_(number); });
      lock.lock();
      if (failure) failures_[number] = failure;
      waiting_[number] = std::move(continuation);
      run_continuations();
    }
    is_worker = false;
  }

  void rethrow() const {
    if (!failures_.empty()) std::rethrow_exception(failures_.begin()->second);
  }

 private:
  static std::exception_ptr attempt(const Continuation& action) noexcept try {
    if (action) action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }

  /// Continuations hold results, so no thread may run too far ahead of the slowest.
  bool take_turn(std::unique_lock<std::mutex>& lock) {
    const auto is_over = [&] { return started_ == count_ || !failures_.empty(); };
    progress_.wait(lock, [&] { return is_over() || started_ < ended_ + lead_; });
    return !is_over();
  }

  void run_continuations() {
    for (; failures_.empty() && waiting_.contains(ended_); ++ended_) {
      if (const auto failure = attempt(waiting_.extract(ended_).mapped())) failures_[ended_] = failure;
    }
    progress_.notify_all();
  }

  std::size_t count_;
  std::size_t lead_;
  const std::function<Continuation(std::size_t)>& work_;
  std::mutex mutex_;
  std::condition_variable progress_;
  std::size_t started_ = 0;
  std::size_t ended_ = 0;
  std::map<std::size_t, Continuation> waiting_;
  std::map<std::size_t, std::exception_ptr> failures_;
};

class Serving final : public ir::Job {
 public:
  explicit Serving(WorkList& list) : list_(list) {}
  void run(int /*share*/, int /*thread*/) const override { list_.serve(); }

 private:
  WorkList& list_;
};

void share_out(std::size_t count, int threads, bool holds_results,
               const std::function<Continuation(std::size_t)>& work) {
  const std::size_t team = is_worker ? 1 : std::min<std::size_t>(count, std::max(threads, 1));
  if (team <= 1) {
    for (std::size_t number = 0; number < count; ++number) {
      if (const Continuation continuation = work(number)) continuation();
    }
    return;
  }
  WorkList list(count, holds_results ? 4 * team : count, work);
  ir::Team::borrow(threads)->run(Serving(list));
  list.rethrow();
}

}  // namespace

void in_parallel(std::size_t count, int threads, const std::function<void(std::size_t)>& work) {
  share_out(count, threads, false, [&](std::size_t number) {
    work(number);
    return Continuation();
  });
}

void in_parallel_then_in_order(std::size_t count, int threads, const std::function<Continuation(std::size_t)>& work) {
  share_out(count, threads, true, work);
}

}  // namespace wholestep
