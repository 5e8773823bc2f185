#include "frontends/workflows/models/sections.h"

#include <fmt/core.h>
#include <wholestep/compile.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "frontends/plasma/fci/calculus.h"

namespace wholestep::workflows {
namespace {

using plasma::fci::Geometry;
using plasma::fci::Grid;
using plasma::fci::Vector;

constexpr std::int64_t most_cuts = 3;
/// A circle of this many straight pieces looks round.
constexpr std::int64_t least_pieces = 96;
constexpr std::int64_t poincare_turns = 300;
/// Connection lengths have finer structure than a run's mesh may have, so they get their own.
constexpr Grid::Cells connection_cells{48, 96, 1};

io::SectionPlot without_sections(const Geometry& geometry) {
  if (geometry.units) return {.x_label = "R (m)", .y_label = "Z (m)"};
  return {.x_label = geometry.toroidal ? "R" : "x", .y_label = geometry.toroidal ? "Z" : "y"};
}

io::Section section_at(const Geometry& geometry, double z) {
  const Grid& grid = geometry.grid;
  const std::int64_t pieces = (least_pieces + grid.cells[1] - 1) / grid.cells[1];
  const Shape nodes{grid.cells[0] + 1, pieces * grid.cells[1] + 1};
  const Tensor x = grid.inner_wall() + grid.spacing[0] * expand_dims(arange(nodes[0], DType::float64), 1);
  const Tensor y = grid.first_face(1) + grid.spacing[1] / pieces * arange(nodes[1], DType::float64);
  const auto [across, up] = geometry.cross_section({x, y, z});
  return {
      geometry.toroidal ? fmt::format("toroidal angle {:.3g}°", 360 * z / Grid::turn) : fmt::format("z = {:.4g}", z),
      broadcast_to(across, nodes).array(), broadcast_to(up, nodes).array()};
}

io::Series surface_at(const Geometry& geometry, double x, double z) {
  const Tensor y = geometry.grid.length(1) / least_pieces * arange(least_pieces + 1, DType::float64);
  const auto [across, up] = geometry.cross_section({x, y, z});
  const auto listed = [&](const Tensor& coordinate) {
    const Array values = broadcast_to(coordinate, y.shape()).array();
    return std::vector(values.values<double>().begin(), values.values<double>().end());
  };
  return {"", listed(across), listed(up)};
}

/// Islands need many lines to be found, and nested surfaces few to be told apart.
std::int64_t line_count(const Geometry& geometry) {
  return geometry.field({geometry.grid.origin[0], 0.0, 0.0}).x ? 48 : 12;
}

std::vector<io::Series> punctures_at(const Geometry& geometry, const plasma::fci::Targets& targets, const Tensor& z) {
  const Grid& grid = geometry.grid;
  const double edge = std::clamp(targets.limiter.value_or(grid.outer_wall()), grid.inner_wall(), grid.outer_wall());
  const std::int64_t count = line_count(geometry);
  const Tensor number = arange(count, DType::float64);
  const Tensor x = grid.inner_wall() + (edge - grid.inner_wall()) / count * (number + 0.5);
  // Along one ray, the lines could miss every island of a chain.
  const Tensor y = std::numbers::phi * grid.length(1) * number;
  const auto [across, up] = compile([&] {
    const auto [position, inside] = plasma::fci::poincare(geometry, {x, y, z}, poincare_turns);
    return tree_map([&](const Tensor& at) { return transpose(where(inside, at, std::nan(""))); }, position);
  })();
  const auto of_line = [](const Tensor& all, std::int64_t line) {
    const auto row = all.array().values<double>().subspan(line * poincare_turns, poincare_turns);
    return std::vector(row.begin(), row.end());
  };
  std::vector<io::Series> lines;
  for (std::int64_t line = 0; line < count; ++line) lines.push_back({"", of_line(across, line), of_line(up, line)});
  return lines;
}

/// The same geometry, on one plane of `connection_cells`.
Geometry finely_cut(Geometry geometry, double z) {
  const Grid grid = geometry.grid;
  geometry.grid.cells = connection_cells;
  for (int axis = 0; axis < 3; ++axis) {
    geometry.grid.spacing[axis] = grid.length(axis) / connection_cells[axis];
    geometry.grid.origin[axis] = axis < 2 ? grid.first_face(axis) + geometry.grid.spacing[axis] / 2 : z;
  }
  return geometry;
}

/// In turns, from end to end. A line that meets the limiter has its other end there one turn later.
Array connection_turns(const Geometry& plane, const plasma::fci::Targets& targets) {
  const auto turns_to_wall = [&]() -> Tensor {
    if (!targets.wall) return 2.0 * targets.max_turns;
    const auto [forward, backward] = plasma::fci::connection_lengths(plane, targets.max_turns);
    return forward.turns + backward.turns;
  };
  const auto trace = [&] {
    const Tensor to_wall = broadcast_to(turns_to_wall(), plane.grid.shape());
    const Tensor turns =
        targets.limiter ? where(plane.grid.centres()[0] > *targets.limiter, minimum(to_wall, 1), to_wall) : to_wall;
    return reshape(turns, {connection_cells[0], connection_cells[1]});
  };
  return compile(trace)().array();
}

}  // namespace

Geometry in_si_units(Geometry geometry) {
  if (!geometry.units) return geometry;
  const auto [length, field] = *std::exchange(geometry.units, plasma::fci::MeshUnits());
  geometry.embedding = [embedding = geometry.embedding, metres = Tensor(length)](const Vector& point) {
    return plasma::fci::scaled(embedding(point), metres);
  };
  geometry.field = [own = geometry.field, webers = Tensor(field * length * length)](const Vector& point) {
    const auto [x, y, z] = own(point);
    return plasma::fci::FluxDensity{x ? std::optional(webers * *x) : x, webers * y, webers * z};
  };
  return geometry;
}

Cuts cuts_through(const Geometry& geometry, int field_periods, const plasma::fci::Targets& targets) {
  const Grid& grid = geometry.grid;
  // An ellipse looks the same again after half a field period.
  const double distinct_planes = geometry.toroidal ? 0.5 * grid.cells[2] / field_periods : grid.cells[2];
  const std::int64_t stride = std::max<std::int64_t>(std::llround(distinct_planes / most_cuts), 1);
  Cuts cuts{.plot = without_sections(geometry)};
  for (std::int64_t plane = 0; plane < std::min(most_cuts * stride, grid.cells[2]); plane += stride) {
    cuts.planes.push_back(plane);
    const double z = grid.origin[2] + plane * grid.spacing[2];
    cuts.plot.sections.push_back(section_at(geometry, z));
    if (targets.limiter > grid.inner_wall())
      cuts.plot.sections.back().outlines = {surface_at(geometry, *targets.limiter, z)};
  }
  return cuts;
}

std::vector<io::FixedField> real_space(const Geometry& geometry) {
  const Grid& grid = geometry.grid;
  const auto on_cells = [&](const Tensor& values, std::int64_t rows) {
    const Shape whole{rows, grid.cells[1], geometry.axisymmetric ? 1 : grid.cells[2]};
    Shape kept = whole;
    std::erase(kept, 1);
    return reshape(broadcast_to(values, whole), kept);
  };
  const std::vector<Tensor> values = compile([&] {
    const Vector centres = geometry.centres();
    const plasma::fci::Metric metric = metric_at(geometry, centres);
    const auto [across, up] = geometry.cross_section(centres);
    std::vector<Tensor> all;
    for (const Tensor& each : {across, up, metric.jacobian, metric.strength})
      all.push_back(on_cells(each, grid.cells[0]));
    for (const Tensor& each : geometry.cross_section({grid.outer_wall(), centres[1], centres[2]}))
      all.push_back(on_cells(each, 1));
    if (geometry.normalised_flux) all.push_back(on_cells(geometry.normalised_flux(centres), grid.cells[0]));
    return all;
  })();
  std::vector<io::FixedField> fields{
      {"R", geometry.toroidal ? "major radius" : "first Cartesian coordinate", {"x", "y"}},
      {"Z", geometry.toroidal ? "height" : "second Cartesian coordinate", {"x", "y"}},
      {"J", "Jacobian", {"x", "y"}},
      {"B", "strength of the field", {"x", "y"}},
      {"wall_R", "R of the outer wall", {"y"}},
      {"wall_Z", "Z of the outer wall", {"y"}}};
  if (geometry.normalised_flux) fields.push_back({"psi_n", "normalised flux", {"x", "y"}});
  constexpr std::array units{"m", "m", "m3", "T", "m", "m", "1"};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (geometry.units) fields[i].units = units.at(i);
    if (!geometry.axisymmetric) fields[i].axes.emplace_back("z");
    fields[i].values = values[i].array();
  }
  return fields;
}

io::SectionPlot poincare_plot(const Geometry& geometry, int field_periods, const plasma::fci::Targets& targets) {
  const double longest = 2.0 * targets.max_turns;
  const char* unit = geometry.grid.length(2) < 0.75 * Grid::turn ? "wedges" : "turns";
  io::SectionField lengths{.label = fmt::format("connection length in {}, up to {:g}", unit, longest),
                           .colour_range = io::Interval{0, longest}};
  io::SectionPlot plot = without_sections(geometry);
  plot.title = fmt::format("Poincaré plot of {} field lines over {} {}", line_count(geometry), poincare_turns, unit);
  for (const double z : {0.0, geometry.grid.length(2) / (4 * field_periods)}) {
    const Geometry plane = finely_cut(geometry, z);
    plot.sections.push_back(section_at(plane, z));
    plot.sections.back().points = punctures_at(geometry, targets, z);
    lengths.values.push_back(connection_turns(plane, targets));
    if (geometry.axisymmetric && targets.wall) break;
  }
  const auto has_open_line = [&](const Array& turns) { return std::ranges::min(turns.values<double>()) < longest; };
  if (std::ranges::any_of(lengths.values, has_open_line)) plot.fields = {lengths};
  return plot;
}

}  // namespace wholestep::workflows
