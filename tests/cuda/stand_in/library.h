#pragma once

#include <cstddef>
#include <cstdio>
#include <functional>
#include <span>
#include <vector>

#include "tests/cuda/stand_in/status.h"

// What the stand-ins for cuBLAS and cuSOLVER share.

namespace wholestep::stand_in {

class Stream;

/// Runs when its stream gets to it, and only if all the memory that it touches is the device's.
struct LibraryWork {
  std::vector<std::span<const std::byte>> memory;
  std::function<void()> run;
  bool can_be_captured = false;
};

extern "C" [[gnu::visibility("default")]] Status stand_in_enqueue(Stream* stream, const LibraryWork* work);

struct LibraryHandle {
  Stream* stream = nullptr;
  /// Without one, cuBLAS would put allocations in a graph.
  bool has_workspace = false;

  /// Returns what both libraries do: 0 for success, and 7 for a bad value.
  [[nodiscard]] int enqueue(bool valid, const LibraryWork& work) const {
    if (!valid) std::fputs("stand-in library: an argument is invalid or is not modelled\n", stderr);
    return valid && stand_in_enqueue(stream, &work) == Status::success ? 0 : 7;
  }
};

}  // namespace wholestep::stand_in
