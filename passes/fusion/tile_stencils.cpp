#include "passes/fusion/clusters.h"

#include <limits>
#include <set>
#include <utility>

#include "passes/fusion/halos.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// All the rows that one thread keeps. More than this would not stay even in its share of the last cache.
constexpr std::int64_t max_kept_bytes = std::int64_t{4} << 20;
/// One ring that overflows the second cache saves less than the stencil loses by not being taken in columns.
constexpr std::int64_t max_lone_ring_bytes = 1 << 20;
/// A stage is called once for each row, so a row must be at least this fraction of the least array that is tiled.
constexpr std::int64_t rows_in_least_array = 512;
/// Rows are what threads share, and a ring should be a small part of its array.
constexpr std::int64_t least_rows = 16;
/// Each thread repeats the warm-up, which may be at most one row in this many.
constexpr std::int64_t rows_per_warm_up = 4;
/// Stands for the results of the graph as a reader, which comes after every cluster.
constexpr int nobody = std::numeric_limits<int>::max();

/// The stages so far of one wavefront, by their clusters.
struct Front {
  std::int64_t rows = 0;
  std::map<int, RowSchedule> stages;
  bool wraps = false;
  std::int64_t kept_bytes = 0;
};

/// A map of one row may hold the ghosts of both walls, which a wavefront needs at opposite ends of its way.
bool is_slab(const Cluster& cluster) {
  return !cluster.control && cluster.kind == Group::Kind::map && cluster.shape.size() > 1 && cluster.shape[0] == 1;
}

class Tiler {
 public:
  Tiler(const Graph& graph, const std::vector<Cluster>& clusters, const Machine& machine)
      : graph_(graph), machine_(machine), owners_(graph.nodes.size(), nobody) {
    for (const Cluster& cluster : clusters) {
      if (is_slab(cluster)) {
        for (const int id : cluster.stages[0]) clusters_.push_back({.shape = cluster.shape, .stages = {{id}}});
      } else {
        clusters_.push_back(cluster);
      }
      origins_.resize(clusters_.size(), &cluster);
    }
    readers_.resize(clusters_.size());
    sources_.resize(clusters_.size());
    absorbed_.resize(clusters_.size());
    for (int cluster = 0; cluster < clusters_.size(); ++cluster) {
      for (const int id : roots_of(cluster)) owners_[id] = cluster;
    }
    for (int cluster = 0; cluster < clusters_.size(); ++cluster) find_sources(cluster);
    for (const Value result : graph.results) {
      if (owners_[result.node] != nobody)
        readers_[owners_[result.node]].push_back({nobody, result.node, {.bounded = false}});
    }
  }

  std::vector<Cluster> run() && {
    for (int last = static_cast<int>(clusters_.size()); last-- > 0;) {
      if (absorbed_[last] || !is_map(last) || clusters_[last].shape[0] < least_rows || !is_large(last)) continue;
      const Front front = grow_from(last);
      const auto saves_memory = [&](const auto& stage) { return stage.first != last && is_large(stage.first); };
      if (std::ranges::none_of(front.stages, saves_memory)) continue;
      if (front.stages.size() == 2 && front.kept_bytes > max_lone_ring_bytes &&
          roots_of(front.stages.begin()->first).size() == 1)
        continue;
      Cluster joint{.kind = Group::Kind::wavefront, .shape = clusters_[last].shape};
      for (const auto& [cluster, schedule] : front.stages) {
        joint.stages.push_back(roots_of(cluster));
        joint.schedules.push_back(schedule);
        absorbed_[cluster] = cluster != last;
      }
      clusters_[last] = std::move(joint);
    }
    return remaining();
  }

 private:
  struct Reader {
    int cluster = nobody;
    int root = 0;
    Halo halo;
  };

  /// What is left of each slab is one kernel again.
  [[nodiscard]] std::vector<Cluster> remaining() const {
    std::vector<Cluster> left;
    const Cluster* last_origin = nullptr;
    for (int cluster = 0; cluster < clusters_.size(); ++cluster) {
      if (absorbed_[cluster]) continue;
      if (std::exchange(last_origin, origins_[cluster]) == origins_[cluster]) {
        left.back().stages[0].push_back(clusters_[cluster].stages[0][0]);
      } else {
        left.push_back(clusters_[cluster]);
      }
    }
    return left;
  }

  [[nodiscard]] std::vector<int> roots_of(int cluster) const {
    std::vector<int> roots;
    for (const std::vector<int>& stage : clusters_[cluster].stages) roots = joined(std::move(roots), stage);
    return roots;
  }

  [[nodiscard]] bool is_map(int cluster) const {
    const Cluster& candidate = clusters_[cluster];
    return !candidate.control && candidate.kind == Group::Kind::map && candidate.shape.size() > 1 &&
           element_count(candidate.shape) > 0;
  }

  [[nodiscard]] std::int64_t row_bytes(int cluster) const {
    std::int64_t bytes = 0;
    for (const int id : roots_of(cluster)) bytes += graph_.nodes[id].type().bytes() / clusters_[cluster].shape[0];
    return bytes;
  }

