#include <numeric>

#include "ir/check.h"
#include "ir/ops/elements.h"

namespace wholestep::ir {
namespace {

// A parameter's type is declared and its value is supplied, so neither rule has anything to work out.
Types infer_parameter(const Node& node, const Types& /*operands*/) { return node.types; }

std::vector<Array> evaluate_parameter(const Node& /*node*/, const Inputs& /*operands*/) {
  internal_error("a parameter has no value");
}

// Constants are scalars. Arrays are always parameters, so code never grows with data.
Types infer_constant(const Node& node, const Types& /*operands*/) {
  const Array& value = node.get<Literal>().value;
  if (!value.shape().empty()) reject(node, "must be a scalar, not of shape {}", to_string(value.shape()));
  return {type_of(value)};
}

std::vector<Array> evaluate_constant(const Node& node, const Inputs& /*operands*/) {
  return only(node.get<Literal>().value);
}

// out[i] = i, as int64.
Types infer_iota(const Node& node, const Types& /*operands*/) {
  const Type& type = node.get<Target>().type;
  if (type.dtype != DType::int64 || type.rank() != 1) reject(node, "cannot make {}", to_string(type));
  return {type};
}

std::vector<Array> evaluate_iota(const Node& node, const Inputs& /*operands*/) {
  Array result(DType::int64, node.type().shape);
  const std::span values = result.values<std::int64_t>();
  std::iota(values.begin(), values.end(), std::int64_t{0});
  return only(std::move(result));
}

Types infer_blank(const Node& node, const Types& /*operands*/) { return {node.get<Target>().type}; }

std::vector<Array> evaluate_blank(const Node& node, const Inputs& /*operands*/) {
  return only(Array(node.type().dtype, node.type().shape));
}

}  // namespace

constinit decltype(source_rules) source_rules{
    OpRules{Op::parameter, "parameter", Access::source, infer_parameter, evaluate_parameter, zero_derivative,
            Planes::separate},
    OpRules{Op::constant, "constant", Access::source, infer_constant, evaluate_constant, zero_derivative,
            Planes::mixed},
    OpRules{Op::iota, "iota", Access::source, infer_iota, evaluate_iota, zero_derivative, Planes::none},
    OpRules{Op::blank, "blank", Access::source, infer_blank, evaluate_blank, zero_derivative, Planes::separate},
};

}  // namespace wholestep::ir
