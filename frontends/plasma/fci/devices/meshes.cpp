#include "frontends/plasma/fci/devices/meshes.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace wholestep::plasma::fci {
namespace {

constexpr std::int64_t nodes_round_tokamak = 512;

Spline::Axis outwards_by(std::int64_t nodes) { return Spline::Axis::between(0, 1, nodes); }
Spline::Axis round_by(std::int64_t nodes) { return Spline::Axis::around(Grid::turn, nodes); }

Spline along(const Spline::Axis& axis, const std::function<double(double)>& function) {
  std::vector<double> values;
  for (std::int64_t i = 0; i < axis.nodes; ++i) values.push_back(function(axis.node(i)));
  return {{axis}, values};
}

Spline flux_of(const FluxRange& range) {
  return along(outwards_by(8), [&](double x) { return range.flux(x); });
}

struct StraightSurface {
  Contour contour;
  double q = 0;
};

/// The straight-field-line angle is phi / q along a line.
StraightSurface straight_surface(const Tokamak& tokamak, double flux) {
  const Spline::Axis rays = round_by(2 * nodes_round_tokamak);
  const Place axis = tokamak.axis();
  const Spline distance =
      along(rays, [&, on = tokamak.surface(flux)](double angle) { return std::abs(on(angle) - axis); });
  const auto place = [=](double angle) { return axis + std::polar(distance.at({angle}), -angle); };
  const Spline pitch = along(rays, [&](double angle) { return tokamak.pitch(place(angle)); });
  const auto phi_over = [=](double from, double width) {
    return width / 6 * (pitch.at({from}) + 4 * pitch.at({from + width / 2}) + pitch.at({from + width}));
  };
  std::vector<double> phi{0};
  for (std::int64_t j = 0; j < rays.nodes; ++j) phi.push_back(phi.back() + phi_over(rays.node(j), rays.spacing));
  const double q = phi.back() / Grid::turn;
  const auto contour = [=](double y) {
    const std::int64_t j = std::ranges::upper_bound(phi, q * y) - phi.begin() - 1;
    double width = 0;
    for (int iteration = 0; iteration < 4; ++iteration) {
      width += (q * y - phi[j] - phi_over(rays.node(j), width)) / pitch.at({rays.node(j) + width});
    }
    return place(rays.node(j) + width);
  };
  return {contour, q};
}

double elongation_of(const Tokamak& tokamak) {
  const auto width = [&](Place way) { return std::abs(tokamak.on_surface(1, way) - tokamak.on_surface(1, -way)); };
  return width({0, 1}) / width(1);
}

/// The reciprocal of the distance to a straight side is a sine. That is what is averaged, with weights which leave a
/// sine as it is, so sides stay where they are and only corners are cut.
Spline smoothed_wall(const Tokamak& tokamak, const Contour& direction, double smoothing) {
  const Spline::Axis rays = round_by(4 * nodes_round_tokamak);
  std::vector<double> nearness;
  for (const Place& way : sampled(direction, rays.nodes)) {
    nearness.push_back(1 / first_crossing(tokamak.wall(), tokamak.axis(), way));
  }
  return along(round_by(nodes_round_tokamak), [&](double y) {
    double total = 0;
    double weights = 0;
    for (std::int64_t j = 0; j < rays.nodes; ++j) {
      const double alignment = std::cos(rays.node(j) - y);
      const double weight = std::exp((alignment - 1) / (smoothing * smoothing));
      total += weight * nearness[j];
      weights += weight * alignment;
    }
    return weights / total;
  });
}

void expect_room_for_mesh(const Tokamak& tokamak, const Contour& inner, const Contour& outer) {
  const Rectangle& grid = tokamak.grid();
  const Places surface = sampled(inner, nodes_round_tokamak);
  const Places wall = sampled(outer, nodes_round_tokamak);
  for (std::size_t j = 0; j < wall.size(); ++j) {
    const std::string place = fmt::format("({:.4g}, {:.4g})", wall[j].real(), wall[j].imag());
    if (!grid.contains(wall[j], 0.05 * std::abs(grid.spacing()))) {
      throw InputError(fmt::format(
          "the mesh would lie outside the file's domain: the wall reaches {}, but psi covers R from {:g} to {:g} and Z "
          "from {:g} to {:g}. A mesh between two fluxes needs no wall",
          place, grid.lower.real(), grid.upper.real(), grid.lower.imag(), grid.upper.imag()));
    }
    if (std::abs(wall[j] - tokamak.axis()) <= std::abs(surface[j] - tokamak.axis())) {
      throw InputError(
          fmt::format("the wall cuts the inner surface at {}; start further in, or smooth it less", place));
    }
  }
  if (tokamak.x_points().empty() || encloses(wall, tokamak.x_points().front())) return;
  throw InputError("the smoothed wall leaves out the X-point; smooth it less");
}

/// Nearer the separatrix, surfaces have a corner. It stays clear of a wall that limits the plasma.
double last_aligned_flux(const Tokamak& tokamak, double inner_flux, const Contour& wall) {
  double touching = 1;
  for (const Place& at : sampled(wall, nodes_round_tokamak)) {
    if (tokamak.is_in_core(at)) touching = std::min(touching, tokamak.flux(at));
  }
  return std::max(touching - 0.05, (inner_flux + touching) / 2);
}

/// How far x is beyond a bend, with the corner rounded so that the metric is smooth. It starts from zero.
double beyond(double bend, double x) {
  constexpr double width = 0.12;
  const auto ramp = [&](double at) { return width * std::log1p(std::exp((at - bend) / width)); };
  return ramp(x) - ramp(0);
}

Spline::Axes axes_in_stellarator(std::int64_t radii, int periods, std::int64_t planes) {
  constexpr std::int64_t nodes_round = 128;
  return {outwards_by(radii), round_by(nodes_round), Spline::Axis::around(Grid::turn / std::max(periods, 1), planes)};
}

/// Few radii are enough for coils, whose field is smooth and dear.
constexpr std::int64_t radii_in_vacuum = 13;

MeshTable with_field_of(const VacuumField& vacuum, MeshTable table) {
  std::vector<std::array<double, 3>> at_nodes;
  table.field.push_back(table.tabulate([&](const Spline::Point& point) {
    const Place at = table.place(point);
    const Cylindrical b = vacuum.field(at, point[2]);
    if (!std::isfinite(b.strength())) {
      throw InputError(
          fmt::format("the mesh would lie outside the file's domain, at R = {:.4g}, Z = {:.4g}", at.real(), at.imag()));
    }
    return at_nodes.emplace_back(table.flux_density(point, b))[0];
  }));
  for (const int component : {1, 2}) {
    std::vector<double> values;
    for (const auto& all : at_nodes) values.push_back(all[component]);
    table.field.emplace_back(table.radius.axes(), values);
  }
  return table;
}

/// The rms sine of the angle at which the field crosses the surfaces of constant x.
double misalignment(const MeshTable& table, const VacuumField& vacuum) {
  double total = 0;
  double count = 0;
  const auto add = [&](const Spline::Point& point) {
    const Place at = table.place(point);
    const double area = at.real() * std::abs(table.place(point, {0, 1, 0}));
    const double sine = table.field[2].at(point) / (area * vacuum.field(at, point[2]).strength());
    total += sine * sine;
    ++count;
  };
  const auto& [x, y, z] = table.radius.axes();
  for (std::int64_t node = 0; node < y.nodes * z.nodes; node += 7)
    add({1, y.node(node % y.nodes), z.node(node / y.nodes)});
  return std::sqrt(total / count);
}

}  // namespace

