// Conservation, stability and derivatives under the corrected scheme.

#include <doctest/doctest.h>

#include <cmath>

#include "frontends/plasma/fci/configurations.h"
#include "frontends/plasma/fci/four_field.h"
#include "frontends/plasma/fci/two_field.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using namespace plasma::fci;

FourField::Fields smooth_fields(const Grid& grid) {
  const auto [x, y, z] = grid.centres();
  const Tensor envelope = sin(std::numbers::pi * (x - grid.inner_wall()) / grid.length(0));
  return {1 + 0.1 * envelope * cos(2 * y + z), 0.2 * envelope * sin(y - z), 0.05 * x * cos(y) * sin(z),
          0.1 * envelope * sin(y + 2 * z)};
}

TEST_CASE("diffusion between closed walls conserves the content, and damps the odd-even pattern") {
  const Geometry geometry = rotating_ellipse({8, 10, 6});
  const Laplacian laplacian = compile([&] { return perpendicular_laplacian(geometry); })();
  const Walls closed{{Boundary::Kind::flux}, {Boundary::Kind::flux}};
  const auto diffuse = compile([&](const Tensor& start) {
    const auto rate = [&](const Tensor& n) { return laplacian(n, closed); };
    return scan(2000, start, [&](const Tensor& n) { return rk4(rate, n, 2e-4); });
  });
  const Tensor odd_even = reshape(1 - 2 * (arange(10, DType::float64) % 2), {1, 10, 1});
  const Tensor start = 1 + 0.5 * odd_even + 0.4 * Tensor(random_array(DType::float64, geometry.grid.shape(), 1));
  const Tensor end = diffuse(start);
  CHECK(relative_error(sum(end / laplacian.inverse_jacobian), sum(start / laplacian.inverse_jacobian)) < 1e-13);
  CHECK(abs(mean(end * odd_even)).item() < 0.02);
}

TEST_CASE("with no Dirichlet wall, the potential is the solution of zero mean") {
  const Geometry geometry = rotating_ellipse({7, 10, 6});
  const Laplacian laplacian = compile([&] { return perpendicular_laplacian(geometry); })();
  const Walls closed{{Boundary::Kind::flux}, {Boundary::Kind::flux}};
  const Tensor f = random_array(DType::float64, geometry.grid.shape(), 1);
  const Tensor found = compile([&] {
    return invert(laplacian, laplacian(f, closed) + 3, closed, Scheme::corrected,
                  {.tolerance = 1e-12, .max_iterations = 2000, .restart = 100})
        .x;
  })();
  const Tensor jacobian = 1 / laplacian.inverse_jacobian;
  CHECK(relative_error(found, f - sum(jacobian * f) / sum(jacobian)) < 1e-6);
}

TEST_CASE("the sheath takes from the content what the target flux reports") {
  const Geometry geometry = rotating_ellipse({8, 10, 6});
  const FourField model{.grid = geometry.grid, .targets = {.limiter = 0.6}};
  auto coefficients = compile([&] { return model.fold(geometry); })();
  const double dt = 5e-3;
  const FourField::Parameters hot{.electron_temperature = 3.0};
  const auto after_step = compile([&](const FourField::Coefficients& given) {
    return model.diagnostics(model.step(FourField::start(smooth_fields(model.grid)), given, hot, dt), given, hot);
  });
  const FourField::Diagnostics with = after_step(coefficients);
  coefficients.exposure = zeros_like(coefficients.exposure);
  const FourField::Diagnostics without = after_step(coefficients);
  CHECK(with.target_flux.item() > 1);
  CHECK(relative_error((without.content - with.content) / dt, with.target_flux) < 1e-11);
}

double flux_of_unit_density(const FourField& model, const Geometry& geometry, double temperature = 1) {
  const Tensor rest = zeros(geometry.grid.shape());
  const FourField::State uniform = FourField::start({rest + 1, rest, rest, rest});
  return compile([&] {
           return model.diagnostics(uniform, model.fold(geometry), {.electron_temperature = temperature}).target_flux;
         })()
      .item();
}

