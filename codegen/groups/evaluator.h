#pragma once

#include <functional>
#include <map>
#include <optional>

#include "codegen/routine_builder.h"
#include "ir/graph.h"

namespace wholestep::codegen {

/// Emits the code for one element of a value, pulling in what it needs. This is where fusion happens: elementwise ops
/// become arithmetic, and views become changes of index. Use a new evaluator for each loop body.
class Evaluator {
 public:
  /// Loads an element of a value that is in memory, or returns nothing if the value has to be computed.
  using Reader = std::function<std::optional<Id>(RoutineBuilder&, ir::Value, const Indices&)>;

  Evaluator(RoutineBuilder& builder, const ir::Graph& graph, Reader reader)
      : b_(builder), graph_(graph), reader_(std::move(reader)) {}

  /// `at` may have more axes than the value, or longer ones; it is read by the rules of broadcasting.
  Id operator()(ir::Value value, const Indices& at);

  /// An element of an integer value as an index, clamped to lie from 0 to `last`.
  Index position(ir::Value integers, const Indices& at, std::int64_t last);

 private:
  Id compute(const ir::Node& node, const Indices& at);
  Id view(const ir::Node& node, Indices at);
  Id shifted(const ir::Node& node, Indices at);
  Id concatenated(const ir::Node& node, const Indices& at);
  Id or_zero(ir::Value value, Indices at, int axis);

  RoutineBuilder& b_;
  const ir::Graph& graph_;
  Reader reader_;
  std::map<std::pair<ir::Value, Indices>, Id> known_;
};

}  // namespace wholestep::codegen