MeshTable aligned_mesh(const Tokamak& tokamak, const FluxRange& range) {
  const Spline::Axis radii = outwards_by(65);
  MeshTable table{.axis_field = tokamak.field(tokamak.axis()).strength(), .flux = flux_of(range)};
  std::vector<double> toroidal;
  table.place_nodes({radii, round_by(nodes_round_tokamak)}, [&](double x, double) {
    const auto [contour, q] = straight_surface(tokamak, range.flux(x));
    toroidal.push_back(std::copysign(q * tokamak.flux_span() * range.slope(x), tokamak.f(1)));
    return contour;
  });
  table.field = {{{radii}, toroidal}, along(radii, [&](double x) { return -tokamak.flux_span() * range.slope(x); })};
  return table;
}

MeshTable aligned_mesh(const VmecSurfaces& surfaces, const FluxRange& range) {
  const Spline::Axis radii = outwards_by(33);
  MeshTable table{.periods = surfaces.periods(), .axis_field = surfaces.axis_field(), .flux = flux_of(range)};
  table.place_nodes(axes_in_stellarator(radii.nodes, table.periods, surfaces.planes()),
                    [&](double x, double z) { return surfaces.contour(range.flux(x), z); });
  const auto toroidal = [&](double x) { return surfaces.flux_slope(range.flux(x)) * range.slope(x) / Grid::turn; };
  table.field = {along(radii, toroidal),
                 along(radii, [&](double x) { return -surfaces.iota(range.flux(x)) * toroidal(x); })};
  return table;
}