TEST_CASE("the target flux tends to the sound speed times the area that the limiter shows to the field") {
  // The plate is the ellipse between x = 0.6 and 1 in the plane z = 0, whose normal makes the cosine R b^z with b.
  const Geometry plate = rotating_ellipse({64, 64, 3}, {.x_min = 0.6});
  const auto [x, y, z] = plate.centres();
  const Metric metric = metric_at(plate, {x, y, 0.0});
  const double area =
      sum(metric.jacobian * metric.unit_upper[2]).item() * plate.grid.spacing[0] * plate.grid.spacing[1];
  const double limit = 2 * std::numbers::sqrt2 * area;

  for (const std::int64_t planes : {8, 64}) {
    const Geometry geometry = rotating_ellipse({8, 16, planes});
    const FourField model{.grid = geometry.grid, .targets = {.limiter = 0.6}};
    CHECK(flux_of_unit_density(model, geometry) == doctest::Approx(limit).epsilon(planes == 8 ? 2e-2 : 1e-3));
  }
}

TEST_CASE("plasma enters the sheath at the speed of sound, which follows the electron temperature") {
  const Geometry box = slab({4, 4, 4});
  const FourField model{.grid = box.grid, .targets = {.limiter = -1}};
  // Two plates of unit area.
  CHECK(flux_of_unit_density(model, box, 8) == doctest::Approx(2 * std::sqrt(8 + 1)).epsilon(1e-12));
}

TEST_CASE("nothing passes a limiter along the field, however the derivatives are taken") {
  const Geometry box = slab({4, 4, 6}, {.length_z = 6});
  const auto [x, y, z] = box.grid.centres();
  const Tensor last_plane = broadcast_to(where(z > 5, 1.0, 0.0), box.grid.shape());
  for (const Parallel method : {Parallel::centred, Parallel::traced}) {
    const auto [slope, outflow] = compile([&] {
      const ParallelDerivatives along = parallel_derivatives(box, method, {.limiter = 0.5});
      return std::pair{along.gradient(last_plane), along.divergence(last_plane)};
    })();
    // The first plane feels the last only in the rows that the limiter leaves open.
    const Tensor expected = broadcast_to(where(x > 0.5, 0.0, -0.5), {4, 4, 1});
    CHECK(relative_error(slice(slope, 2, 0, 1), expected) < 1e-12);
    CHECK(relative_error(slice(outflow, 2, 0, 1), expected) < 1e-12);
    CHECK(abs(sum(outflow)).item() < 1e-12);
  }
}

TEST_CASE("the drifts create no particles, whatever rho is") {
  const Geometry geometry = shifted_torus({24, 32, 4});
  const auto [x, y, z] = geometry.grid.centres();
  const Shape shape = geometry.grid.shape();
  const Tensor bump = broadcast_to(exp(-square((x - 0.6) / 0.12)), shape);
  const Tensor n = 1 + 0.3 * bump * cos(y);
  const Tensor phi = bump * sin(2 * y);
  const Tensor rest = zeros(shape);
  const auto [of_four, of_two, as_in_drbx, jacobian] = compile([&] {
    const FourField four{.grid = geometry.grid};
    const TwoField two{geometry.grid};
    const FourField::Coefficients coefficients = four.fold(geometry);
    return std::tuple{four.rates({n, rest, rest, rest}, phi, coefficients, {.rho = 0.1}).density,
                      two.rates({n, rest}, two.fold(geometry), {.rho = 0.1, .background = n * exp(-phi)}).density,
                      FourField{.grid = geometry.grid, .scheme = Scheme::drbx}
                          .rates({n, rest, rest, rest}, phi, coefficients, {.rho = 0.1})
                          .density,
                      coefficients.parallel.jacobian};
  })();
  const auto imbalance = [&](const Tensor& rate) {
    return (abs(sum(jacobian * rate)) / sum(jacobian * abs(rate))).item();
  };
  // What is left is the error of the differences.
  CHECK(imbalance(of_four) < 1e-3);
  CHECK(imbalance(of_two) < 1e-3);
  CHECK(imbalance(as_in_drbx) > 5e-3);
}

TEST_CASE("the flux to a wall is the same on any grid, however weak the radial field") {
  const double radial_field = 0.005;
  for (const std::int64_t cells : {4, 16}) {
    Geometry box = slab({cells, 64, cells}, {.length_y = Grid::turn});
    box.field = [&](const Vector& point) { return FluxDensity{radial_field * sin(point[1]), 0.0, 1.0}; };
    const FourField model{.grid = box.grid, .targets = {.wall = true}};
    // The integral of |sin y| is 4, and the box is 40 long.
    CHECK(flux_of_unit_density(model, box) / (std::numbers::sqrt2 * radial_field * 4 * 40) ==
          doctest::Approx(1).epsilon(1e-3));
  }
}

