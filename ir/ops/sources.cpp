#include <array>
#include <numeric>

#include "ir/check.h"
#include "ir/ops/elements.h"

namespace wholestep::ir {
namespace {

// A parameter's type is declared and its value is supplied, so neither rule has anything to work out.
constexpr OpRules parameter_rules{
    .op = Op::parameter,
    .name = "parameter",
    .infer = [](const Node& node, const Types&) { return node.types; },
    .evaluate = [](const Node&, const Inputs&) -> std::vector<Array> { internal_error("a parameter has no value"); }};

// Constants are scalars. Arrays are always parameters, so code never grows with data.
constexpr OpRules constant_rules{
    .op = Op::constant,
    .name = "constant",
    .infer =
        [](const Node& node, const Types&) {
          const Array& value = node.get<Literal>().value;
          if (!value.shape().empty()) reject(node, "must be a scalar, not of shape {}", to_string(value.shape()));
          return Types{type_of(value)};
        },
    .evaluate = [](const Node& node, const Inputs&) { return only(node.get<Literal>().value); }};

// out[i] = i, as int64.
constexpr OpRules iota_rules{.op = Op::iota,
                             .name = "iota",
                             .infer =
                                 [](const Node& node, const Types&) {
                                   const Type& type = node.get<Target>().type;
                                   if (type.dtype != DType::int64 || type.rank() != 1) {
                                     reject(node, "cannot make {}", to_string(type));
                                   }
                                   return Types{type};
                                 },
                             .evaluate =
                                 [](const Node& node, const Inputs&) {
                                   Array result(DType::int64, node.type().shape);
                                   const std::span values = result.values<std::int64_t>();
                                   std::iota(values.begin(), values.end(), std::int64_t{0});
                                   return only(std::move(result));
                                 }};

constexpr OpRules blank_rules{
    .op = Op::blank,
    .name = "blank",
    .infer = [](const Node& node, const Types&) { return Types{node.get<Target>().type}; },
    .evaluate = [](const Node& node, const Inputs&) { return only(Array(node.type().dtype, node.type().shape)); }};

constexpr std::array source_ops{parameter_rules, constant_rules, iota_rules, blank_rules};

}  // namespace

std::span<const OpRules> source_rules() { return source_ops; }

}  // namespace wholestep::ir
