#include "codegen/join_small_kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "codegen/groups/tiling.h"
#include "codegen/kernel_builder.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

// One multiprocessor does this much in about the time that a launch takes.
constexpr std::int64_t most_threads = 1024;
constexpr std::int64_t most_bytes = 64 << 10;
constexpr std::int64_t most_flops = 64 << 10;
/// The assembler's time grows faster than a kernel's length.
constexpr std::size_t most_instructions = 3'000;

class Joiner {
 public:
  explicit Joiner(Lowered& lowered)
      : module_(lowered.module),
        schedule_(lowered.schedule),
        old_kernels_(std::exchange(module_.kernels, {})),
        old_launches_(std::exchange(schedule_.launches, {})) {}

  void run() && {
    join(schedule_.body);
    module_.kernels = std::move(kernels_).finish().kernels;
  }

 private:
  void join(Block& block) {
    Block result;
    for (std::span<Step> rest = block; !rest.empty();) {
      const std::span<Step> run = rest.first(std::max<std::size_t>(1, small_launches_at(rest)));
      rest = rest.subspan(run.size());
      if (run[0].kind == Step::Kind::launch) run[0].operand = run.size() == 1 ? keep(run[0]) : add_joined(run);
      for (Block& inner : run[0].blocks) join(inner);
      result.push_back(std::move(run[0]));
    }
    block = std::move(result);
  }

  [[nodiscard]] std::size_t small_launches_at(std::span<const Step> steps) const {
    std::size_t instructions = 0;
    const auto fits = [&](const Step& step) {
      if (step.kind != Step::Kind::launch) return false;
      const Launch& launch = old_launches_[step.operand];
      if (launch.calls_library() || launch.bytes > most_bytes || launch.flops > most_flops) return false;
      const Kernel& kernel = old_kernels_[launch.kernel];
      for (const Call& call : kernel.calls) instructions += module_.routines[call.routine].body.size();
      return kernel.scratch_bytes == 0 && kernel.workers == 1 && kernel.calls.size() <= 1 &&
             element_count(kernel.grid) * kernel.lanes <= most_threads && instructions <= most_instructions;
    };
    return std::ranges::find_if_not(steps, fits) - steps.begin();
  }

  int add(Launch launch, Kernel kernel) {
    launch.kernel = kernels_.add(std::move(kernel));
    return add(std::move(launch));
  }

  int add(Launch launch) {
    schedule_.launches.push_back(std::move(launch));
    return static_cast<int>(schedule_.launches.size()) - 1;
  }

  int keep(const Step& step) {
    const Launch& launch = old_launches_[step.operand];
    return launch.calls_library() ? add(launch) : add(launch, old_kernels_[launch.kernel]);
  }

  static std::int64_t listed(std::vector<int>& buffers, int buffer) {
    const std::int64_t position = std::ranges::find(buffers, buffer) - buffers.begin();
    if (position == std::ssize(buffers)) buffers.push_back(buffer);
    return position;
  }

  int add_joined(std::span<const Step> run) {
    Launch whole{.name = fmt::format("{} and {} more", old_launches_[run[0].operand].name, run.size() - 1)};
    Kernel kernel;
    for (const Step& step : run) {
      const Launch& launch = old_launches_[step.operand];
      const Kernel& part = old_kernels_[launch.kernel];
      whole.bytes += launch.bytes;
      whole.flops += launch.flops;
      for (const int buffer : launch.written) listed(whole.written, buffer);
      const auto threads = std::bit_ceil<std::uint64_t>(element_count(part.grid) * part.lanes);
      kernel.lanes = std::max({kernel.lanes, part.lanes, std::min(static_cast<int>(threads), gpu_block_threads)});
      for (Call call : part.calls) {
        for (Storage& slot : call.slots) {
          if (slot.kind == Storage::Kind::buffer) slot.position = listed(whole.buffers, launch.buffers[slot.position]);
        }
        call.own_grid = part.grid;
        kernel.calls.push_back(std::move(call));
      }
    }
    return add(std::move(whole), std::move(kernel));
  }

  Module& module_;
  Schedule& schedule_;
  std::vector<Kernel> old_kernels_;
  std::vector<Launch> old_launches_;
  ModuleBuilder kernels_;
};

}  // namespace

void join_small_kernels(Lowered& lowered) { Joiner(lowered).run(); }

}  // namespace wholestep::codegen
