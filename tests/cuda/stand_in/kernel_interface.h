#pragma once

// What the driver and a compiled module know of each other. It includes nothing, so that modules compile fast.

namespace wholestep::stand_in {

struct Triple {
  unsigned x, y, z;
};

/// A place where a thread waits for others. `site` tells one barrier or shuffle of the text from another.
struct Wait {
  enum class Kind { barrier, shuffle };
  Kind kind;
  int site;
  unsigned mask;
  int distance;
  unsigned long long bits;
};

/// What the running thread sees. Each module has one, which the driver rewrites whenever it changes threads.
struct ThreadView {
  Triple thread_index, block_index, block_shape, grid_shape;
  char (*shared)[];
  /// Suspends the thread. After a shuffle, it returns the bits that the partner offered.
  unsigned long long (*wait)(const Wait&);
  void (*set_condition)(unsigned long long handle, unsigned value);
};

struct Parameter {
  unsigned long size, alignment;
};

/// A module exports one of these for each kernel.
struct KernelEntry {
  void (*run_thread)(void* const* arguments);
  const Parameter* parameters;
  unsigned parameter_count;
  ThreadView* view;
};

}  // namespace wholestep::stand_in
