#include "runtime/executable.h"

#include <algorithm>

namespace wholestep::runtime {
namespace {

/// Whole pages, since a prefetcher that runs past one thread's scratch would steal the next thread's lines.
constexpr std::int64_t scratch_alignment = 4096;

std::int64_t work_of(const ir::Launch& launch) { return launch.flops + launch.bytes / 2; }

}  // namespace

class Executable::SharedLaunch final : public Job {
 public:
  SharedLaunch(Executable& program, int number) : program_(program), number_(number) {}
  void run(int share, int thread) const override {
    program_.run_tiles(number_, share, program_.options_.threads, thread);
  }

 private:
  Executable& program_;
  int number_;
};

Executable::Executable(ir::Schedule schedule, std::vector<ir::KernelFunction> kernels, const RunOptions& options)
    : schedule_(std::move(schedule)),
      kernels_(std::move(kernels)),
      options_(options),
      scratch_start_(ir::round_up(schedule_.arena_bytes, scratch_alignment)),
      scratch_stride_(ir::round_up(schedule_.scratch_bytes, scratch_alignment) + scratch_alignment),
      memory_(scratch_start_ + options.threads * scratch_stride_),
      addresses_(schedule_.buffers.size()),
      governor_(options.threads) {
  for (const ir::Launch& launch : schedule_.launches) launch_addresses_.emplace_back(launch.buffers.size());
  if (options.profile) profile_.emplace(schedule_.launches.size(), options.threads);
  const std::vector<std::int64_t> budgets = share_budget(schedule_.tapes, options.tape_bytes);
  for (std::size_t i = 0; i < budgets.size(); ++i) add_tape(schedule_.tapes[i], budgets[i]);
}

void Executable::add_tape(const ir::Tape& layout, std::int64_t budget) {
  Tape& tape = tapes_.emplace_back(layout, budget);
  const auto track = [&](int buffer, void*& pointer) {
    const ir::Place& place = schedule_.buffers[buffer];
    if (place.home == ir::Place::Home::tape) tape.track(buffer, place, pointer);
  };
  for (int buffer = 0; buffer < addresses_.size(); ++buffer) track(buffer, addresses_[buffer]);
  for (std::size_t i = 0; i < launch_addresses_.size(); ++i) {
    const std::vector<int>& buffers = schedule_.launches[i].buffers;
    for (std::size_t k = 0; k < buffers.size(); ++k) track(buffers[k], launch_addresses_[i][k]);
  }
}

bool Executable::worth_sharing(const ir::Launch& launch) const {
  return options_.threads > 1 && launch.tiles > 1 && work_of(launch) >= options_.least_shared_work;
}

void Executable::run(std::span<const void* const> arguments, std::span<void* const> results) {
  std::ranges::transform(schedule_.buffers, addresses_.begin(), [&](const ir::Place& place) -> void* {
    // No kernel writes to an argument.
    if (place.home == ir::Place::Home::argument) return const_cast<void*>(arguments[place.position]);
    if (place.home == ir::Place::Home::result) return results[place.position];
    return place.home == ir::Place::Home::arena ? memory_.data() + place.position : nullptr;
  });
  for (std::size_t i = 0; i < launch_addresses_.size(); ++i) {
    std::ranges::transform(schedule_.launches[i].buffers, launch_addresses_[i].begin(),
                           [&](int buffer) { return addresses_[buffer]; });
  }
  const bool needs_team =
      std::ranges::any_of(schedule_.launches, [&](const ir::Launch& each) { return worth_sharing(each); });
  const Team::Loan team = needs_team ? Team::borrow(options_.threads) : nullptr;
  window_ = {.start = now()};
  run(schedule_.body, team.get());
}

void Executable::run(const ir::Block& block, Team* team) {
  using Kind = ir::Step::Kind;
  for (const ir::Step& step : block) {
    const auto& [kind, operand, blocks, tape] = step;
    switch (kind) {
      case Kind::launch: launch(operand, team); break;
      case Kind::branch: run(blocks[read<bool>(operand) ? 0 : 1], team); break;
      case Kind::once: run(blocks[0], team); break;
      case Kind::reverse: reverse(step, team); break;
      case Kind::repeat:
        for (auto count = read<std::int64_t>(operand); count > 0; --count) run(blocks[0], team);
        break;
      case Kind::loop:
        for (run(blocks[0], team); read<bool>(operand); run(blocks[0], team)) run(blocks[1], team);
        break;
    }
  }
}

void Executable::reverse(const ir::Step& step, Team* team) {
  const auto run_block = [&](int block) { run(step.blocks[block], team); };
  tapes_[step.tape].reverse(read<std::int64_t>(step.operand), std::ref(run_block));
}

void Executable::launch(int number, Team* team) {
  const double start = profile_ ? now() : 0;
  const bool large = worth_sharing(schedule_.launches[number]);
  if (large && governor_.uses_team()) {
    team->run(SharedLaunch(*this, number));
  } else {
    run_tiles(number, 0, 1, 0);
  }
  if (large && options_.least_shared_work > 0) account_for(schedule_.launches[number]);
  if (!profile_) return;
  ++profile_->totals[number].count;
  profile_->totals[number].seconds += now() - start;
}

void Executable::account_for(const ir::Launch& launch) {
  window_.work += work_of(launch);
  if (++window_.launches < Governor::launches_per_window) return;
  const double end = now();
  governor_.observe(static_cast<double>(window_.work) / (end - window_.start));
  window_ = {.start = end};
}

// Where the tiles do not divide evenly the earlier shares are the larger, since thread 0 is the first to start.
void Executable::run_tiles(int number, int share, int shares, int thread) {
  const ir::Launch& launch = schedule_.launches[number];
  const double start = profile_ ? now() : 0;
  kernels_[launch.kernel](launch_addresses_[number].data(), memory_.data() + scratch_start_ + thread * scratch_stride_,
                          ir::ceil_div(launch.tiles * share, shares), ir::ceil_div(launch.tiles * (share + 1), shares));
  if (profile_) profile_->timelines[thread].record({number, start, now()});
}

}  // namespace wholestep::runtime
