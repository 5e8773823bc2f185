// Manufactured solutions on the rotating ellipse.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>
#include <map>

#include "frontends/plasma/fci/configurations.h"
#include "frontends/plasma/fci/laplacian.h"
#include "frontends/plasma/fci/operators.h"
#include "frontends/plasma/fci/parallel.h"
#include "tests/frontends/plasma/fci/continuum.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using namespace plasma::fci;
using continuum::Point;

double wave(const Point& p) { return std::sin(3 * p[0] + 0.3) * (0.5 + std::cos(p[1] + p[2] + 0.4)); }
double other_wave(const Point& p) { return std::exp(p[0]) * std::sin(p[1] - 0.2) + p[0] * std::cos(p[2]); }

/// Its first three derivatives vanish on both walls, and so does the truncation error of its flux there.
double flat_at_walls(const Point& p) { return std::pow(std::sin(std::numbers::pi * (p[0] - 0.2) / 0.8), 4) * wave(p); }

/// The exact data of f on both walls.
Walls walls_of(const continuum::Function& f, const Grid& grid, Boundary::Kind inner, Boundary::Kind outer) {
  const auto on_wall = [&](Boundary::Kind kind, double x, int outwards) {
    const auto value = [&](const Point& p) {
      if (kind == Boundary::Kind::neumann) return outwards * continuum::slope(f, p, 0);
      if (kind == Boundary::Kind::flux) return continuum::jacobian(p) * continuum::perpendicular_gradient(f, p, 0);
      return f(p);
    };
    return Boundary{kind, continuum::sample(value, {x, grid.centres()[1], grid.centres()[2]})};
  };
  return {on_wall(inner, grid.inner_wall(), -1), on_wall(outer, grid.outer_wall(), 1)};
}

/// Pairs of a computed field and the exact one, on one grid.
struct Trials {
  std::vector<std::string> names;
  std::vector<std::function<Tensor()>> computed;
  std::vector<Tensor> exact;

  void add(const std::string& name, const Tensor& expected, const std::function<Tensor()>& result) {
    names.push_back(name);
    exact.push_back(expected);
    computed.push_back(result);
  }

  /// Relative, in the rms norm with weight J.
  std::map<std::string, double> errors(const Grid& grid) const {
    const std::vector<Tensor> results = compile([&] {
      std::vector<Tensor> recorded;
      for (const auto& result : computed) recorded.push_back(result());
      return recorded;
    })();
    const Tensor weight = continuum::sample(continuum::jacobian, grid.centres());
    std::map<std::string, double> found;
    for (std::size_t i = 0; i < names.size(); ++i) {
      found[names[i]] = sqrt(sum(weight * square(results[i] - exact[i])) / sum(weight * square(exact[i]))).item();
    }
    return found;
  }
};

void check_second_order(const std::function<std::map<std::string, double>(const Geometry&)>& errors_on) {
  const auto coarse = errors_on(rotating_ellipse({16, 24, 16}));
  const auto fine = errors_on(rotating_ellipse({32, 48, 32}));
  for (const auto& [name, error] : fine) {
    const double order = std::log2(coarse.at(name) / error);
    MESSAGE(fmt::format("{}: error {:.1e}, order {:.2f}", name, error, order));
    CHECK(order >= 1.8);
  }
}

TEST_CASE("first derivatives converge at second order") {
  check_second_order([](const Geometry& geometry) {
    const auto exact = [&](const continuum::Function& f) { return continuum::sample(f, geometry.grid.centres()); };
    const Tensor f = exact(wave);
    const Tensor h = exact(other_wave);
    Trials trials;
    trials.add("bracket", exact([](const Point& p) { return continuum::bracket(wave, other_wave, p); }),
               [&] { return bracket(geometry)(f, h); });
    trials.add("curvature", exact(std::bind_front(continuum::curvature, wave)), [&] { return curvature(geometry)(f); });
    for (int a = 0; a < 3; ++a) {
      trials.add(fmt::format("perpendicular gradient {}", "xyz"[a]),
                 exact([&](const Point& p) { return continuum::perpendicular_gradient(wave, p, a); }),
                 [&, a] { return perpendicular_gradient(geometry)[a](f); });
    }
    return trials.errors(geometry.grid);
  });
}

