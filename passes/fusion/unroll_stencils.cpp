#include "passes/fusion/fuse.h"

#include <algorithm>
#include <cmath>

#include "ir/cost.h"
#include "ir/rewrite.h"
#include "passes/fusion/clusters.h"
#include "passes/fusion/halos.h"

namespace wholestep::passes {
namespace {

using namespace ir;

constexpr std::int64_t max_steps = 5;
/// With more arithmetic than this for each byte of its state, a step does not wait for memory.
constexpr double max_flops_per_byte = 4;
/// The rows that the steps keep for one another should stay in the second cache.
constexpr std::int64_t max_shared_bytes = 256 << 10;
/// Each thread repeats a triangle of work, as deep as the steps reach together.
constexpr std::int64_t rows_per_reach = 32;
/// A step that reads and writes fewer arrays of the least tiled size stays in the second cache as it is.
constexpr std::int64_t least_arrays = 6;
constexpr std::int64_t max_unrolled_nodes = 600;

/// How many steps of this body are best taken in one pass over memory.
std::int64_t useful_steps(const Graph& body, const Machine& machine) {
  double flops = 0;
  for (const Node& node : body.nodes) {
    if (family(node.op) == Family::array || family(node.op) == Family::control) return 1;
    flops += flops_of(body, node);
  }
  std::vector<int> fields;
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < body.results.size(); ++i) {
    const Value result = body.results[i];
    const Type& type = body.type(result);
    if (type.size() <= 1 || result == body.parameters[i]) continue;
    if (type.rank() < 2 || (!fields.empty() && type.shape != body.nodes[fields[0]].type().shape)) return 1;
    fields.push_back(result.node);
    bytes += type.bytes();
  }
  if (fields.empty() || flops > max_flops_per_byte * static_cast<double>(bytes)) return 1;
  const std::int64_t rows = body.nodes[fields[0]].type().shape[0];
  std::int64_t traffic = bytes;
  for (const Type& type : body.types(body.parameters)) traffic += type.bytes();
  if (!is_worth_tiling(rows, bytes / rows, machine) || traffic < least_arrays * machine.least_tiled_bytes) return 1;

  std::int64_t reach = 0;
  for (const auto& [id, halo] :
       infer_halos(body, fields, [&](int node) { return body.nodes[node].op == Op::parameter; })) {
    const Node& input = body.nodes[id];
    if (input.get<Position>().index >= std::ssize(body.results) || input.type().size() == 1) continue;
    if (!halo.bounded) return 1;
    reach = std::max({reach, halo.high, -halo.low});
  }
  return std::min({max_steps, max_unrolled_nodes / body.size(),
                   rows / (rows_per_reach * std::max<std::int64_t>(reach, 1)),
                   max_shared_bytes / (bytes / rows * (2 * reach + 2))});
}

/// The most steps, up to a limit, that go evenly into a loop's count; 1 if that is not a constant.
std::int64_t even_steps(const Builder& builder, Value count, std::int64_t most) {
  const std::optional<Array> known = builder.uniform_value(count);
  if (!known) return 1;
  while (most > 1 && known->item<std::int64_t>() % most != 0) --most;
  return most;
}

/// The parameters of a loop's regions, after one of them.
Values after_region(Builder& builder, const Graph& region, const Values& in) {
  return joined(inline_graph(builder, region, in), after(in, region.results.size()));
}

Region repeated(const Graph& body, std::int64_t times) {
  return make_region(build(body.types(body.parameters), [&](Builder& builder, Values in) {
    for (std::int64_t i = 0; i < times; ++i) in = after_region(builder, body, in);
    return first(in, body.results.size());
  }));
}

Values unroll_scan(Builder& builder, Node scan, std::int64_t most) {
  const std::int64_t even = even_steps(builder, scan.operands[0], most);
  const Value steps = builder.constant(Array::scalar(2 * even > most ? even : most));
  const Value count = builder.add(Op::maximum, {scan.operands[0], builder.constant(0, DType::int64)});
  Node most_of_it = scan;
  most_of_it.operands[0] = builder.add(Op::floor_divide, {count, steps});
  most_of_it.regions = {repeated(*scan.regions[0], 2 * even > most ? even : most)};
  std::ranges::copy(builder.insert(std::move(most_of_it)), scan.operands.begin() + 1);
  scan.operands[0] = builder.add(Op::modulo, {count, steps});
  return builder.insert(std::move(scan));
}

/// Only the first state of each run of steps goes on the tape. The others are computed again as the run is undone.
Values unroll_reversal(Builder& outer, Node loop, std::int64_t steps) {
  const Roles& roles = loop.get<Roles>();
  const Graph& advance = *loop.regions[0];
  const auto retreat = [&](Builder& builder, const Values& in) {
    std::vector<Values> states{in};
    while (std::ssize(states) <= steps) states.push_back(after_region(builder, advance, states.back()));
    Values now = in;
    for (std::int64_t step = steps; step-- > 0;) {
      for (std::size_t i = 0; i < roles.roles.size(); ++i) {
        if (roles.roles[i] != Role::backward) now[i] = states[step + (roles.roles[i] == Role::residual ? 1 : 0)][i];
      }
      now = after_region(builder, *loop.regions[2], now);
    }
    const Mask backward = roles.of(Role::backward);
    return interleaved(backward, selected(now, backward), selected(in, inverted(backward)));
  };
  loop.operands[0] = outer.add(Op::floor_divide, {loop.operands[0], outer.constant(Array::scalar(steps))});
  loop.regions = {repeated(advance, steps), loop.regions[1],
                  make_region(build(advance.types(advance.parameters), retreat))};
  return outer.insert(std::move(loop));
}

}  // namespace

Graph unroll_stencils(const Graph& graph, const Machine& machine) {
  const auto unroll = [&](Builder& builder, const Node& node, int) -> std::optional<Values> {
    if (node.op != Op::scan && node.op != Op::reverse_scan) return std::nullopt;
    std::int64_t steps = useful_steps(*node.regions[0], machine);

    if (node.op == Op::reverse_scan) {
      steps = even_steps(builder, node.operands[0], std::min(steps, useful_steps(*node.regions[2], machine)));
    }
    if (steps < 2) return std::nullopt;
    return node.op == Op::scan ? unroll_scan(builder, node, steps) : unroll_reversal(builder, node, steps);
  };
  return inside_out(graph, [&](const Graph& region) { return rewrite(region, unroll); });
}

}  // namespace wholestep::passes
