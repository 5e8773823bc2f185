#pragma once

#include <fmt/core.h>
#include <wholestep/control.h>

#include <functional>
#include <string_view>
#include <vector>

#include "ir/graph.h"
#include "passes/analysis/integer_range.h"
#include "passes/shard/partition.h"

// How tensors become graphs. Each thread has a stack of the graphs that it is recording, one for the function being
// compiled and one for each body of a loop or branch that is open inside it.

namespace wholestep::detail {

struct GpuElements;

struct TensorState {
  ir::Type type;
  /// A tensor has either elements, on the host or the GPU, or a value in one recording.
  std::optional<Array> elements;
  std::shared_ptr<const GpuElements> on_gpu;
  std::uint64_t recording = 0;
  ir::Value value;
  /// Whether the elements are a number from the model's source, to be built into the code.
  bool literal = false;
  bool weak = false;
  /// If so, the elements are only this rank's part.
  std::shared_ptr<const passes::Partition> scattered_over;

  [[nodiscard]] bool has_elements() const { return elements || on_gpu; }
};

/// A graph that takes its own parameters and then the tensors that it uses from outside.
struct Closure {
  ir::Graph graph;
  Leaves captured;
};

/// Calls `body` with stand-ins of the given types, and returns what it did with them.
[[nodiscard]] Closure record(const std::vector<ir::Type>& parameters, const Body& body, Location where);

/// Records the ops of a closure again, with other arguments; or evaluates them if nothing is being recorded.
[[nodiscard]] Leaves replay(const Closure& closure, Leaves arguments, Location where = {});

/// Records an op, or evaluates it if nothing is being recorded.
Leaves apply(ir::Node node, const Leaves& operands, Location where);
Tensor apply(ir::Op op, const Leaves& operands, ir::Attributes attributes, Location where);

/// Applies an op that has regions. Its operands are `leading`, and then what every region takes: `inputs`, and all that
/// any of them has captured.
Leaves apply_regions(ir::Op op, Leaves leading, const Leaves& inputs, const std::vector<Closure>& closures,
                     Location where);

[[nodiscard]] Tensor literal(const Array& scalar, DType dtype);
[[nodiscard]] inline Tensor literal(double value, DType dtype) { return literal(Array::scalar(value), dtype); }

/// As far as the ops that were recorded for it show.
[[nodiscard]] passes::IntegerRange known_range(const Tensor& integers);

[[nodiscard]] std::vector<ir::Type> types_of(const Leaves& tensors);

[[noreturn]] void reject(Location where, std::string_view function, std::string_view message);

/// The axis counted from the front.
[[nodiscard]] int resolve_axis(int axis, int rank, std::string_view function, Location where);

}  // namespace wholestep::detail
