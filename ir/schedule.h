#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/type.h"

namespace wholestep::ir {

/// Where a buffer lives.
struct Place {
  enum class Home : std::uint8_t { argument, result, arena };
  Home home = Home::arena;
  /// Which argument or result, or the offset into the arena in bytes.
  std::int64_t position = 0;
};

struct Step;
using Block = std::vector<Step>;

/// A program's control flow is a tree of steps. Plans and schedules share it.
struct Step {
  enum class Kind : std::uint8_t {
    launch,  ///< Runs launch number `operand`.
    repeat,  ///< Runs blocks[0] as many times as the int64 in buffer `operand` says on entry.
    loop,    ///< Runs blocks[0]; then, for as long as the bool in buffer `operand` is true, blocks[1] and blocks[0].
    branch,  ///< Runs blocks[0] if the bool in buffer `operand` is true, and otherwise blocks[1].
  };
  Kind kind = Kind::launch;
  int operand = 0;
  std::vector<Block> blocks;
};

/// One kernel applied to some buffers. Its tiles are independent: any threads may run them, in any order.
struct Launch {
  std::string name;
  int kernel = 0;
  std::vector<int> buffers;
  std::int64_t tiles = 1;
  /// Memory traffic and arithmetic, for profiles and for deciding whether threads are worth their cost.
  std::int64_t bytes = 0;
  std::int64_t flops = 0;
};

/// All that the runtime needs to know of a compiled program, apart from the kernels' code.
struct Schedule {
  std::vector<Type> arguments;
  std::vector<Type> results;
  std::vector<Place> buffers;
  std::vector<Launch> launches;
  Block body;
  int kernel_count = 0;
  std::int64_t arena_bytes = 0;
  /// Private to each thread.
  std::int64_t scratch_bytes = 0;
};

/// The arena, scratch memory and every buffer in them start on a multiple of this many bytes.
inline constexpr std::int64_t buffer_alignment = 64;

/// The entry point of a kernel on the CPU. It runs the tiles from `first` up to `last`.
using KernelFunction = void (*)(void* const* buffers, void* scratch, std::int64_t first, std::int64_t last);

}  // namespace wholestep::ir
