#include "passes/memory/memory.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>

#include "passes/analysis/access.h"

// Arrays are thought of as cut into equal grains along their first axes, the same number for all. A band is some grains
// in a row. Cuts into m and into n grains both hold for gcd(m, n), so 1 stands for "read anywhere", and 0 for "unread".

namespace wholestep::passes {
namespace {

using namespace ir;

/// Threads share the bands.
constexpr std::int64_t least_bands = 16;
/// Of the arrays that pass between the parts: what suits the first cache, and what the second can hold.
constexpr std::int64_t usual_band_bytes = 48 << 10;
constexpr std::int64_t max_band_bytes = 1 << 20;
/// So many short rows fill whole vectors, and whole patches of a product.
constexpr std::int64_t even_rows = 48;
constexpr std::int64_t least_long_row = 512;
/// How many other steps may wait for a chain. This keeps the search linear.
constexpr std::size_t max_passed_steps = 8;

std::int64_t rows_of(const Type& type) { return type.shape.empty() ? 1 : type.shape[0]; }

bool keeps_rows(const Graph& graph, const Node& node, int operand) {
  const Type& from = graph.type(node.operands[operand]);
  if (node.op == Op::reshape) return true;
  if (from.rank() != node.type().rank() || from.rank() == 0 || rows_of(from) != rows_of(node.type())) return false;
  if (node.op == Op::permute) return node.get<Permute>().axes[0] == 0;
  if (node.op == Op::matmul) return operand == 0 || from.rank() > 2;
  return (moved_axes(graph, node, operand) & axis_bit(from.shape, 0)) == 0;
}

/// For each buffer of a group, the most grains for which the work on one touches no other.
std::map<int, std::int64_t> grains_of(const Group& group) {
  const Graph& graph = group.graph;
  std::vector<std::int64_t> grains(graph.nodes.size());
  for (const Value result : graph.results) grains[result.node] = group.shape[0];
  for (int id = graph.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    for (int i = 0; i < node.operands.size() && grains[id] != 0; ++i) {
      const Value x = node.operands[i];
      const std::int64_t kept = keeps_rows(graph, node, i) ? std::gcd(grains[id], rows_of(graph.type(x))) : 1;
      grains[x.node] = std::gcd(grains[x.node], kept);
    }
  }
  std::map<int, std::int64_t> of_buffers;
  for (const int output : group.outputs) of_buffers[output] = group.shape[0];
  for (std::size_t i = 0; i < group.inputs.size(); ++i) {
    std::int64_t& all = of_buffers[group.inputs[i]];
    all = std::gcd(all, grains[graph.parameters[i].node]);
  }
  return of_buffers;
}

bool works_by_rows(const Group& group) {
  const bool is_plain = group.kind == Group::Kind::map || (group.kind == Group::Kind::reduce && group.axis > 0) ||
                        (group.kind == Group::Kind::product && group.stages.size() == 1);
  return is_plain && !group.is_copy() && !group.shape.empty() && group.shape[0] >= least_bands;
}

/// What some steps read and write.
struct Traffic {
  std::set<int> read;
  std::set<int> written;

  void add(const Group& group) {
    read.insert(group.inputs.begin(), group.inputs.end());
    written.insert(group.outputs.begin(), group.outputs.end());
  }

  /// The buffers for which it matters whether a group comes before those steps or after.
  [[nodiscard]] std::vector<int> shared_with(const Group& group) const {
    std::vector<int> shared = joined(group.inputs, group.outputs);
    std::erase_if(shared, [&](int buffer) {
      return !written.contains(buffer) && (!read.contains(buffer) || std::ranges::count(group.outputs, buffer) == 0);
    });
    return shared;
  }
};

struct Chain {
  std::vector<int> groups;
  Traffic traffic;
  std::map<int, std::int64_t> grains_of_buffers;
  std::set<int> shared;
  std::int64_t grains = 0;
  std::int64_t grains_in_band = 1;
};

class BandJoiner {
 public:
  BandJoiner(Plan& plan, const Machine& machine, Block& block, int depth)
      : plan_(plan), machine_(machine), block_(block), depth_(depth) {}

  void run() {
    for (Step& step : block_) {
      for (Block& inner : step.blocks) BandJoiner(plan_, machine_, inner, depth_ + 1).run();
      for (const int buffer : buffers_touched(plan_, step)) ++touches_[buffer];
    }
    Mask taken(block_.size());
    for (std::size_t first = 0; first < block_.size(); ++first) {
      if (taken[first] || !is_launch(first) || !works_by_rows(plan_.groups[block_[first].operand])) continue;
      const Chain chain = grow_from(first, taken);
      if (chain.groups.size() > 1) plan_.groups[block_[first].operand] = as_group(chain);
    }
    block_ = selected(block_, inverted(taken));
  }