  [[nodiscard]] bool is_large(int cluster) const {
    return is_worth_tiling(clusters_[cluster].shape[0], row_bytes(cluster), machine_);
  }

  void find_sources(int cluster) {
    const auto is_stored = [&](int id) { return owners_[id] != nobody && owners_[id] != cluster; };
    const auto read_whole = [&](const Node& node) {
      std::map<int, Halo> halos;
      for (const Value operand : node.operands) {
        if (is_stored(operand.node)) halos[operand.node] = {.bounded = false};
      }
      return halos;
    };
    const std::vector<int> roots = roots_of(cluster);
    for (const auto& [id, halo] :
         clusters_[cluster].control ? read_whole(graph_.nodes[roots[0]]) : infer_halos(graph_, roots, is_stored)) {
      readers_[owners_[id]].push_back({cluster, id, halo});
      sources_[cluster].insert(owners_[id]);
    }
  }

  /// Later clusters are tried first, so that all of a candidate's readers have been.
  [[nodiscard]] Front grow_from(int last) const {
    Front front{clusters_[last].shape[0], {{last, {}}}};
    for (std::set<int> candidates = sources_[last]; !candidates.empty();) {
      const int cluster = candidates.extract(std::prev(candidates.end())).value();
      if (absorbed_[cluster] || !is_map(cluster) || clusters_[cluster].shape.size() != clusters_[last].shape.size())
        continue;
      if (std::optional<Front> larger = with_stage(front, cluster); larger && settle(*larger)) {
        front = *std::move(larger);
        candidates.insert(sources_[cluster].begin(), sources_[cluster].end());
      }
    }
    return front;
  }

  [[nodiscard]] std::optional<Front> with_stage(Front front, int cluster) const {
    std::vector<std::int64_t> newest;
    std::map<int, std::int64_t> oldest;
    std::vector<std::int64_t> earliest;
    const int last = front.stages.rbegin()->first;
    for (Reader reader : readers_[cluster]) {
      // What is wanted after the wavefront is stored by its last stage.
      if (reader.cluster > last && clusters_[cluster].shape == clusters_[last].shape) reader = {last, reader.root};
      if (!reader.halo.bounded || !front.stages.contains(reader.cluster)) return std::nullopt;
      const Halo& halo = reader.halo;
      const RowSchedule& later = front.stages.at(reader.cluster);
      newest.push_back(later.lead + halo.high);
      std::int64_t& of_root = oldest.try_emplace(reader.root, later.lead + halo.low).first->second;
      of_root = std::min(of_root, later.lead + halo.low);
      earliest.push_back(later.lead + halo.low - later.warm_up);
      front.wraps = front.wraps || halo.wraps;
    }
    if (newest.empty()) return std::nullopt;
    const std::int64_t lead = std::ranges::max(newest);
    const auto kept = [&](int root) {
      return oldest.contains(root) ? std::min(lead - oldest.at(root) + 1, clusters_[cluster].shape[0]) : 1;
    };
    front.stages[cluster] = {lead, lead - std::ranges::min(earliest), mapped(roots_of(cluster), kept)};
    return front;
  }

  /// Fits the stages to an axis that wraps, and returns whether the front is within its limits. Row i is kept in place
  /// i modulo the number kept, so there that number must divide the axis.
  bool settle(Front& front) const {
    front.kept_bytes = 0;
    for (auto& [cluster, schedule] : front.stages) {
      if (front.wraps && clusters_[cluster].shape[0] != front.rows) return false;
      if (schedule.warm_up * rows_per_warm_up > front.rows) return false;
      schedule.wraps = front.wraps;
      const std::vector<int> roots = roots_of(cluster);
      for (std::size_t i = 0; i < schedule.kept.size(); ++i) {
        std::int64_t& kept = schedule.kept[i];
        while (front.wraps && front.rows % kept != 0) ++kept;
        if ((kept - 1) * rows_per_warm_up > front.rows) return false;
        front.kept_bytes += kept * graph_.nodes[roots[i]].type().bytes() / clusters_[cluster].shape[0];
      }
    }
    return front.kept_bytes <= max_kept_bytes;
  }

  const Graph& graph_;
  /// With a cluster for each root of a slab, and for each the one that it came from.
  std::vector<Cluster> clusters_;
  std::vector<const Cluster*> origins_;
  const Machine& machine_;
  /// The cluster that computes each node, if any does.
  std::vector<int> owners_;
  std::vector<std::vector<Reader>> readers_;
  std::vector<std::set<int>> sources_;
  Mask absorbed_;
};

}  // namespace

bool is_worth_tiling(std::int64_t rows, std::int64_t row_bytes, const Machine& machine) {
  return row_bytes * std::min(rows, rows_in_least_array) >= machine.least_tiled_bytes;
}

std::vector<Cluster> tile_stencils(const Graph& graph, const std::vector<Cluster>& clusters, const Machine& machine) {
  return Tiler(graph, clusters, machine).run();
}

}  // namespace wholestep::passes
