#include "passes/shard/shard.h"

#include <algorithm>
#include <map>
#include <utility>

#include "ir/check.h"
#include "passes/checkpointing/checkpointing.h"
#include "passes/shard/demands.h"
#include "passes/shard/overlap.h"
#include "passes/shard/patchwork.h"
#include "passes/shard/recipes.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// Writes one rank's part of one graph. It has a parameter for each box of each parameter of the whole, and a result
/// for each box that is wanted of each result.
class Emitter {
 public:
  /// `exchanges` counts those of the whole program.
  Emitter(const SplitGraph& whole, const Demands& demands, int& exchanges)
      : whole_(whole), graph_(whole.graph), demands_(demands), rank_(whole.shard.rank), exchanges_(exchanges) {}

  Graph run(const std::vector<Boxes>& parameters) && {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const Value whole = graph_.parameters[i];
      for (const Box& box : parameters[i]) {
        parameters_.push_back(builder_.parameter({graph_.type(whole).dtype, shape_of(box)}));
        pieces_[whole].push_back({box, parameters_.back()});
      }
    }
    if (demands_.interior) meanwhile_ = make_region(Emitter(whole_, *demands_.interior, exchanges_).run(parameters));
    for (const std::vector<int>& level : levels()) {
      for (const int id : level) emit(id, graph_.nodes[id]);
      exchange(level);
    }
    Values results;
    for (std::size_t i = 0; i < graph_.results.size(); ++i) {
      for (const Box& box : demands_.results[i][rank_]) results.push_back(fetch({graph_.results[i], box}));
    }
    Graph part = std::move(builder_).finish(joined(results, interiors_));
    return demands_.interior ? with_results_joined(std::move(part)) : part;
  }

 private:
  /// A box of a value of the whole, as a value of the part.
  struct Piece {
    Box box;
    Value value;
  };

  [[nodiscard]] bool travels(Value value) const {
    return demands_.owned[value.node] && !std::ranges::all_of(demands_[value], &Boxes::empty);
  }

  /// The nodes, by how many exchanges must come before them. Each exchange then carries all that it can, and every rank
  /// has them in the same order.
  [[nodiscard]] std::vector<std::vector<int>> levels() const {
    std::vector<std::vector<int>> levels(1);
    std::vector<std::size_t> level_of(graph_.nodes.size());
    for (int id = 0; id < graph_.size(); ++id) {
      for (const Value operand : graph_.nodes[id].operands)
        level_of[id] = std::max(level_of[id], level_of[operand.node] + (travels(operand) ? 1 : 0));
      if (level_of[id] == levels.size()) levels.emplace_back();
      levels[level_of[id]].push_back(id);
    }
    return levels;
  }

  Value fetch(const Need& need) {
    const Type& type = graph_.type(need.value);
    const std::vector<Piece>& pieces = pieces_[need.value];
    auto piece = std::ranges::find(pieces, need.box, &Piece::box);
    if (piece == pieces.end() && volume(need.box) == 0) return builder_.zeros({type.dtype, shape_of(need.box)});
    if (piece == pieces.end())
      piece = std::ranges::find_if(pieces, [&](const Piece& each) { return contains(each.box, need.box, type.shape); });
    check(piece != pieces.end(), "a rank lacks part of a value");
    return narrowed(builder_, piece->value, piece->box, need.box, type.shape);
  }

  void emit(int id, const Node& node) {
    builder_.origin = node.origin;
    if (node.op == Op::parameter) return;
    if (family(node.op) == Family::control) return keep_owned(id, emit_control(id, node));
    const auto compute = [&](const Box& box) {
      const Recipe recipe = recipe_for(graph_, whole_.splits, node, box);
      return recipe.build(builder_, mapped(recipe.needs, [&](const Need& need) { return fetch(need); }));
    };
    if (demands_.owned[id]) return keep_owned(id, compute(whole_.owned({id}, rank_)));
    for (const Box& box : demands_[{id}][rank_]) pieces_[{id}].push_back({box, compute(box)[0]});
  }

  void keep_owned(int id, const Values& parts) {
    for (int i = 0; i < parts.size(); ++i) pieces_[{id, i}].push_back({whole_.owned({id, i}, rank_), parts[i]});
  }

  Values emit_control(int id, const Node& node) {
    Node part{.op = node.op, .attributes = node.attributes, .origin = node.origin};
    std::vector<Boxes> passed;
    for (int i = 0; i < node.operands.size(); ++i) {
      const int parameter = i - node.first_region_operand();
      if (parameter >= 0) passed.push_back(boxes_passed(whole_, demands_, id, parameter, rank_));
      for (const Box& box : parameter < 0 ? Boxes{{}} : passed.back())
        part.operands.push_back(fetch({node.operands[i], box}));
    }
    for (std::size_t i = 0; i < node.regions.size(); ++i) {
      const SplitGraph region = whole_.region(id, i);
      part.regions.push_back(make_region(Emitter(region, demands_.regions.at(id)[i], exchanges_).run(passed)));
    }
    if (node.op == Op::reverse_scan) part.attributes = Roles{node.get<Roles>().roles, checkpointed_variables(node)};
    return builder_.insert(std::move(part));
  }

  /// Calls `visit` with each box that a rank is sent part of, among the values of some nodes.
  void for_each_patchwork(const std::vector<int>& nodes, int reader, const auto& visit) const {
    for (const int id : nodes) {
      for (Value value{id}; demands_.owned[id] && value.result < graph_.nodes[id].types.size(); ++value.result) {
        for (const Box& box : demands_[value][reader]) visit(Need{value, box}, Patchwork(whole_, value, box, reader));
      }
    }
  }

  void exchange(const std::vector<int>& nodes) {
    Node node{.op = Op::exchange};
    Messages messages{exchanges_++};
    for (int reader = 0; reader < whole_.shard.partition.size(); ++reader) {
      for_each_patchwork(nodes, reader, [&](const Need& need, const Patchwork& patchwork) {
        for (const auto& [box, owner] : patchwork.cells()) {
          if (owner == rank_ && reader != rank_) {
            node.operands.push_back(fetch({need.value, box}));
            messages.destinations.push_back(reader);
          } else if (owner != rank_ && reader == rank_) {
            messages.sources.push_back(owner);
            messages.received.push_back({graph_.type(need.value).dtype, shape_of(box)});
          }
        }
      });
    }
    if (node.operands.empty() && messages.sources.empty() && !meanwhile_) return;
    if (meanwhile_) {
      node.operands = joined(node.operands, parameters_);
      node.regions = {std::exchange(meanwhile_, nullptr)};
    }
    node.attributes = std::move(messages);
    const Values results = builder_.insert(std::move(node));
    auto next = results.begin();
    for_each_patchwork(nodes, rank_, [&](const Need& need, const Patchwork& patchwork) {
      const Values cells = mapped(patchwork.cells(), [&](const Patchwork::Cell& cell) {
        return cell.owner == rank_ ? fetch({need.value, cell.box}) : *next++;
      });
      pieces_[need.value].push_back({need.box, patchwork.join(builder_, cells)});
    });
    interiors_.insert(interiors_.end(), next, results.end());
  }

  // The rims are isolated, so that they are done with the old state before the new one is written over it.
  [[nodiscard]] Graph with_results_joined(Graph part) const {
    const std::vector<Type> parameters = part.types(part.parameters);
    return build(parameters, [&](Builder& builder, const Values& inputs) {
      Values rims = builder.insert({.op = Op::isolated, .operands = inputs, .regions = {make_region(std::move(part))}});
      auto interior = rims.end() - std::ssize(interiors_);
      auto next = rims.begin();
      Values results;
      for (std::size_t i = 0; i < graph_.results.size(); ++i) {
        const Boxes& inside = demands_.interior->results[i][rank_];
        const Boxes& around = demands_.results[i][rank_];
        const Values own(next, next + std::ssize(around));
        results.push_back(inside.empty() ? own[0] : with_rims(builder, *interior++, inside[0], own, around));
        next += std::ssize(around);
      }
      return results;
    });
  }

  const SplitGraph& whole_;
  const Graph& graph_;
  const Demands& demands_;
  int rank_;
  int& exchanges_;
  Builder builder_;
  Values parameters_;
  std::map<Value, std::vector<Piece>> pieces_;
  /// What computes the interiors of the results during the first exchange, and then those interiors.
  Region meanwhile_;
  Values interiors_;
};

}  // namespace

