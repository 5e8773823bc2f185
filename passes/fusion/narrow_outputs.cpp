#include "passes/fusion/clusters.h"

#include <cmath>
#include <map>
#include <set>

#include "passes/analysis/min_cut.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// With fewer results there is little to gain.
constexpr std::size_t least_roots = 4;
/// Beside 1 for each operation that is moved, so that none moves for nothing.
constexpr double cost_to_store = 1000;
constexpr int nowhere = -1;
constexpr int several = -2;

class Narrower {
 public:
  Narrower(const Graph& graph, std::vector<Cluster>& clusters)
      : graph_(graph),
        clusters_(clusters),
        is_root_(graph.nodes.size()),
        is_result_(graph.nodes.size()),
        homes_(graph.nodes.size(), nowhere),
        users_(graph.nodes.size()) {
    for (int cluster = 0; cluster < clusters.size(); ++cluster) {
      for (const std::vector<int>& stage : clusters[cluster].stages) {
        for (const int id : stage) is_root_[id] = true, homes_[id] = cluster;
      }
    }
    for (const Value result : graph.results) is_result_[result.node] = true;
    for (int id = graph.size(); id-- > 0;) {
      for (const Value operand : homes_[id] == nowhere ? Values() : graph.nodes[id].operands) {
        users_[operand.node].push_back(id);
        int& home = homes_[operand.node];
        if (!is_root_[operand.node]) home = home == nowhere || home == homes_[id] ? homes_[id] : several;
      }
    }
  }

  void run() {
    for (int cluster = 0; cluster < clusters_.size(); ++cluster) {
      const auto& [kind, shape, axis, stages, control, schedules] = clusters_[cluster];
      if (!control && kind == Group::Kind::map && stages[0].size() >= least_roots) narrow(cluster);
    }
  }

 private:
  /// The roots of a map, and the work of later kernels that needs only the same elements of those, and scalars.
  [[nodiscard]] std::set<int> movable(int cluster) const {
    std::set<int> found;
    const auto is_at_hand = [&](Value x) {
      const Op op = graph_.node(x).op;
      const bool is_earlier =
          op == Op::constant || op == Op::parameter || (is_root_[x.node] && homes_[x.node] < cluster);
      return found.contains(x.node) || (graph_.type(x).size() == 1 && is_earlier);
    };
    const std::vector<int>& roots = clusters_[cluster].stages[0];
    for (std::set<int> pending(roots.begin(), roots.end()); !pending.empty();) {
      const int id = pending.extract(pending.begin()).value();
      const Node& node = graph_.nodes[id];
      const bool follows = !is_root_[id] && family(node.op) == Family::elementwise &&
                           node.type().shape == clusters_[cluster].shape &&
                           std::ranges::all_of(node.operands, is_at_hand);
      if (!follows && (!is_root_[id] || homes_[id] != cluster)) continue;
      found.insert(id);
      pending.insert(users_[id].begin(), users_[id].end());
    }
    return found;
  }

  void narrow(int cluster) {
    std::map<int, int> numbers;
    for (const int id : movable(cluster)) numbers.emplace(id, numbers.size());
    const auto computed = [&](int id) { return 2 * numbers.at(id); };
    const auto used_up = [&](int id) { return 2 * numbers.at(id) + 1; };

    MinCut choice(2 * static_cast<int>(numbers.size()));
    for (const auto& [id, number] : numbers) {
      if (is_root_[id]) choice.cost_if_false(computed(id), 2 * cost_to_store * static_cast<double>(numbers.size()));
      if (!is_root_[id]) choice.cost_if_true(computed(id), 1);
      for (const Value x : is_root_[id] ? Values() : graph_.nodes[id].operands) {
        if (numbers.contains(x.node)) choice.cost_if_only(computed(id), computed(x.node), HUGE_VAL);
      }
      choice.cost_if_only(computed(id), used_up(id), cost_to_store);
      if (is_result_[id]) choice.cost_if_true(used_up(id), HUGE_VAL);
      for (const int user : users_[id]) {
        if (homes_[user] == cluster) continue;
        if (numbers.contains(user)) choice.cost_if_only(used_up(id), computed(user), HUGE_VAL);
        if (!numbers.contains(user)) choice.cost_if_true(used_up(id), HUGE_VAL);
      }
    }
    const Mask chosen = std::move(choice).solve();

    std::vector<int>& roots = clusters_[cluster].stages[0];
    roots.clear();
    for (const auto& [id, number] : numbers) {
      if (!chosen[computed(id)]) continue;
      // A root that nothing else wants stays one, since a wavefront may give it a loop of its own.
      const auto is_here = [&](int user) { return homes_[user] == cluster; };
      const bool stays = is_root_[id] && std::ranges::all_of(users_[id], is_here);
      is_root_[id] = stays || !chosen[used_up(id)];
      homes_[id] = cluster;
      if (is_root_[id]) roots.push_back(id);
    }
  }

  const Graph& graph_;
  std::vector<Cluster>& clusters_;
  Mask is_root_;
  Mask is_result_;
  /// The cluster that computes each node.
  std::vector<int> homes_;
  std::vector<std::vector<int>> users_;
};

}  // namespace

void narrow_outputs(const Graph& graph, std::vector<Cluster>& clusters) { Narrower(graph, clusters).run(); }

}  // namespace wholestep::passes