TEST_CASE("parallel derivatives converge at second order, centred or traced") {
  check_second_order([](const Geometry& geometry) {
    const auto exact = [&](const continuum::Function& f) { return continuum::sample(f, geometry.grid.centres()); };
    const Tensor f = exact(wave);
    const continuum::Function slope = std::bind_front(continuum::parallel_gradient, wave);
    const Tensor gradient = exact(slope);
    const Tensor divergence = exact(std::bind_front(continuum::parallel_divergence, wave));
    const Tensor chained = exact(std::bind_front(continuum::parallel_gradient, slope));
    const auto methods = compile(
        [&] { return std::array{parallel_derivatives(geometry), parallel_derivatives(geometry, Parallel::traced)}; })();
    Trials trials;
    for (const ParallelDerivatives& along : methods) {
      const std::string method = along.legs.empty() ? "centred" : "traced";
      trials.add(method + " gradient", gradient, [&] { return along.gradient(f); });
      trials.add(method + " divergence", divergence, [&] { return along.divergence(f); });
      trials.add(method + " gradient, twice", chained, [&] { return along.gradient(along.gradient(f)); });
    }
    return trials.errors(geometry.grid);
  });
}

TEST_CASE("traced derivatives approach the centred ones on a sheared torus and among islands") {
  check_second_order([](const Geometry& ellipse) {
    const Grid::Cells& cells = ellipse.grid.cells;
    std::map<std::string, double> differences;
    for (const auto& [name, each] : {std::pair{"torus", shifted_torus(cells, {.shear = 0.6})},
                                     {"islands", island_field(cells, {.resonances = {{2, 1, 0.03}}})}}) {
      const Geometry& geometry = each;
      const Tensor f = continuum::sample(flat_at_walls, geometry.grid.centres());
      const auto difference = compile([&] {
        const ParallelDerivatives traced = parallel_derivatives(geometry, Parallel::traced);
        const ParallelDerivatives centred = parallel_derivatives(geometry);
        return sqrt(mean(square(traced.gradient(f) - centred.gradient(f)) +
                         square(traced.divergence(f) - centred.divergence(f))));
      });
      differences[name] = difference().item();
    }
    return differences;
  });
}

TEST_CASE("Laplacians and the potential converge at second order, with each kind of wall") {
  check_second_order([](const Geometry& geometry) {
    using enum Boundary::Kind;
    const Grid& grid = geometry.grid;
    const auto exact = [&](const continuum::Function& f) { return continuum::sample(f, grid.centres()); };
    const auto operators =
        compile([&] { return std::pair{perpendicular_laplacian(geometry), parallel_laplacian(geometry)}; })();
    const Laplacian& across = operators.first;
    const Tensor f = exact(wave);
    const Tensor source = exact(std::bind_front(continuum::perpendicular_laplacian, wave));
    const Walls values = walls_of(wave, grid, dirichlet, dirichlet);
    const Walls slopes = walls_of(wave, grid, neumann, neumann);
    const Tensor flat = exact(flat_at_walls);

    Trials trials;
    trials.add("parallel Laplacian", exact(std::bind_front(continuum::parallel_laplacian, wave)),
               [&] { return operators.second(f, values); });
    trials.add("Dirichlet walls", source, [&] { return across(f, values); });
    trials.add("free walls", source, [&] { return across(f, {{Boundary::Kind::free}, {Boundary::Kind::free}}); });
    trials.add("Neumann walls", source, [&] { return across(f, slopes); });
    trials.add("closed walls", exact(std::bind_front(continuum::perpendicular_laplacian, flat_at_walls)),
               [&] { return across(flat, {{flux}, {flux}}); });
    for (const auto& [name, inner] : {std::pair{"potential", dirichlet}, {"potential, with a given flux", flux}}) {
      const Walls walls = walls_of(wave, grid, inner, dirichlet);
      const SolveOptions options{.tolerance = 1e-8, .preconditioner = plane_preconditioner(across, grid, walls)};
      trials.add(name, f, [&, walls, options] { return invert(across, source, walls, Scheme::corrected, options).x; });
    }
    // The solution is fixed only up to a constant.
    const Walls fluxes = walls_of(wave, grid, flux, flux);
    const Tensor jacobian = exact(continuum::jacobian);
    const SolveOptions options{.tolerance = 1e-8, .preconditioner = plane_preconditioner(across, grid, fluxes)};
    trials.add("potential, with both fluxes given", f - sum(jacobian * f) / sum(jacobian),
               [&] { return invert(across, source, fluxes, Scheme::corrected, options).x; });
    return trials.errors(grid);
  });
}

}  // namespace
}  // namespace wholestep::testing
