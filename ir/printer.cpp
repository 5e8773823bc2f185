#include "ir/printer.h"

#include <fmt/format.h>

#include "ir/check.h"

namespace wholestep::ir {
namespace {

template <class Items, class Show>
std::string listed(const Items& items, const Show& show) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + show(item);
  return text;
}

std::string value_list(const Values& values) {
  return listed(values, [](Value value) { return to_string(value); });
}

std::string type_list(const Node& node) {
  return listed(node.types, [](const Type& type) { return to_string(type); });
}

std::string attribute_text(const Attributes& attributes) {
  // A Target needs no text: the result's type shows it.
  return std::visit(
      Overloaded{
          [](const NoAttributes&) { return std::string(); }, [](const Target&) { return std::string(); },
          [](const Position& a) { return fmt::format(" {}", a.index); },
          [](const Literal& a) { return " " + scalar_text(a.value); },
          [](const Permute& a) { return fmt::format(" axes=[{}]", fmt::join(a.axes, ", ")); },
          [](const Slice& a) { return fmt::format(" axis={} start={} step={}", a.axis, a.start, a.step); },
          [](const Pad& a) { return fmt::format(" axis={} before={} after={}", a.axis, a.before, a.after); },
          [](const Along& a) { return fmt::format(" axis={}", a.axis); },
          [](const Shift& a) {
            return fmt::format(" axis={} offset={} {}", a.axis, a.offset, a.wrap ? "wrap" : "zero");
          },
          [](const Reduce& a) {
            return fmt::format(" axis={} {}{}", a.axis, name(a.combine),
                               a.whole.empty() ? "" : " of " + to_string(a.whole));
          },
          [](const Messages& a) {
            return fmt::format(" to=[{}] from=[{}]", fmt::join(a.destinations, ", "), fmt::join(a.sources, ", "));
          },
          [](const Segments& a) { return fmt::format(" axis={}", a.axis); },
          [](const Recurrence& a) {
            return fmt::format(" axis={} {}", a.axis, a.backwards ? "backwards" : "forwards");
          },
          [](const Fft& a) {
            return fmt::format(" axis={} length={} {} {} modes={}+{}{}", a.axis, a.length, a.real ? "real" : "complex",
                               a.inverse ? "inverse" : "forward", a.head, a.tail, a.folded ? " folded" : "");
          },
          [](const Library& a) { return fmt::format(" transposes={:d}{:d}", a.transposes_left, a.transposes_right); },
          [](const Linear& a) { return fmt::format(" linear={:d}", fmt::join(a.parameters, "")); },
          [](const Roles& a) {
            const auto initial = [](Role role) { return "frb"[static_cast<int>(role)]; };
            return fmt::format(" roles={}", fmt::join(mapped(a.roles, initial), ""));
          }},
      attributes);
}

std::string origin_text(const Origin& origin, bool source_line) {
  std::string text;
  // Quoted and escaped, so that no label can pass for a line of the graph.
  if (!origin.label.empty()) text += fmt::format(" {:?}", origin.label);
  if (source_line && !origin.file.empty()) {
    text += fmt::format(" {}:{}", origin.file.substr(origin.file.rfind('/') + 1), origin.line);
  }
  return text.empty() ? text : "  //" + text;
}

void print(std::string& out, const Graph& graph, const PrintOptions& options) {
  const std::string margin(options.indent, ' ');
  for (int id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    const std::string operands = node.operands.empty() ? "" : "(" + value_list(node.operands) + ")";
    out += fmt::format("{}%{} = {}{}{} : {}{}\n", margin, id, name(node.op), operands, attribute_text(node.attributes),
                       type_list(node), origin_text(node.origin, options.source_lines));
    for (const Region& region : node.regions) {
      out += margin + "{\n";
      print(out, *region, {options.source_lines, options.indent + 2});
      out += margin + "}\n";
    }
  }
  out += fmt::format("{}return {}\n", margin, value_list(graph.results));
}

/// Nodes are named `prefix` and their id.
void draw(std::string& out, const Graph& graph, const std::string& prefix) {
  for (int id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    const std::string self = fmt::format("{}{}", prefix, id);
    out += fmt::format("{} [label=\"{}{}\\n{}\"];\n", self, name(node.op), attribute_text(node.attributes),
                       type_list(node));
    for (const Value operand : node.operands) out += fmt::format("{}{} -> {};\n", prefix, operand.node, self);
    for (std::size_t i = 0; i < node.regions.size(); ++i) {
      const std::string inner = fmt::format("{}_{}_", self, i);
      out += fmt::format("subgraph cluster_{} {{\nlabel=\"region {} of {}\";\n", inner, i, name(node.op));
      draw(out, *node.regions[i], inner);
      out += fmt::format("}}\n{}return -> {} [style=dashed];\n", inner, self);
    }
  }
  out += fmt::format("{}return [label=\"return\", shape=oval];\n", prefix);
  for (const Value result : graph.results) out += fmt::format("{0}{1} -> {0}return;\n", prefix, result.node);
}

}  // namespace

std::string to_text(const Graph& graph, const PrintOptions& options) {
  std::string out;
  print(out, graph, options);
  return out;
}

std::string to_dot(const Graph& graph) {
  std::string out = "digraph program {\nnode [shape=box];\n";
  draw(out, graph, "n");
  return out + "}\n";
}

std::string to_string(Value value) {
  return value.result == 0 ? fmt::format("%{}", value.node) : fmt::format("%{}.{}", value.node, value.result);
}

std::string scalar_text(const Array& scalar) {
  return dispatch(scalar.dtype(), [&]<class T>(T) {
    const T value = scalar.values<T>()[0];
    if constexpr (is_complex(dtype_of<T>)) {
      return fmt::format("{}{:+}i", value.real(), value.imag());
    } else {
      return fmt::format("{}", value);
    }
  });
}

}  // namespace wholestep::ir
