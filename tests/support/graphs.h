#pragma once

#include <string>
#include <vector>

#include "frontends/cpp/compiled_graph.h"
#include "frontends/cpp/trace.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {

using detail::Leaves;

/// A recorded function together with arguments for it, the captured ones included.
struct Recording {
  ir::Graph graph;
  Leaves arguments;

  Recording(const Leaves& inputs, const detail::Body& body);

  [[nodiscard]] std::vector<Array> interpreted() const;
  /// Another graph with the same parameters.
  [[nodiscard]] std::vector<Array> interpreted(const ir::Graph& other) const;
  /// With even the smallest kernel shared among the threads.
  [[nodiscard]] std::vector<Array> compiled(const CompileOptions& options = {},
                                            const codegen::llvm::Target& target = codegen::llvm::Target::host()) const;
};

/// The host; the host made to use the lanes and radices of AVX-512; and the oldest x86-64, which has no FMA.
[[nodiscard]] const std::vector<codegen::llvm::Target>& targets();

/// Each of those in turn, and with bounds checks for every other number.
[[nodiscard]] codegen::llvm::Target some_target(int number);

/// How many nodes have this op, in the graph and its regions.
[[nodiscard]] int count_ops(const ir::Graph& graph, ir::Op op);

}  // namespace wholestep::testing
