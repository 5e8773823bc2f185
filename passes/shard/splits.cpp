#include "passes/shard/splits.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "passes/shard/runs.h"

namespace wholestep::passes {
namespace {

using namespace ir;
using Distributions = std::vector<Distribution>;

/// Fewer terms than this are sent to every rank, which saves sending their sums on afterwards.
constexpr std::int64_t least_shared_sum = 1 << 13;
constexpr int max_rounds = 3;

/// The axis along which each element of the result may depend on all of an operand.
std::optional<int> line_axis(const Node& node) {
  const auto axis_of = [](const auto& attributes) -> std::optional<int> {
    if constexpr (requires { attributes.axis; }) return attributes.axis;
    return std::nullopt;
  };
  return family(node.op) == Family::array ? std::visit(axis_of, node.attributes) : std::nullopt;
}

class Chooser {
 public:
  Chooser(const Graph& graph, const Partition& partition, const Machine& machine)
      : graph_(graph), partition_(partition), machine_(machine) {}

  Splits run(const Distributions& parameters) && {
    for (int id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (node.op == Op::parameter) {
        splits_.nodes.push_back({parameters[node.get<Position>().index]});
      } else if (family(node.op) == Family::control) {
        splits_.nodes.push_back(stored(of_control(id, node)));
      } else {
        const Distributions results(node.types.size(), of_op(node));
        splits_.nodes.push_back(family(node.op) == Family::array ? stored(results) : results);
      }
    }
    return std::move(splits_);
  }

 private:
  static Distributions stored(Distributions values) {
    for (Distribution& value : values) value.bound = is_cut(value.split);
    return values;
  }

  /// The axis of the result that one of an operand becomes.
  [[nodiscard]] int follow(const Node& node, int operand, int axis) const {
    const Shape& from = graph_.type(node.operands[operand]).shape;
    const int from_end = static_cast<int>(from.size()) - axis;
    if (node.op == Op::permute) {
      const std::vector<int>& axes = node.get<Permute>().axes;
      return static_cast<int>(std::ranges::find(axes, axis) - axes.begin());
    }
    if (node.op == Op::reshape) {
      const std::vector<Run> runs = runs_of_reshape(from, node.type().shape);
      return std::ranges::find_if(runs, [&](const Run& run) { return run.from.back() >= axis; })->to.front();
    }
    const bool summed = node.op == Op::matmul && from_end == operand + 1;
    return summed ? uncut : node.type().rank() - from_end;
  }

  /// A library's rounding may depend on the size of a matrix, and on a GPU on that of the batch.
  [[nodiscard]] bool may_cut(const Node& node, const Split& split, int along, int axis) const {
    const bool is_batch = node.op == Op::gemm && axis < node.type().rank() - 2 && !machine_.gpu;
    const bool is_kept_whole = is_library_call(node.op) && !is_batch;
    return axis != uncut && !is_kept_whole && axis != line_axis(node) &&
           partition_.can_cut(node.type().shape, split, along, axis);
  }

  /// The longest axis that can be cut in place of the one that an op needs whole.
  [[nodiscard]] int other_axis(const Node& node, const Split& split, int along) const {
    if (node.op == Op::reduce && graph_.type(node.operands[0]).size() < least_shared_sum) return uncut;
    const Shape& shape = node.type().shape;
    int best = uncut;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (may_cut(node, split, along, axis) && (best == uncut || shape[axis] > shape[best])) best = axis;
    }
    return best;
  }

  // Each cut is taken from the operand that would cost most to move, and else from the grid.
  [[nodiscard]] Distribution of_op(const Node& node) const {
    std::vector<int> order(node.operands.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int i) {
      return std::pair(splits_[node.operands[i]].bound, graph_.type(node.operands[i]).size());
    });
    const Split natural = partition_.natural_split(node.type().shape);
    Split split = partition_.no_split();
    for (int along = 0; along < split.size(); ++along) {
      std::vector<int> candidates;
      for (const int i : order) {
        if (const int axis = splits_[node.operands[i]].split[along]; axis != uncut)
          candidates.push_back(follow(node, i, axis));
      }
      candidates.push_back(natural[along]);
      for (const int candidate : candidates) {
        const int axis = candidate == line_axis(node) ? other_axis(node, split, along) : candidate;
        if (split[along] == uncut && may_cut(node, split, along, axis)) split[along] = axis;
      }
    }
    return {split, !order.empty() && splits_[node.operands[order[0]]].bound};
  }

  Distributions of_control(int id, const Node& node) {
    Distributions inputs = mapped(after(node.operands, node.first_region_operand()),
                                  [&](Value operand) { return Distribution{splits_[operand].split}; });
    if (node.op == Op::verdict) return first(inputs, node.types.size());
    std::vector<Splits>& regions = splits_.regions[id];
    const auto enter = [&] {
      regions = mapped(node.regions,
                       [&](const Region& region) { return choose_splits(*region, inputs, partition_, machine_); });
    };
    const auto result = [&](std::size_t region, int i) { return regions[region][node.regions[region]->results[i]]; };
    if (!node.is_loop()) {
      enter();
      return mapped(node.regions[0]->results, [&](Value value) { return regions[0][value]; });
    }
    Distributions state = stored(first(inputs, node.types.size()));
    for (int round = 0; round < max_rounds && (round == 0 || state != first(inputs, state.size())); ++round) {
      std::ranges::copy(state, inputs.begin());
      enter();
      for (int i = 0; i < state.size(); ++i) {
        const bool advances = node.op == Op::reverse_scan && node.get<Roles>().roles[i] != Role::backward;
        state[i] = result(advances ? 0 : regions.size() - 1, i);
      }
      state = stored(state);
    }
    return first(inputs, state.size());
  }

  const Graph& graph_;
  const Partition& partition_;
  const Machine& machine_;
  Splits splits_;
};

}  // namespace

Splits choose_splits(const Graph& graph, const std::vector<Distribution>& parameters, const Partition& partition,
                     const Machine& machine) {
  return Chooser(graph, partition, machine).run(parameters);
}

}  // namespace wholestep::passes
