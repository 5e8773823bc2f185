#pragma once

#include <string>

#include "ir/graph.h"

namespace wholestep::ir {

struct PrintOptions {
  /// Without source lines, the text depends only on what the graph computes and on its labels.
  bool source_lines = true;
  int indent = 0;
};

/// One node a line, with regions nested. Nothing is left out: two graphs with the same text are equivalent.
[[nodiscard]] std::string to_text(const Graph& graph, const PrintOptions& options = {});

/// For Graphviz, with each region as a cluster.
[[nodiscard]] std::string to_dot(const Graph& graph);

/// "%7", or "%7.1" for a result other than the first.
[[nodiscard]] std::string to_string(Value value);

/// A scalar, with enough digits to tell it from every other.
[[nodiscard]] std::string scalar_text(const Array& scalar);

}  // namespace wholestep::ir
