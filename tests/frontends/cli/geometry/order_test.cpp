// Manufactured solutions on meshes from files. The exact values are Cartesian, and know nothing of the coordinates.

#include <fmt/core.h>

#include "frontends/io/magnetic/device_file.h"
#include "frontends/plasma/fci/devices/meshes.h"
#include "frontends/plasma/fci/laplacian.h"
#include "frontends/plasma/fci/operators.h"
#include "frontends/plasma/fci/parallel.h"
#include "tests/frontends/cli/geometry/known_devices.h"
#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

using namespace plasma::fci;

// Both repeat after half a turn.
double first_wave(const Triple& p) { return std::sin(1.5 * p[2] + 0.3) * (1 + 0.2 * p[0] * p[1]) + 0.3 * p[0] * p[0]; }
double second_wave(const Triple& p) { return std::cos(std::hypot(p[0], p[1])) + 0.1 * p[1] * p[1] * p[2]; }

Triple times(Triple v, double factor) {
  for (double& component : v) component *= factor;
  return v;
}

double divergence_of(const CartesianField& v, const Triple& at) {
  constexpr double step = 1e-3;
  double total = 0;
  for (int axis = 0; axis < 3; ++axis) {
    Triple ahead = at;
    Triple behind = at;
    ahead[axis] += step;
    behind[axis] -= step;
    total += (v(ahead)[axis] - v(behind)[axis]) / (2 * step);
  }
  return total;
}

std::map<std::string, Scalar> exact_operators(const CartesianField& field) {
  const auto strength = [=](const Triple& p) { return std::sqrt(scalar_product(field(p), field(p))); };
  const auto unit = [=](const Triple& p) {
    const Triple b = field(p);
    return times(b, 1 / std::sqrt(scalar_product(b, b)));
  };
  const auto turned = [=](const Triple& p) { return vector_product(unit(p), gradient_of(first_wave, p)); };
  const auto across = [=](const Triple& p) { return vector_product(turned(p), unit(p)); };
  const auto drift = [=](const Triple& p) { return times(turned(p), 1 / strength(p)); };
  const Scalar along = [=](const Triple& p) { return scalar_product(unit(p), gradient_of(first_wave, p)); };
  return {{"bracket", [=](const Triple& p) { return scalar_product(turned(p), gradient_of(second_wave, p)); }},
          {"curvature", [=](const Triple& p) { return strength(p) / 2 * divergence_of(drift, p); }},
          {"Laplacian", [=](const Triple& p) { return divergence_of(across, p); }},
          {"centred gradient", along},
          {"traced gradient", along},
          {"B", strength}};
}

/// Relative, in the rms norm over the first plane.
std::map<std::string, double> errors_on(const Geometry& geometry, const CartesianField& field, bool traces) {
  const Shape shape = geometry.grid.shape();
  const Vector position = compile([&] {
    return tree_map([&](const Tensor& x) { return broadcast_to(x, shape); },
                    geometry.embedding(geometry.grid.centres()));
  })();
  const auto sample = [&](const Scalar& f, std::int64_t stride) {
    const auto part = [&](int axis) { return position[axis].array().values<double>(); };
    const std::array parts{part(0), part(1), part(2)};
    std::vector<double> values;
    for (std::size_t i = 0; i < parts[0].size(); i += stride)
      values.push_back(f({parts[0][i], parts[1][i], parts[2][i]}));
    return Tensor(Array({shape[0], shape[1], shape[2] / stride}, values));
  };
  const Tensor f = sample(first_wave, 1);
  const Tensor h = sample(second_wave, 1);
  std::vector<std::string> names{"B", "bracket", "curvature", "Laplacian", "centred gradient"};
  if (traces) names.emplace_back("traced gradient");
  const std::vector<Tensor> results = compile([&] {
    std::vector all{metric_at(geometry, geometry.centres()).strength, bracket(geometry)(f, h), curvature(geometry)(f),
                    perpendicular_laplacian(geometry)(f, {{Boundary::Kind::free}, {Boundary::Kind::free}}),
                    parallel_derivatives(geometry).gradient(f)};
    if (traces) all.push_back(parallel_derivatives(geometry, Parallel::traced).gradient(f));
    return all;
  })();
  std::map<std::string, double> errors;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Tensor exact = sample(exact_operators(field).at(names[i]), shape[2]);
    errors[names[i]] = sqrt(sum(square(slice(results[i], 2, 0, 1) - exact)) / sum(square(exact))).item();
  }
  return errors;
}