MeshTable mesh_to_wall(const Tokamak& tokamak, double inner_flux, double smoothing) {
  if (tokamak.wall().empty()) {
    throw InputError("the file has no limiter to be the wall; a mesh between two fluxes needs none");
  }
  const Contour direction = [stretch = elongation_of(tokamak)](double y) {
    return Place(std::cos(y), -stretch * std::sin(y));
  };
  const Spline reach = smoothed_wall(tokamak, direction, smoothing);
  const auto on_ray = [&](double distance, double y) { return tokamak.axis() + distance * direction(y); };
  const auto to_surface = [&](double flux, double y) {
    return std::abs((tokamak.on_surface(flux, direction(y)) - tokamak.axis()) / direction(y));
  };
  const Contour wall = [&](double y) { return on_ray(reach.at({y}), y); };
  expect_room_for_mesh(tokamak, [&](double y) { return on_ray(to_surface(inner_flux, y), y); }, wall);

  const FluxRange aligned{inner_flux, last_aligned_flux(tokamak, inner_flux, wall)};
  const double share =
      (to_surface(aligned.outer, 0) - to_surface(inner_flux, 0)) / (reach.at({0}) - to_surface(inner_flux, 0));
  const Spline::Axis rays = reach.axes()[0];
  const Spline::Axis surfaces = Spline::Axis::between(0, share, 17);
  std::vector<double> distances;
  for (std::int64_t node = 0; node < surfaces.nodes * rays.nodes; ++node)
    distances.push_back(
        to_surface(aligned.flux(surfaces.node(node / rays.nodes) / share), rays.node(node % rays.nodes)));
  const Spline inside({surfaces, rays}, distances);
  const auto contour_at = [&](double x, double /*z*/) -> Contour {
    return [&, x](double y) {
      const auto surface = [&](double at) { return inside.at({at - beyond(share, at), y}); };
      return on_ray(surface(x) + (reach.at({y}) - surface(1)) * beyond(share, x) / beyond(share, 1), y);
    };
  };

  MeshTable table{.axis_field = tokamak.field(tokamak.axis()).strength(), .has_stream_function = true};
  table.place_nodes({outwards_by(65), reach.axes()[0]}, contour_at);
  table.flux = table.tabulate([&](const Spline::Point& point) { return tokamak.flux(table.place(point)); });
  table.field = {table.tabulate([&](const Spline::Point& point) {
                   return table.flux_density(point, tokamak.field(table.place(point)))[0];
                 }),
                 table.tabulate([&](const Spline::Point& point) {
                   return tokamak.flux_span() * tokamak.flux(table.place(point));
                 })};
  return table;
}

MeshTable vacuum_mesh(const VacuumField& vacuum, const VmecSurfaces& surfaces, const FluxRange& range) {
  const int periods = std::gcd(vacuum.periods, surfaces.periods());
  MeshTable table{
      .periods = periods, .axis_field = vacuum.field(surfaces.contour(0, 0)(0), 0).strength(), .flux = flux_of(range)};
  const std::int64_t planes =
      std::max(vacuum.planes() * vacuum.periods, surfaces.planes() * surfaces.periods()) / periods;
  table.place_nodes(axes_in_stellarator(radii_in_vacuum, periods, planes),
                    [&](double x, double z) { return surfaces.contour(range.flux(x), z); });
  table = with_field_of(vacuum, table);
  if (const double sine = misalignment(table, vacuum); sine > 0.1) {
    throw InputError(
        fmt::format("`surfaces` are not those of these coils, whose field crosses them with an rms B.n / B of {:.2f}; "
                    "they may be of another device or size, and without that key the mesh is fitted to the coils",
                    sine));
  }
  return table;
}

MeshTable vacuum_mesh(const VacuumField& vacuum, const FittedSurfaces& surfaces, const FluxRange& range) {
  MeshTable table{.periods = vacuum.periods,
                  .axis_field = vacuum.field(surfaces.axis.front(), 0).strength(),
                  .flux = flux_of(range)};
  const Spline::Axes axes = axes_in_stellarator(radii_in_vacuum, vacuum.periods, vacuum.planes());
  const auto between = surfaces.interpolation();
  table.place_nodes(axes,
                    [&](double x, double z) { return between(range.flux(x), std::llround(z / axes[2].spacing)); });
  return with_field_of(vacuum, table);
}

}  // namespace wholestep::plasma::fci