TEST_CASE("the four-field model is stable at its estimated step, and not at four times that") {
  const Geometry geometry = rotating_ellipse({8, 16, 8});
  FourField model{.grid = geometry.grid, .solve = {.tolerance = 1e-6}};
  SUBCASE("centred and closed") {}
  SUBCASE("traced and open") {
    model.parallel = Parallel::traced;
    model.targets.limiter = 0.6;
  }
  const auto coefficients = compile([&] { return model.fold(geometry); })();
  model.solve.preconditioner = model.preconditioner(coefficients);
  const FourField::State start = FourField::start(smooth_fields(geometry.grid));
  const auto roughness = compile([&](const Tensor& dt, const Tensor& steps) {
    const auto step = [&](const FourField::State& now) { return model.step(now, coefficients, {}, dt); };
    return max(abs(scan(steps, start, step).fields.density - 1));
  });
  const Tensor dt = compile([&] { return model.stable_step(start, coefficients, {}); })();
  CHECK(roughness(dt, 100).item() < 1);
  CHECK(!(roughness(4 * dt, 8).item() < 1));
}

TEST_CASE("two-field noise does not grow at the estimated step, and does at four times that") {
  const Geometry geometry = shifted_torus({8, 16, 8});
  const TwoField model{geometry.grid};
  const auto coefficients = compile([&] { return model.fold(geometry); })();
  // The drift follows the surfaces, and carries the noise round them. With no wall conditions, long runs blow up
  // whatever their step.
  const Shape shape = geometry.grid.shape();
  const TwoField::State start{broadcast_to(exp(-geometry.grid.centres()[0]), shape),
                              1e-6 * Tensor(random_array(DType::float64, shape, 1))};
  const auto speed = compile([&](const Tensor& dt) {
    const auto step = [&](const TwoField::State& now) { return model.step(now, coefficients, {}, dt); };
    return max(abs(scan(2, start, step).velocity));
  });
  const Tensor dt = model.stable_step(start, coefficients, {});
  CHECK(speed(dt).item() < 2e-6);
  CHECK(!(speed(4 * dt).item() < 1e-3));
}

TEST_CASE("reverse gradients of a four-field run by a field and by the elongation match finite differences") {
  const Grid::Cells cells{6, 8, 4};
  FourField model{.grid = rotating_ellipse(cells).grid, .targets = {.limiter = 0.6}, .solve = {.tolerance = 1e-12}};
  SUBCASE("centred") {}
  SUBCASE("traced") { model.parallel = Parallel::traced; }
  model.solve.preconditioner = model.preconditioner(compile([&] { return model.fold(rotating_ellipse(cells)); })());

  using Inputs = std::pair<Tensor, Tensor>;
  const FourField::Fields fields = smooth_fields(model.grid);
  const auto loss = [&](const Inputs& inputs) {
    const auto coefficients = model.fold(rotating_ellipse(cells, {.elongation = inputs.second}));
    FourField::Fields start = fields;
    start.density = inputs.first;
    const auto step = [&](const FourField::State& now) { return model.step(now, coefficients, {}, 2e-3); };
    return model.diagnostics(scan(5, FourField::start(start), step), coefficients, {}).loss;
  };
  const auto both = compile(value_and_grad(loss));
  const auto finite_difference = [&](const Tensor& d_density, double d_elongation) {
    const auto at = [&](double t) {
      return both(Inputs{fields.density + t * d_density, 0.35 + t * d_elongation}).first;
    };
    const double h = 1e-3;
    return (8 * (at(h) - at(-h)) - (at(2 * h) - at(-2 * h))) / (12 * h);
  };
  const Inputs gradient = both(Inputs{fields.density, 0.35}).second;
  const Tensor direction = random_array(DType::float64, model.grid.shape(), 1);
  CHECK(relative_error(sum(gradient.first * direction), finite_difference(direction, 0)) < 1e-6);
  CHECK(relative_error(gradient.second, finite_difference(0.0, 1)) < 1e-6);
}

TEST_CASE("a potential that is not found stops the run") {
  const Geometry geometry = rotating_ellipse({8, 10, 6});
  const FourField model{.grid = geometry.grid, .solve = {.max_iterations = 3}};
  const Tensor vorticity = smooth_fields(geometry.grid).vorticity;
  const auto solve = compile([&] { return model.potential(vorticity, zeros_like(vorticity), model.fold(geometry)).x; });
  CHECK_THROWS_AS(solve(), SolveError);
}

}  // namespace
}  // namespace wholestep::testing