Graph shard(const Graph& graph, const Interface& interface, const Shard& part, const Machine& machine) {
  const Partition& partition = part.partition;
  const auto box_of = [&](Value value, const Type& declared, bool scattered, int rank) {
    const Shape& shape = graph.type(value).shape;
    return Boxes{scattered ? partition.owned(shape, partition.natural_split(declared.shape), rank) : whole(shape)};
  };
  Mask scattered = part.scattered_arguments;
  scattered.resize(graph.parameters.size());
  std::vector<Distribution> distributions;
  std::vector<Boxes> parameters;
  for (std::size_t i = 0; i < scattered.size(); ++i) {
    distributions.push_back({partition.natural_split(interface.arguments[i].shape), scattered[i]});
    parameters.push_back(box_of(graph.parameters[i], interface.arguments[i], scattered[i], part.rank));
  }
  std::vector<ByRank> results(graph.results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (int rank = 0; rank < partition.size(); ++rank)
      results[i].push_back(box_of(graph.results[i], interface.results[i], part.scatters_results, rank));
  }

  const Splits splits = choose_splits(graph, distributions, partition, machine);
  const SplitGraph split_graph{graph, splits, part, machine};
  const Demands demands = find_demands(split_graph, scattered, std::move(results));
  int exchanges = 0;
  return Emitter(split_graph, demands, exchanges).run(parameters);
}

}  // namespace wholestep::passes
