#include "frontends/plasma/fci/devices/mesh_table.h"

#include <fmt/core.h>
#include <wholestep/ops.h>

namespace wholestep::plasma::fci {

void MeshTable::place_nodes(const Spline::Axes& axes, const std::function<Contour(double x, double z)>& contour_at) {
  const auto& [x, y, z] = axes;
  std::vector<double> radii(x.nodes * y.nodes * z.nodes);
  std::vector<double> heights(radii.size());
  for (std::int64_t curve = 0; curve < x.nodes * z.nodes; ++curve) {
    const auto [i, k] = std::div(curve, z.nodes);
    const Places places = sampled(contour_at(x.node(i), z.node(k)), y.nodes);
    for (std::int64_t j = 0; j < y.nodes; ++j) {
      radii[(i * y.nodes + j) * z.nodes + k] = places[j].real();
      heights[(i * y.nodes + j) * z.nodes + k] = places[j].imag();
    }
  }
  radius = {axes, radii};
  height = {axes, heights};
}

Spline MeshTable::tabulate(const std::function<double(const Spline::Point&)>& function) const {
  const auto& [x, y, z] = radius.axes();
  std::vector<double> values(x.nodes * y.nodes * z.nodes);
  for (std::int64_t node = 0; node < std::ssize(values); ++node) {
    values[node] =
        function({x.node(node / (y.nodes * z.nodes)), y.node(node / z.nodes % y.nodes), z.node(node % z.nodes)});
  }
  return {radius.axes(), values};
}

// J grad(x) is the cross product of the tangents along y and z, and so on.
std::array<double, 3> MeshTable::flux_density(const Spline::Point& point, const Cylindrical& b) const {
  const double major_radius = radius.at(point);
  const Place along_x = place(point, {1, 0, 0});
  const Place along_y = place(point, {0, 1, 0});
  const Place through = major_radius * b.poloidal - b.toroidal * place(point, {0, 0, 1});
  return {b.toroidal * cross(along_y, along_x), cross(through, along_x), cross(along_y, through)};
}

std::vector<double> MeshTable::packed() const {
  std::vector<double> numbers{1.0 * periods, axis_field, has_stream_function ? 1.0 : 0.0};
  radius.append_to(numbers);
  height.append_to(numbers);
  flux.append_to(numbers);
  for (const Spline& component : field) component.append_to(numbers);
  return numbers;
}

MeshTable MeshTable::unpacked(std::span<const double> numbers) {
  MeshTable table{
      .periods = static_cast<int>(numbers[0]), .axis_field = numbers[1], .has_stream_function = numbers[2] != 0};
  numbers = numbers.subspan(3);
  table.radius = Spline::take_from(numbers);
  table.height = Spline::take_from(numbers);
  table.flux = Spline::take_from(numbers);
  while (!numbers.empty()) table.field.push_back(Spline::take_from(numbers));
  return table;
}

Geometry tabulated_geometry(const MeshTable& table, const Grid::Cells& cells, const MeshUnits& units, int wedge) {
  if (wedge < 1 || table.periods % wedge != 0) {
    throw InputError(
        fmt::format("a wedge of 1/{} of the torus is not a whole number of its field periods, of which it has {}",
                    wedge, table.periods));
  }
  // As tensors, the units are no part of the compiled code.
  const Tensor per_length = 1 / units.length;
  const Tensor per_flux = 1 / (units.field * units.length * units.length);
  const auto embedding = [=](const Vector& point) {
    const Tensor major_radius = per_length * table.radius(point);
    return Vector{major_radius * cos(point[2]), major_radius * sin(point[2]), per_length * table.height(point)};
  };
  const auto field = [=, parts = table.field, by_stream = table.has_stream_function](const Vector& point) {
    FluxDensity flux{.z = per_flux * parts[0](point)};
    flux.y = by_stream ? -per_flux * parts[1](point, {1, 0, 0}) : per_flux * parts[1](point);
    if (by_stream) flux.x = per_flux * parts[1](point, {0, 1, 0});
    if (parts.size() > 2) flux.x = per_flux * parts[2](point);
    return flux;
  };
  return {.grid = Grid::of_cells(cells, 0, 1, Grid::turn, Grid::turn / wedge),
          .embedding = embedding,
          .field = field,
          .axisymmetric = table.periods == 0,
          .units = units,
          .normalised_flux = [flux = table.flux](const Vector& point) { return flux(point); }};
}

}  // namespace wholestep::plasma::fci
