#include "tests/cuda/stand_in/launch.h"

#include <cstring>

#include "tests/cuda/stand_in/block.h"
#include "tests/cuda/stand_in/calls.h"
#include "tests/cuda/stand_in/fault_trap.h"
#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/status.h"

namespace wholestep::stand_in {
namespace {

constexpr Triple largest_grid{0x7fffffff, 65535, 65535};
constexpr Triple largest_block{1024, 1024, 64};
constexpr unsigned most_threads = 1024;
/// Only later drivers take more.
constexpr std::size_t most_argument_bytes = 4096;
constexpr std::size_t shared_alignment = 16;

void require_within(const char* what, Triple shape, Triple largest) {
  require(shape.x <= largest.x && shape.y <= largest.y && shape.z <= largest.z && volume(shape) > 0,
          Status::invalid_value, "a {} of {} x {} x {} is empty or exceeds {} x {} x {}", what, shape.x, shape.y,
          shape.z, largest.x, largest.y, largest.z);
}

void require_launchable(const Kernel& kernel, const LaunchShape& shape) {
  require_within("grid", shape.grid, largest_grid);
  require_within("block", shape.block, largest_block);
  const unsigned threads = std::min(most_threads, kernel.most_threads);
  require(volume(shape.block) <= threads, Status::invalid_value, "{} may have {} threads in a block, not {}",
          kernel.name, threads, volume(shape.block));
  require(shape.shared_bytes <= kernel.most_shared_bytes, Status::invalid_value,
          "{} may have {} bytes of shared memory, not {}", kernel.name, kernel.most_shared_bytes, shape.shared_bytes);
}

std::span<std::byte> shared_memory(std::size_t bytes) {
  // More than any card has. Never destroyed, since a program may still launch kernels while it exits.
  static const auto& pages = *new GuardedPages(256 << 10);
  return pages.last(bytes, shared_alignment);
}

/// Neighbouring blocks run their threads in opposite orders, so one launch tries both.
void run_grid(Block& block, ThreadView& view, const LaunchShape& shape, bool descending) {
  const std::span shared = shared_memory(shape.shared_bytes);
  view.shared = reinterpret_cast<char(*)[]>(shared.data());
  view.grid_shape = shape.grid;
  view.block_shape = shape.block;
  in_order(volume(shape.grid), descending, [&](std::size_t number) {
    view.block_index = position_in(shape.grid, number);
    poison(shared);
    block.run(descending != (number % 2 == 1));
  });
}

std::string running_thread(const Kernel& kernel) {
  const Triple block = kernel.entry->view->block_index;
  const Triple thread = kernel.entry->view->thread_index;
  return fmt::format("{}, block ({}, {}, {}), thread ({}, {}, {})", kernel.name, block.x, block.y, block.z, thread.x,
                     thread.y, thread.z);
}

}  // namespace

Launch::Launch(const std::shared_ptr<Kernel>& kernel, const LaunchShape& shape, void* const* arguments)
    : kernel_(kernel), shape_(shape) {
  require_launchable(*kernel, shape);
  copy_arguments(*kernel->entry, arguments);
  require(argument_bytes_.size() <= most_argument_bytes, Status::invalid_value,
          "{} may have {} bytes of parameters, not {}", kernel->name, most_argument_bytes, argument_bytes_.size());
}

void Launch::copy_arguments(const KernelEntry& entry, void* const* arguments) {
  for (unsigned number = 0; number < entry.parameter_count; ++number) {
    require(arguments != nullptr && arguments[number] != nullptr, Status::invalid_value, "argument {} is missing",
            number);
    const auto [size, alignment] = entry.parameters[number];
    const std::size_t offset = (argument_bytes_.size() + alignment - 1) / alignment * alignment;
    argument_offsets_.push_back(offset);
    argument_bytes_.resize(offset + size);
    std::memcpy(&argument_bytes_[offset], arguments[number], size);
  }
}

void Launch::run() {
  const std::shared_ptr<Kernel> kernel = kernel_.lock();
  require(kernel != nullptr, Status::launch_failed, "a kernel's module was unloaded before it ran");
  std::vector<void*> arguments;
  for (const std::size_t offset : argument_offsets_) arguments.push_back(&argument_bytes_[offset]);
  kernel->entry->view->set_condition = calls::set_condition;
  Block block(*kernel, shape_.block, arguments.data());
  // Descending comes first: code that lacks a barrier tends to be right in the order in which its author counts.
  const bool descending = kernel->launches++ % 2 == 0;
  try {
    require(FaultTrap().completes([&] { run_grid(block, *kernel->entry->view, shape_, descending); }),
            Status::illegal_address, "an access was out of bounds");
  } catch (Refusal& refusal) {
    refusal.reason += ", in " + running_thread(*kernel);
    throw;
  }
}

}  // namespace wholestep::stand_in