void check_order_on(const MeshTable& table, const CartesianField& field, std::int64_t angles, bool traces) {
  auto coarse = errors_on(tabulated_geometry(table, {12, angles, 12}, {}, 2), field, traces);
  auto fine = errors_on(tabulated_geometry(table, {24, 2 * angles, 24}, {}, 2), field, traces);
  CHECK(fine.extract("B").mapped() < 1e-5);
  for (const auto& [name, error] : fine) {
    const double order = std::log2(coarse.at(name) / error);
    MESSAGE(fmt::format("{}: error {:.1e}, order {:.2f}", name, error, order));
    CHECK(order >= 1.8);
  }
}

Tokamak solovev_tokamak() {
  const ScratchFolder folder;
  write_text(folder / "g", solovev::geqdsk());
  return Tokamak(std::get<Geqdsk>(io::read_device(folder / "g")));
}

TEST_CASE("operators are of second order between a tokamak's flux surfaces") {
  check_order_on(aligned_mesh(solovev_tokamak(), {0.2, 0.7}), solovev::field, 64, true);
}

TEST_CASE("operators are of second order on a mesh that holds the X-points") {
  check_order_on(mesh_to_wall(solovev_tokamak(), 0.4, 0.1), solovev::field, 128, false);
}

TEST_CASE("operators are of second order between VMEC's surfaces") {
  const ScratchFolder folder;
  ellipse::write_wout(folder / "wout.nc");
  const VmecSurfaces surfaces(std::get<Vmec>(io::read_device(folder / "wout.nc")));
  check_order_on(aligned_mesh(surfaces, {0.25, 1}), ellipse::field, 24, true);
}

TEST_CASE("a mesh of coils has their field, on fitted surfaces and on VMEC's") {
  const ScratchFolder folder;
  solovev::write_mgrid(folder / "mgrid.nc");
  const VacuumField vacuum = vacuum_field(std::get<FieldGrid>(io::read_device(folder / "mgrid.nc")));
  // Ellipses that rotate within the grid, across the field's own surfaces.
  Vmec shape{.periods = 2,
             .m = {0, 1, 1},
             .n = {0, 0, 2},
             .radius = {5, {2, 0, 0}},
             .height = {5, {0, 0, 0}},
             .lambda = {4, {0, 0, 0}},
             .iota = std::vector<double>(5),
             .flux_slope = std::vector<double>(5)};
  for (int row = 0; row < 5; ++row) {
    const double root = std::sqrt(row / 4.0);
    shape.radius[row] = {2, 0.3 * root, 0.05 * root};
    shape.height[row] = {0, Place(0, -0.3 * root), Place(0, 0.05 * root)};
  }
  const MeshTable fitted = vacuum_mesh(vacuum, FittedSurfaces(vacuum), {0.1, 0.4});
  for (const MeshTable& table : {fitted, vacuum_mesh(vacuum, VmecSurfaces(shape), {0.3, 1})}) {
    const Geometry geometry = tabulated_geometry(table, {4, 4, 3});
    const Vector point{0.37, 2.1, 4.0};
    const FluxDensity flux = geometry.field(point);
    const auto [position, tangent] = jvp(geometry.embedding, point, Vector{*flux.x, flux.y, flux.z});
    const Triple exact = solovev::field({position[0].item(), position[1].item(), position[2].item()});
    const double jacobian = metric_at(geometry, point).jacobian.item();
    for (int axis = 0; axis < 3; ++axis) CHECK(std::abs(tangent[axis].item() / jacobian - exact[axis]) < 1e-4);
  }
  const auto flux_at = [&](double y) {
    return solovev::flux(fitted.place({0.5, y, 1}).real(), fitted.place({0.5, y, 1}).imag());
  };
  for (const double y : {1.0, 2.5, 4.0}) CHECK(relative_error(flux_at(y), flux_at(0)) < 0.01);
}

}  // namespace
}  // namespace wholestep::testing
