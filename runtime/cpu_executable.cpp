#include "runtime/cpu_executable.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/host.h"
#include "runtime/openblas.h"

namespace wholestep::runtime {
namespace {

/// Whole pages, since a prefetcher that runs past one thread's scratch would steal the next thread's lines.
constexpr std::int64_t scratch_alignment = 4096;

std::int64_t work_of(const ir::Launch& launch) { return launch.flops + launch.bytes / 2; }

ir::Schedule with_libraries(ir::Schedule schedule) {
  for (const ir::Launch& launch : schedule.launches) {
    if (launch.calls_library())
      schedule.scratch_bytes = std::max(schedule.scratch_bytes, prepare_library_call(launch.call));
  }
  return schedule;
}

/// Before the arena is mapped, since the system would grant more than it can back.
ir::Schedule with_room(ir::Schedule schedule) {
  auto needed = static_cast<double>(schedule.arena_bytes);
  for (const ir::Type& type : schedule.results) needed += static_cast<double>(type.bytes());
  const auto limit = static_cast<double>(host_memory().limit);
  if (needed <= limit) return schedule;
  throw InputError(
      fmt::format("the program needs {:.3g} GB of memory, and {:.3g} GB is all there is", needed / 1e9, limit / 1e9));
}

}  // namespace

class CpuExecutable::SharedLaunch final : public ir::Job {
 public:
  SharedLaunch(CpuExecutable& program, int number) : program_(program), number_(number) {}
  void run(int share, int thread) const override {
    program_.run_tiles(number_, share, program_.options_.threads, thread);
  }

 private:
  CpuExecutable& program_;
  int number_;
};

CpuExecutable::CpuExecutable(ir::Schedule schedule, ir::LoadedCode code, const RunOptions& options)
    : Executable(with_room(with_libraries(std::move(schedule))), options, host_memory()),
      code_(std::move(code)),
      options_(options),
      scratch_start_(ir::round_up(schedule_.arena_bytes, scratch_alignment)),
      scratch_stride_(ir::round_up(schedule_.scratch_bytes, scratch_alignment) + scratch_alignment),
      addresses_(schedule_.buffers.size()),
      mentions_(schedule_.buffers.size()),
      governor_(options.threads) {
  for (const ir::Tape& tape : schedule_.tapes)
    tape_memory_.push_back({.buffers = {tape.state, tape.next_state, tape.residuals}});
  launch_addresses_.reserve(schedule_.launches.size());
  for (const ir::Launch& launch : schedule_.launches) {
    std::vector<void*>& addresses = launch_addresses_.emplace_back(launch.buffers.size());
    for (std::size_t i = 0; i < addresses.size(); ++i) mentions_[launch.buffers[i]].push_back(&addresses[i]);
  }
}

void CpuExecutable::point(int buffer, void* address) {
  addresses_[buffer] = address;
  for (void** mention : mentions_[buffer]) *mention = address;
}

void CpuExecutable::swap_buffers(int one, int other) {
  void* const first = addresses_[one];
  point(one, addresses_[other]);
  point(other, first);
}

void CpuExecutable::grow_tape(int tape, std::int64_t bytes) {
  tape_memory_[tape].pages.reset();
  tape_memory_[tape].pages = Pages::borrow(bytes);
}

void CpuExecutable::point_tape(int tape, const Slots& slots) {
  const auto& [pages, buffers] = tape_memory_[tape];
  for (std::size_t i = 0; i < slots.size(); ++i) {
    for (const int buffer : buffers.at(i))
      point(buffer, pages->data() + slots.at(i) + schedule_.buffers[buffer].position);
  }
}

void CpuExecutable::start_messages(const ir::Step& exchange) {
  for (const auto& [buffer, peer, bytes] : exchange.received) communicator_->receive(peer, addresses_[buffer], bytes);
  for (const auto& [buffer, peer, bytes] : exchange.sent) communicator_->send(peer, addresses_[buffer], bytes);
}

bool CpuExecutable::worth_sharing(const ir::Launch& launch) const {
  return options_.threads > 1 && launch.tiles > 1 && work_of(launch) >= options_.least_shared_work;
}

void CpuExecutable::run(std::span<const void* const> arguments, std::span<void* const> results,
                        const OnCard& /*on_card*/) {
  const Pages::Loan memory = Pages::borrow(scratch_start_ + options_.threads * scratch_stride_);
  memory_ = memory->data();
  forget_tapes();
  const auto address_of = [&](const ir::Place& place) -> void* {
    // No kernel writes to an argument.
    if (place.home == ir::Place::Home::argument) return const_cast<void*>(arguments[place.position]);
    if (place.home == ir::Place::Home::result) return results[place.position];
    return place.home == ir::Place::Home::arena ? memory_ + place.position : nullptr;
  };
  for (int buffer = 0; buffer < addresses_.size(); ++buffer) point(buffer, address_of(schedule_.buffers[buffer]));

  const bool needs_team =
      std::ranges::any_of(schedule_.launches, [&](const ir::Launch& each) { return worth_sharing(each); });
  const ir::Team::Loan team = needs_team ? ir::Team::borrow(options_.threads) : nullptr;
  window_ = {.start = now()};
  team_ = team.get();
  const auto return_tapes = [](CpuExecutable* program) {
    for (TapeMemory& tape : program->tape_memory_) tape.pages.reset();
  };
  const std::unique_ptr<CpuExecutable, decltype(return_tapes)> however_it_ends(this, return_tapes);
  follow(schedule_.body);
}

void CpuExecutable::launch(std::span<const ir::Step> launches) {
  for (const ir::Step& step : launches) launch(step.operand);
}

void CpuExecutable::launch(int number) {
  const double start = profile_ ? now() : 0;
  const bool large = worth_sharing(schedule_.launches[number]);
  if (large && governor_.uses_team()) {
    team_->run(SharedLaunch(*this, number));
  } else {
    run_tiles(number, 0, 1, 0);
  }
  if (large && options_.least_shared_work > 0) account_for(schedule_.launches[number]);
  if (!profile_) return;
  ++profile_->totals[number].count;
  profile_->totals[number].seconds += now() - start;
}

void CpuExecutable::account_for(const ir::Launch& launch) {
  window_.work += work_of(launch);
  if (++window_.launches < Governor::launches_per_window) return;
  const double end = now();
  governor_.observe(static_cast<double>(window_.work) / (end - window_.start));
  window_ = {.start = end};
}

// Where the tiles do not divide evenly the earlier shares are the larger, since thread 0 is the first to start.
void CpuExecutable::run_tiles(int number, int share, int shares, int thread) {
  const ir::Launch& launch = schedule_.launches[number];
  const double start = profile_ ? now() : 0;
  std::byte* scratch = memory_ + scratch_start_ + thread * scratch_stride_;
  const std::int64_t first = shares == 1 ? 0 : ir::ceil_div(launch.tiles * share, shares);
  const std::int64_t last = shares == 1 ? launch.tiles : ir::ceil_div(launch.tiles * (share + 1), shares);
  if (launch.calls_library()) {
    run_library_call(launch.call, launch_addresses_[number].data(), scratch, first, last);
  } else {
    code_.kernels[launch.kernel](launch_addresses_[number].data(), scratch, first, last);
  }
  if (profile_) profile_->timelines[thread].record({number, start, now()});
}

}  // namespace wholestep::runtime
