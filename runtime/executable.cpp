#include "runtime/executable.h"

#include <algorithm>

#include "runtime/team.h"

namespace wholestep::runtime {
namespace {

using Kind = ir::Step::Kind;

/// Whole pages, since a prefetcher that runs past one thread's scratch would steal the next thread's lines.
constexpr std::int64_t scratch_alignment = 4096;

bool worth_sharing(const ir::Launch& launch, const RunOptions& options) {
  return options.threads > 1 && launch.tiles > 1 && launch.flops + launch.bytes / 2 >= options.least_shared_work;
}

}  // namespace

/// One thread's walk through the schedule. Without a barrier, it is alone and does everything.
class Executable::Walker {
 public:
  Walker(Executable& program, int thread, Barrier* barrier)
      : program_(program),
        thread_(thread),
        barrier_(barrier),
        scratch_(program.memory_.data() + ir::round_up(program.schedule_.arena_bytes, scratch_alignment) +
                 thread * program.scratch_stride_) {}

  void run(const std::vector<Task>& tasks) {
    for (const Task& task : tasks) {
      if (task.shared || barrier_ == nullptr) {
        run(task);
        continue;
      }
      if (thread_ == 0) Walker(program_, 0, nullptr).run(task);
      thread_0_is_ahead_ = true;
    }
  }

 private:
  void run(const Task& task) {
    switch (task.kind) {
      case Kind::launch: return launch(task.operand);
      case Kind::branch: return run(task.blocks[read<bool>(task.operand) ? 0 : 1]);
      case Kind::repeat:
        for (auto count = read<std::int64_t>(task.operand); count > 0; --count) run(task.blocks[0]);
        return;
      case Kind::loop:
        for (run(task.blocks[0]); read<bool>(task.operand); run(task.blocks[0])) run(task.blocks[1]);
        return;
    }
  }

  void meet() {
    if (barrier_ != nullptr) barrier_->arrive_and_wait();
    thread_0_is_ahead_ = false;
  }

  /// No thread goes on, and perhaps overwrites the value, until all have read it.
  template <class T>
  T read(int buffer) {
    if (thread_0_is_ahead_) meet();
    const T value = *static_cast<const T*>(program_.addresses_[buffer]);
    meet();
    return value;
  }

  void launch(int number) {
    if (thread_0_is_ahead_) meet();
    const ir::Launch& launch = program_.schedule_.launches[number];
    const int threads = barrier_ == nullptr ? 1 : program_.options_.threads;
    std::optional<Profile>& profile = program_.profile_;

    const double start = profile ? now() : 0;
    program_.kernels_[launch.kernel](program_.launch_addresses_[number].data(), scratch_,
                                     launch.tiles * thread_ / threads, launch.tiles * (thread_ + 1) / threads);
    if (profile) profile->timelines[thread_].record({number, start, now()});
    meet();
    if (profile && thread_ == 0) {
      ++profile->totals[number].count;
      profile->totals[number].seconds += now() - start;
    }
  }

  Executable& program_;
  int thread_;
  Barrier* barrier_;
  std::byte* scratch_;
  /// Whether thread 0 has done work alone since the threads last met. Every thread knows.
  bool thread_0_is_ahead_ = false;
};

Executable::Executable(ir::Schedule schedule, std::vector<ir::KernelFunction> kernels, const RunOptions& options)
    : schedule_(std::move(schedule)),
      kernels_(std::move(kernels)),
      options_(options),
      tasks_(prepare(schedule_.body)),
      scratch_stride_(ir::round_up(schedule_.scratch_bytes, scratch_alignment) + scratch_alignment),
      memory_(ir::round_up(schedule_.arena_bytes, scratch_alignment) + options.threads * scratch_stride_),
      addresses_(schedule_.buffers.size()) {
  for (const ir::Launch& launch : schedule_.launches) launch_addresses_.emplace_back(launch.buffers.size());
  if (options.profile) profile_.emplace(schedule_.launches.size(), options.threads);
}

std::vector<Executable::Task> Executable::prepare(const ir::Block& block) const {
  std::vector<Task> tasks;
  for (const ir::Step& step : block) {
    Task& task = tasks.emplace_back(Task{step.kind, step.operand});
    task.shared = step.kind == Kind::launch && worth_sharing(schedule_.launches[step.operand], options_);
    for (const ir::Block& inner : step.blocks) {
      task.shared |= std::ranges::any_of(task.blocks.emplace_back(prepare(inner)), &Task::shared);
    }
  }
  return tasks;
}

void Executable::run(std::span<const void* const> arguments, std::span<void* const> results) {
  std::ranges::transform(schedule_.buffers, addresses_.begin(), [&](const ir::Place& place) -> void* {
    // No kernel writes to an argument.
    if (place.home == ir::Place::Home::argument) return const_cast<void*>(arguments[place.position]);
    return place.home == ir::Place::Home::result ? results[place.position] : memory_.data() + place.position;
  });
  for (std::size_t i = 0; i < launch_addresses_.size(); ++i) {
    std::ranges::transform(schedule_.launches[i].buffers, launch_addresses_[i].begin(),
                           [&](int buffer) { return addresses_[buffer]; });
  }
  if (std::ranges::none_of(tasks_, &Task::shared)) return Walker(*this, 0, nullptr).run(tasks_);
  Team::run(options_.threads, [this](int thread, Barrier& barrier) { Walker(*this, thread, &barrier).run(tasks_); });
}

}  // namespace wholestep::runtime
