#include "ir/cost.h"

#include <cmath>

namespace wholestep::ir {

double flops_of(const Graph& graph, const Node& node) {
  const auto size = static_cast<double>(node.type().size());
  if (size == 0) return 0;
  if (const auto* fft = std::get_if<Fft>(&node.attributes)) {
    const auto length = static_cast<double>(fft->length);
    const double lines = size / static_cast<double>(node.type().shape[fft->axis]);
    return (fft->real ? 2.5 : 5) * length * std::log2(length) * lines;
  }
  const double parts = is_complex(node.type().dtype) ? 2 : 1;
  if (node.op == Op::matmul || node.op == Op::gemm) {
    const bool transposed = node.op == Op::gemm && node.get<Library>().transposes_left;
    return 2 * parts * parts * size *
           static_cast<double>(graph.type(node.operands[0]).shape.end()[transposed ? -2 : -1]);
  }
  if (node.op == Op::eigh || node.op == Op::paired_eigh) {
    const auto order = static_cast<double>(node.type().shape.back());
    return (node.op == Op::eigh && is_float(node.types[1].dtype) ? 5 : 16) * size * order * order;
  }
  if (node.op == Op::reduce || node.op == Op::segment_sum) {
    return parts * static_cast<double>(graph.type(node.operands[0]).size());
  }
  if (node.op == Op::recurrence) return 2 * size;
  if (family(node.op) != Family::elementwise || node.op == Op::negate) return 0;
  return parts * size * (is_elementary_function(node.op) ? elementary_function_cost : node.op == Op::fma ? 2 : 1);
}

}  // namespace wholestep::ir