 private:
  [[nodiscard]] bool is_launch(std::size_t step) const { return block_[step].kind == Step::Kind::launch; }

  /// Later parts move up to the first, past any steps that they have nothing to do with.
  Chain grow_from(std::size_t first, Mask& taken) const {
    Chain chain = with_part({}, block_[first].operand);
    Traffic passed;
    for (std::size_t step = first + 1, count = 0; step < block_.size() && is_launch(step) && count < max_passed_steps;
         ++step) {
      if (taken[step]) continue;
      const Group& group = plan_.groups[block_[step].operand];
      if (works_by_rows(group) && passed.shared_with(group).empty() && gains(chain, group)) {
        if (Chain longer = with_part(chain, block_[step].operand); choose_bands(longer)) {
          chain = std::move(longer);
          taken[step] = true;
          continue;
        }
      }
      passed.add(group);
      ++count;
    }
    return chain;
  }

  [[nodiscard]] bool gains(const Chain& chain, const Group& group) const {
    return std::ranges::any_of(group.inputs, [&](int buffer) {
      return chain.traffic.written.contains(buffer) && is_worth_banding(plan_.buffers[buffer].type, machine_);
    });
  }

  [[nodiscard]] Chain with_part(Chain chain, int number) const {
    const Group& group = plan_.groups[number];
    for (const int buffer : chain.traffic.shared_with(group)) chain.shared.insert(buffer);
    for (const auto& [buffer, grains] : grains_of(group))
      chain.grains_of_buffers[buffer] = std::gcd(chain.grains_of_buffers[buffer], grains);
    chain.grains = std::gcd(chain.grains, group.shape[0]);
    for (const int buffer : chain.shared) chain.grains = std::gcd(chain.grains, chain.grains_of_buffers[buffer]);
    chain.traffic.add(group);
    chain.groups.push_back(number);
    return chain;
  }

  /// Returns whether there are enough that are small enough.
  bool choose_bands(Chain& chain) const {
    std::int64_t grain_bytes = 1;
    for (const int buffer : chain.shared) {
      if (!plan_.buffers[buffer].layout.is_dense()) return false;
      grain_bytes += plan_.buffers[buffer].bytes() / chain.grains;
    }
    std::int64_t step = 1;
    for (const int number : chain.groups) {
      const Group& group = plan_.groups[number];
      const bool has_short_rows = element_count(after(group.shape, 1)) < least_long_row;
      if (group.kind == Group::Kind::product ? group.shape.size() == 2 : has_short_rows)
        step = std::lcm(step, even_rows / std::gcd(even_rows, group.shape[0] / chain.grains));
    }
    const std::int64_t wanted = std::min(usual_band_bytes / grain_bytes, chain.grains / least_bands);
    chain.grains_in_band = step * std::max<std::int64_t>(1, wanted / step);
    return chain.grains_in_band * least_bands <= chain.grains && chain.grains_in_band * grain_bytes <= max_band_bytes;
  }

  Group as_group(const Chain& chain) {
    Group whole{.kind = Group::Kind::bands, .shape = {ceil_div(chain.grains, chain.grains_in_band)}};
    std::map<int, int> own_touches;
    for (const int number : chain.groups) {
      Group& part = whole.parts.emplace_back(std::exchange(plan_.groups[number], {}));
      part.band_rows = part.shape[0] / chain.grains * chain.grains_in_band;
      whole.name += (whole.name.empty() ? "in bands: " : ", ") + part.name;
      for (const int buffer : joined(part.inputs, part.outputs)) ++own_touches[buffer];
    }
    for (const auto& [id, count] : own_touches) {
      const Buffer& buffer = plan_.buffers[id];
      const bool is_private = buffer.place.home == Place::Home::arena && buffer.depth == depth_;
      if (is_private && chain.shared.contains(id) && count == touches_.at(id)) continue;
      if (chain.traffic.read.contains(id)) whole.inputs.push_back(id);
      if (chain.traffic.written.contains(id)) whole.outputs.push_back(id);
    }
    return whole;
  }

  Plan& plan_;
  const Machine& machine_;
  Block& block_;
  int depth_;
  std::map<int, int> touches_;
};

}  // namespace

void join_bands(Plan& plan, const Machine& machine) { BandJoiner(plan, machine, plan.body, 0).run(); }

}  // namespace wholestep::passes
