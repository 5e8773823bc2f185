#include "frontends/plasma/fci/field_lines.h"

#include <fmt/format.h>
#include <wholestep/cached.h>

#include "frontends/plasma/fci/rules.h"

namespace wholestep::plasma::fci {
namespace {

constexpr int steps_per_turn = 64;

/// dz and -dz along a new first axis, so that one computation follows lines both ways.
Tensor in_both_directions(double dz) { return reshape(dz * (1 - 2 * arange(2, DType::float64)), {2, 1, 1, 1}); }

template <class Tree>
BothWays<Tree> by_direction(const Tree& both) {
  const auto part = [&](int way) {
    const auto select = [&](const Tensor& x) {
      return reshape(slice(x, 0, way, way + 1), Shape(x.shape().begin() + 1, x.shape().end()));
    };
    return tree_map(select, both);
  };
  return {part(0), part(1)};
}

Tensor in_first_period(const Grid& grid, int axis, const Tensor& coordinate) {
  return grid.first_face(axis) + (coordinate - grid.first_face(axis)) % grid.length(axis);
}

void expect_positive_count(std::int64_t count, std::string_view what) {
  if (count < 1) throw InputError(fmt::format("field lines need at least 1 {}, but were given {}", what, count));
}

Trace to_next_planes(const Geometry& geometry, Scheme scheme, int substeps) {
  const KeptMaps* kept = geometry.kept_maps.get();
  if (kept && kept->traces && kept->grid == geometry.grid && kept->scheme == scheme && substeps == usual_substeps) {
    const Shape shape(kept->traces->shape().begin() + 1, kept->traces->shape().end());
    const auto part = [&](int i) { return reshape(slice(*kept->traces, 0, i, i + 1), shape); };
    return {{{part(0), part(1), part(2)}, part(3)}, part(4) != 0};
  }
  const Tensor dz = in_both_directions(geometry.grid.spacing[2] / substeps);
  return rules_of(scheme).trace(geometry, start_lines(geometry.centres(), dz), dz, substeps);
}

}  // namespace

void keep_field_line_maps(const Geometry& geometry, Scheme scheme) {
  const auto trace = [&] {
    const auto [line, stopped] = to_next_planes(geometry, scheme, usual_substeps);
    return stack({line.point[0], line.point[1], line.point[2], line.length, astype(stopped, DType::float64)});
  };
  const auto make = [&] {
    validate(geometry);
    const Tensor traces = compile(trace)();
    return std::vector(traces.array().values<double>().begin(), traces.array().values<double>().end());
  };
  KeptMaps& kept = *geometry.kept_maps;
  const Grid& grid = geometry.grid;
  const std::string key =
      fmt::format("maps of {} on {} from {} by {}, scheme {}", kept.key, fmt::join(grid.cells, " "),
                  fmt::join(grid.origin, " "), fmt::join(grid.spacing, " "), static_cast<int>(scheme));
  const Shape shape{5, 2, grid.cells[0], grid.cells[1], geometry.axisymmetric ? 1 : grid.cells[2]};
  kept = {kept.key, grid, scheme, Array(shape, cached(key, make))};
}

BothWays<FieldLineMap> field_line_maps(const Geometry& geometry, Scheme scheme, int substeps) {
  const Label label("field-line maps");
  expect_positive_count(substeps, "substep");
  const Grid& grid = geometry.grid;
  const Vector start = geometry.centres();
  const auto [line, stopped] = to_next_planes(geometry, scheme, substeps);
  const auto& [x, y, z] = line.point;
  // With axisymmetry, the lines of one plane stand for those of all.
  const Tensor z_of_each_plane = grid.centres()[2] + (z - start[2]);
  return by_direction(FieldLineMap{
      {x, in_first_period(grid, 1, y), in_first_period(grid, 2, z_of_each_plane)}, abs(line.length), stopped});
}

BothWays<Connection> connection_lengths(const Geometry& geometry, int max_turns) {
  const Label label("connection lengths");
  expect_positive_count(max_turns, "turn");
  const Grid& grid = geometry.grid;
  const Tensor dz = in_both_directions(grid.length(2) / steps_per_turn);
  const auto [start, none] = start_lines(geometry.centres(), dz);
  using Progress = std::pair<Line, Connection>;
  const auto step = [&](const Progress& now) {
    Line next = follow(geometry, now.first, dz);
    next.point[0] = maximum(next.point[0], grid.inner_wall());
    const Tensor open = now.second.open | (next.point[0] >= grid.outer_wall());
    const Tensor& turns = now.second.turns;
    return Progress{choose(open, now.first, next), {where(open, turns, turns + 1.0 / steps_per_turn), open}};
  };
  const Progress first{start, {zeros(none.shape()), none}};
  return by_direction(scan(std::int64_t{max_turns} * steps_per_turn, first, step).second);
}

BothWays<Tensor> end_masks(const Geometry& geometry, const Targets& targets, Scheme scheme) {
  BothWays<Tensor> masks{zeros({1, 1, 1}, DType::boolean), zeros({1, 1, 1}, DType::boolean)};
  if (targets.wall && has_radial_field(geometry)) masks = rules_of(scheme).wall_masks(geometry, targets.max_turns);
  if (targets.limiter) {
    const std::int64_t planes = geometry.grid.cells[2];
    const Tensor plane = reshape(arange(planes), {1, 1, planes});
    const Tensor shadowed = geometry.centres()[0] > *targets.limiter;
    masks = {masks[0] | (shadowed & (plane == planes - 1)), masks[1] | (shadowed & (plane == 0))};
  }
  return masks;
}

Punctures poincare(const Geometry& geometry, const Vector& start, std::int64_t turns) {
  const Label label("Poincare section");
  expect_positive_count(turns, "turn");
  const Tensor dz = geometry.grid.length(2) / steps_per_turn;
  const auto circuit = [&](const Trace& now) {
    const Trace next = follow_inside(geometry, now, dz, steps_per_turn);
    const Vector in_first_plane{next.line.point[0], next.line.point[1], start[2]};
    return std::pair{next, Punctures{geometry.cross_section(in_first_plane), !next.stopped}};
  };
  return scan(turns, start_lines(start, dz), circuit).second;
}

}  // namespace wholestep::plasma::fci
