#include "passes/lowering/lowering.h"

#include "ir/rewrite.h"

namespace wholestep::passes {
namespace {

using namespace ir;

class Contractor {
 public:
  explicit Contractor(const Graph& graph) : graph_(graph), uses_(use_counts(graph)) {}

  std::optional<Values> operator()(Builder& builder, const Node& node, int id) const {
    if ((node.op != Op::add && node.op != Op::subtract) || !is_float(node.type().dtype)) return std::nullopt;
    for (const int side : {1, 0}) {
      if (!is_private_product(graph_.nodes[id].operands[side], node.type())) continue;
      Value product = node.operands[side];
      const bool negated = builder.node(product).op == Op::negate;
      if (negated) product = builder.node(product).operands[0];
      Values operands = builder.node(product).operands;
      operands.push_back(node.operands[1 - side]);
      // Negation is exact, and back ends fold it into the instruction.
      const bool subtracts = node.op == Op::subtract;
      if (negated != (subtracts && side == 1)) operands[0] = builder.add(Op::negate, {operands[0]});
      if (subtracts && side == 0) operands[2] = builder.add(Op::negate, {operands[2]});
      return Values{builder.add(Op::fma, std::move(operands))};
    }
    return std::nullopt;
  }

 private:
  /// Whether `term` is a product, or minus one, that nothing else uses and that no broadcast would repeat.
  [[nodiscard]] bool is_private_product(Value term, const Type& sum) const {
    if (graph_.node(term).op == Op::negate && uses_[term.node] == 1) term = graph_.node(term).operands[0];
    return graph_.node(term).op == Op::multiply && uses_[term.node] == 1 && graph_.type(term) == sum;
  }

  const Graph& graph_;
  std::vector<int> uses_;
};

}  // namespace

Graph contract_products(const Graph& graph) {
  return inside_out(graph, [](const Graph& region) { return rewrite(region, Contractor(region)); });
}

}  // namespace wholestep::passes
