#include "passes/shard/demands.h"

#include <algorithm>

#include "passes/shard/overlap.h"
#include "passes/shard/recipes.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// Each box of a value repeats its code, and that of all that it is made from.
constexpr std::size_t max_boxes_computed = 8;
constexpr std::size_t max_boxes_viewed = 32;
/// Where the ranks would compute one element in this many outside their own boxes, it is better sent.
constexpr std::int64_t elements_per_stray = 3;

class Analysis {
 public:
  Analysis(const SplitGraph& whole, const Mask& owned_parameters, Recomputation recomputation)
      : whole_(whole), graph_(whole.graph), ranks_(whole.shard.partition.size()), recomputation_(recomputation) {
    demands_.owned.resize(graph_.nodes.size());
    demands_.boxes = mapped(graph_.nodes, [](const Node& node) { return std::vector<ByRank>(node.types.size()); });
    for (const Value parameter : selected(graph_.parameters, owned_parameters)) demands_.owned[parameter.node] = true;
  }

  Demands run(std::vector<ByRank> results) && {
    for (std::size_t i = 0; i < results.size(); ++i) {
      for (int rank = 0; rank < ranks_; ++rank) {
        for (const Box& box : results[i][rank]) want({graph_.results[i], box}, rank);
      }
    }
    demands_.results = std::move(results);
    for (int id = graph_.size(); id-- > 0;) visit(id, graph_.nodes[id]);
    return std::move(demands_);
  }

 private:
  ByRank& boxes_of(Value value) {
    ByRank& boxes = demands_.boxes[value.node][value.result];
    boxes.resize(ranks_);
    return boxes;
  }

  void want(const Need& need, int rank) {
    Boxes& boxes = boxes_of(need.value)[rank];
    if (volume(need.box) > 0 && std::ranges::find(boxes, need.box) == boxes.end()) boxes.push_back(need.box);
  }

  void visit(int id, const Node& node) {
    const Family kind = family(node.op);
    if (kind == Family::array || kind == Family::control || is_better_sent(id, node)) demands_.owned[id] = true;
    for (int result = 0; result < node.types.size(); ++result) {
      for (int rank = 0; rank < ranks_; ++rank) settle({id, result}, rank);
    }
    if (kind == Family::control) return visit_control(id, node);
    if (node.op == Op::parameter) return;
    for (int rank = 0; rank < ranks_; ++rank) {
      Boxes& wanted = boxes_of({id})[rank];
      for (const Box& box : demands_.owned[id] ? Boxes{whole_.owned({id}, rank)} : wanted) {
        for (const Need& need : recipe_for(graph_, whole_.splits, node, box).needs) want(need, rank);
      }
      if (!demands_.owned[id] && rank != whole_.shard.rank) Boxes().swap(wanted);
    }
  }

  [[nodiscard]] bool is_better_sent(int id, const Node& node) {
    // The operand of a dynamic slice would be sent with all its rows, for the sake of one.
    const bool is_row = node.op == Op::dynamic_slice;
    const Distribution& distribution = whole_.splits[{id}];
    if (recomputation_ == Recomputation::unlimited || (family(node.op) != Family::elementwise && !is_row) ||
        !distribution.bound || !is_cut(distribution.split)) {
      return false;
    }
    const Shape& shape = node.type().shape;
    std::int64_t all = 0;
    std::int64_t strays = 0;
    for (int rank = 0; rank < ranks_; ++rank) {
      const Boxes boxes = merged(boxes_of({id})[rank], shape);
      if (boxes.size() > max_boxes_computed) return true;
      for (const Box& box : boxes) {
        all += volume(box);
        strays += volume(box) - common_volume(box, whole_.owned({id}, rank), shape);
      }
    }
    return is_row ? strays > 0 : strays * elements_per_stray > all;
  }

  /// Turns what the users of a value want into the boxes that it is made in. A view costs nothing, so each user has its
  /// own.
  void settle(Value value, int rank) {
    Boxes& boxes = boxes_of(value)[rank];
    const Node& node = graph_.node(value);
    const Shape& shape = graph_.type(value).shape;
    if (demands_.owned[value.node]) {
      const Box own = whole_.owned(value, rank);
      std::erase_if(boxes, [&](const Box& box) { return contains(own, box, shape); });
    } else if (family(node.op) != Family::elementwise && node.op != Op::parameter && boxes.size() <= max_boxes_viewed) {
      return;
    }
    boxes = merged(std::move(boxes), shape);
    for (; boxes.size() > max_boxes_computed; boxes.pop_back()) boxes[0] = hull(boxes[0], boxes.back(), shape);
  }

  void visit_control(int id, const Node& node) {
    for (std::size_t i = 0; i < node.regions.size(); ++i) demands_.regions[id].push_back(of_region(id, node, i));
    for (int rank = 0; rank < ranks_; ++rank) {
      for (int i = 0; i < node.operands.size(); ++i) {
        const Value operand = node.operands[i];
        const int parameter = i - node.first_region_operand();
        const Boxes boxes = parameter < 0 ? Boxes{{}} : boxes_passed(whole_, demands_, id, parameter, rank);
        for (const Box& box : boxes) want({operand, box}, rank);
      }
    }
  }

  [[nodiscard]] Demands of_region(int id, const Node& node, std::size_t number) const {
    const SplitGraph region = whole_.region(id, number);
    const bool is_test = node.op == Op::while_loop && number == 0;
    std::vector<ByRank> results(region.graph.results.size(), ByRank(ranks_));
    for (int i = 0; i < results.size(); ++i) {
      for (int rank = 0; rank < ranks_; ++rank) results[i][rank] = {is_test ? Box() : whole_.owned({id, i}, rank)};
    }
    Demands demands = find_demands(region, Mask(node.state_size(), true), std::move(results));
    const bool is_step = !is_test && (node.op == Op::scan || node.op == Op::while_loop);
    return is_step ? with_overlap(region, std::move(demands)) : demands;
  }

  const SplitGraph& whole_;
  const Graph& graph_;
  int ranks_;
  Recomputation recomputation_;
  Demands demands_;
};

}  // namespace

Demands find_demands(const SplitGraph& whole, const Mask& owned_parameters, std::vector<ByRank> results,
                     Recomputation recomputation) {
  return Analysis(whole, owned_parameters, recomputation).run(std::move(results));
}

Boxes boxes_passed(const SplitGraph& whole, const Demands& demands, int node, int parameter, int rank) {
  const Node& control = whole.graph.nodes[node];
  const Shape& shape = whole.graph.type(control.operands[control.first_region_operand() + parameter]).shape;
  const int passed_on = control.op == Op::verdict ? static_cast<int>(control.types.size()) : control.state_size();
  if (parameter < passed_on) return {whole.owned({node, parameter}, rank)};
  if (control.op == Op::verdict) return {passes::whole(shape)};
  Boxes boxes;
  for (std::size_t i = 0; i < control.regions.size(); ++i) {
    const Value inside = control.regions[i]->parameters[parameter];
    for (const Demands* part = &demands.regions.at(node)[i]; part != nullptr; part = part->interior.get())
      boxes = joined(std::move(boxes), (*part)[inside][rank]);
  }
  return merged(std::move(boxes), shape);
}

}  // namespace wholestep::passes
