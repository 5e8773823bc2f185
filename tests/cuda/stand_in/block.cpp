#include "tests/cuda/stand_in/block.h"

#include <algorithm>
#include <boost/context/detail/fcontext.hpp>
#include <deque>

#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/status.h"

namespace wholestep::stand_in {

// The bare switch, because Boost's fiber class unwinds an abandoned stack and kernels have no unwinding tables.
namespace fibers = boost::context::detail;

struct Block::Thread {
  Triple index;
  const KernelEntry* entry;
  void* const* arguments;
  fibers::fcontext_t fiber;
  bool live;
  Wait wait;
  unsigned long long received;
};

namespace {

using Thread = Block::Thread;

constexpr std::size_t warp_size = 32;
constexpr unsigned whole_warp = 0xffffffff;
constexpr std::size_t stack_bytes = 512 << 10;

// The driver's lock lets one block run at a time.
Thread* running = nullptr;
fibers::fcontext_t scheduler = nullptr;

unsigned long long suspend(const Wait& wait) {
  running->wait = wait;
  scheduler = fibers::jump_fcontext(scheduler, nullptr).fctx;
  return running->received;
}

void fiber_main(fibers::transfer_t caller) {
  scheduler = caller.fctx;
  running->entry->run_thread(running->arguments);
  running->live = false;
  fibers::jump_fcontext(scheduler, nullptr);
}

void start(Thread& thread, std::size_t number) {
  // Never destroyed, since a program may still launch kernels while it exits.
  static auto& stacks = *new std::deque<GuardedPages>;
  while (stacks.size() <= number) stacks.emplace_back(stack_bytes);
  // Stacks that all began at the top of a page would compete for the same few sets of the processor's cache.
  const std::size_t size = stack_bytes - number % 61 * 64;
  thread.fiber = fibers::make_fcontext(stacks[number].all().data() + size, size, fiber_main);
  thread.live = true;
}

void resume(Thread& thread) {
  if (!thread.live) return;
  running = &thread;
  thread.entry->view->thread_index = thread.index;
  thread.fiber = fibers::jump_fcontext(thread.fiber, nullptr).fctx;
}

/// Where all the live threads wait, or null if none is left.
const Wait* common_wait(std::span<const Thread> threads) {
  const auto first = std::ranges::find_if(threads, &Thread::live);
  if (first == threads.end()) return nullptr;
  const auto strays = [&](const Thread& thread) { return thread.live && thread.wait.site != first->wait.site; };
  require(std::ranges::none_of(threads, strays), Status::launch_failed,
          "only some of the live threads reached a barrier or shuffle");
  return &first->wait;
}

void exchange(std::span<Thread> warp) {
  for (std::size_t lane = 0; lane < warp.size(); ++lane) {
    Thread& thread = warp[lane];
    if (!thread.live) continue;
    const std::size_t partner = lane ^ thread.wait.distance;
    require(thread.wait.mask == whole_warp, Status::launch_failed, "only shuffles of a whole warp are modelled");
    require(partner < warp.size() && warp[partner].live, Status::launch_failed,
            "lane {} shuffles with lane {}, which has returned or does not exist", lane, partner);
    thread.received = warp[partner].wait.bits;
  }
}

void run_warp_to_barrier(std::span<Thread> warp, bool descending) {
  while (true) {
    in_order(warp.size(), descending, [&](std::size_t lane) { resume(warp[lane]); });
    const Wait* wait = common_wait(warp);
    if (wait == nullptr || wait->kind == Wait::Kind::barrier) return;
    exchange(warp);
  }
}

}  // namespace

Block::Block(const Kernel& kernel, Triple shape, void* const* arguments) : kernel_(kernel), arguments_(arguments) {
  kernel.entry->view->wait = suspend;
  threads_.reserve(volume(shape));
  for (std::size_t number = 0; number < volume(shape); ++number) {
    threads_.push_back({position_in(shape, number), kernel.entry.get(), arguments});
  }
}

Block::~Block() = default;

void Block::run(bool descending) {
  if (!kernel_.may_wait) {
    run_without_fibers(descending);
    return;
  }
  for (std::size_t number = 0; number < threads_.size(); ++number) start(threads_[number], number);
  do {
    run_to_barrier(descending);
    descending = !descending;
  } while (common_wait(threads_) != nullptr);
}

void Block::run_without_fibers(bool descending) {
  in_order(threads_.size(), descending, [&](std::size_t number) {
    kernel_.entry->view->thread_index = threads_[number].index;
    kernel_.entry->run_thread(arguments_);
  });
}

void Block::run_to_barrier(bool descending) {
  in_order((threads_.size() + warp_size - 1) / warp_size, descending, [&](std::size_t warp) {
    const std::span rest = std::span(threads_).subspan(warp * warp_size);
    run_warp_to_barrier(rest.first(std::min(warp_size, rest.size())), descending);
  });
}

}  // namespace wholestep::stand_in
