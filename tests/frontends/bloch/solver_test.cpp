#include "frontends/bloch/solver/solver.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <numbers>
#include <numeric>

#include "frontends/bloch/algebra.h"
#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

using namespace bloch;
using Amplitude = std::complex<double>;
constexpr double wavenumber = 40;

Matrix3 turn_about_x(double angle) {
  return {{{1, 0, 0}, {0, std::cos(angle), -std::sin(angle)}, {0, std::sin(angle), std::cos(angle)}}};
}

double excitation_of(const Vector3& g) { return g[2] - bloch::dot(g, g) / (2 * wavenumber); }

/// A made-up crystal near a zone axis, in which each tilt has a list of its own.
struct Scene {
  Rocking rocking{.orientation = {{{0.31, 0.02, 0}, {-0.03, 0.27, 0.01}, {0.004, -0.002, 0.35}}},
                  .wavenumber = wavenumber};
  std::shared_ptr<const ReflectionTable> table;

  explicit Scene(int tilts, double g_max = 0.7) {
    for (int j = 0; j < tilts; ++j) {
      rocking.tilts.push_back(turn_about_x(0.04 * j / tilts - 0.02));
      rocking.weights.push_back(1 + j % 2);
      Segment& segment = rocking.segments.emplace_back(Segment{j, j});
      for (int n = 0; n < 81; ++n) {
        const Miller h{n / 9 - 4, n % 9 - 4, 0};
        const Vector3 g = times(rocking.tilts[j], times(rocking.orientation, h));
        if (bloch::dot(g, g) < g_max * g_max && std::abs(excitation_of(g)) < 0.008) segment.beams.push_back(h);
        if (j == 0) rocking.wanted.push_back(h);
      }
    }
    table = std::make_shared<ReflectionTable>(std::span(&rocking, 1), std::vector<Vector3>());
  }

  [[nodiscard]] Potential potential(bool real, bool absorbing, std::uint64_t seed = 1) const {
    const std::int64_t size = std::ssize(table->reflections());
    const auto hermitian = [&](std::uint64_t part) {
      const Tensor u = random_array(real ? DType::float64 : DType::complex128, {size, 1}, seed + part);
      const Tensor each = where(expand_dims(arange(size) == 0, 1), Amplitude(2), u);
      return concatenate({each, conj(each)}, 1);
    };
    return {table, 0.02 * hermitian(0) + Amplitude(0, absorbing ? 0.002 : 0) * hermitian(9), real, absorbing};
  }

  /// From the whole exponential of each tilt's own matrix.
  [[nodiscard]] Array expected(const Potential& potential, double thickness) const {
    const auto u = [&](const Miller& h) {
      return potential.values.array().values<Amplitude>()[table->entry(table->key(h))];
    };
    Array totals(DType::float64, {1, std::ssize(rocking.wanted)});
    for (const auto& [j, last, beams] : rocking.segments) {
      const auto g = [&, j = j](const Miller& h) { return times(rocking.tilts[j], times(rocking.orientation, h)); };
      const auto m = [&](const Miller& h) { return 1 / std::sqrt(1 - g(h)[2] / wavenumber); };
      std::vector<Amplitude> a;
      for (const Miller& p : beams) {
        for (const Miller& q : beams) {
          a.push_back(p == q ? m(p) * Amplitude(2 * wavenumber * excitation_of(g(p)), u({}).imag())
                             : m(p) * m(q) * u({q[0] - p[0], q[1] - p[1], q[2] - p[2]}));
        }
      }
      const std::int64_t n = std::ssize(beams);
      const Array whole =
          expm(Amplitude(0, std::numbers::pi * thickness / wavenumber) * Tensor(Array({n, n}, a))).array();
      const auto incident = std::ranges::find(beams, Miller{}) - beams.begin();
      for (std::int64_t p = 0; p < n; ++p) {
        totals.values<double>()[std::ranges::find(rocking.wanted, beams[p]) - rocking.wanted.begin()] +=
            rocking.weights[j] * std::norm(whole.values<Amplitude>()[p * n + incident]);
      }
    }
    return totals;
  }
};

Array intensities_of(const Solver& solver, const Rocking& rocking, const Potential& potential,
                     const std::vector<double>& thicknesses) {
  return solver.intensities(potential, std::vector{Exposure{&rocking, 0, {thicknesses}}})[0];
}

/// The gradients by the potential and by the mountings, from a function of the intensities that gives their cotangent.
std::pair<Tensor, Tensor> pull_back(const Solver& solver, const Potential& potential,
                                    std::span<const Exposure> exposures,
                                    const std::function<Tensor(const Tensor&)>& cotangent_of) {
  const staged::Stage stage = solver.stage(solver.lay_out(potential, exposures), exposures, {.by_turns = true});
  const auto function = [&](const std::pair<Tensor, Tensor>& x) { return stage(x.first, x.second); };
  const auto [intensities, pullback] = staged::vjp(function, std::pair{potential.values, mountings_of(exposures)});
  return pullback(cotangent_of(intensities));
}

constexpr std::array both_methods{Method::exponential, Method::eigenvectors};

TEST_CASE("two beams exchange their intensity as the closed form says") {
  const Vector3 g{0.5, 0, 0.005};
  const Rocking rocking{{{{g[0], 0, 0}, {0, 1, 0}, {g[2], 0, 1}}}, {identity3}, {1},
                        {{0, 0, {{0, 0, 0}, {1, 0, 0}}}},          {{1, 0, 0}}, wavenumber};
  const Amplitude u(0.03, -0.04);
  const Potential potential{std::make_shared<ReflectionTable>(std::span(&rocking, 1), std::vector<Vector3>()),
                            Array({2, 2}, std::vector<Amplitude>{0.1, 0.1, u, std::conj(u)})};
  const double m = 1 / std::sqrt(1 - g[2] / wavenumber);
  const double rate = std::hypot(m * wavenumber * excitation_of(g), m * std::abs(u));
  const std::vector<double> thicknesses{0, 100, 700, 5000};
  const Tensor expected =
      square(m * std::abs(u) / rate * sin(std::numbers::pi * rate / wavenumber * Tensor(vector_of(thicknesses))));
  for (const Method method : both_methods) {
    const Array actual = intensities_of(Solver({method, DType::float64}), rocking, potential, thicknesses);
    CHECK(relative_error(reshape(actual, {4}), expected) < 1e-12);
  }
}

TEST_CASE("without absorption no intensity is lost, and with it some is") {
  const Scene scene(20, 1.2);
  const double incident = std::reduce(scene.rocking.weights.begin(), scene.rocking.weights.end());
  for (const auto& [precision, tolerance] : {std::pair{DType::float64, 1e-12}, {DType::float32, 1e-5}}) {
    for (const Method method : {Method::exponential, Method::eigenvectors, Method::automatic}) {
      const double thickness = method == Method::automatic ? 1e5 : 2000;
      const Tensor total =
          sum(intensities_of(Solver({method, precision}), scene.rocking, scene.potential(false, false), {thickness}));
      CHECK(std::abs(total.item() / incident - 1) < tolerance);
    }
  }
  CHECK(sum(intensities_of(Solver({}), scene.rocking, scene.potential(false, true), {500})).item() < 0.99 * incident);
}

TEST_CASE("tilts that are solved together give what each gives alone") {
  const Scene scene(19);
  for (const auto& [real, absorbing] : {std::pair{true, false}, {false, false}, {false, true}}) {
    const Potential potential = scene.potential(real, absorbing);
    const Array expected = scene.expected(potential, 900);
    for (const Method method : std::span(both_methods).first(absorbing ? 1 : 2)) {
      CHECK(relative_error(intensities_of(Solver({method, DType::float64}), scene.rocking, potential, {900}),
                           expected) < 1e-11);
      CHECK(relative_error(intensities_of(Solver({method, DType::float32}), scene.rocking, potential, {900}),
                           expected) < 2e-5);
    }
  }
}

TEST_CASE("rotations with different numbers of thicknesses get what each gets alone, and curves add up to it") {
  const Scene scene(19);
  const Potential potential = scene.potential(true, false);
  const Solver solver({Method::exponential, DType::float64});
  const std::vector exposures{Exposure{&scene.rocking, 0, {{900}}}, Exposure{&scene.rocking, 0, {{300, 900}}}};
  const std::vector<Array> both = solver.intensities(potential, exposures);
  const Array expected = scene.expected(potential, 900);
  CHECK(relative_error(both[0], expected) < 1e-11);
  CHECK(relative_error(slice(both[1], 0, 1, 2), expected) < 1e-11);
  CHECK(relative_error(sum(solver.rocking_curves(potential, exposures[1]), 1), both[1]) < 1e-11);
}

/// A twin of the scene, and its intensities as one of four things is changed.
struct Variation {
  Scene scene{5, 1.0};
  Solver solver;
  Potential potential;
  Tensor change;
  Mounting mounting;

  Variation(Method method, bool absorbing, std::vector<double> thicknesses)
      : solver({method, DType::float64}), mounting{std::move(thicknesses), {0.02, -0.03}, {0.3}} {
    scene.rocking.twin_laws = {scaled(-1, identity3)};
    potential = scene.potential(false, absorbing);
    potential.values = potential.values / 2;
    change = scene.potential(false, absorbing, 3).values;
  }

  [[nodiscard]] std::vector<Exposure> exposures() const { return {{&scene.rocking, 0, mounting}}; }

  /// By the potential, the last thickness, the turn about y or the fraction. The turn is made in the orientation.
  [[nodiscard]] Tensor slope(int by) const {
    const auto at = [&](double s) {
      Rocking rocking = scene.rocking;
      rocking.orientation = turned(rocking.orientation, {mounting.turn[0], mounting.turn[1] + s * (by == 2)});
      Mounting other{mounting.thicknesses, {}, {0.3 + s * (by == 3)}};
      other.thicknesses.back() += s * (by == 1);
      const Potential moved{scene.table, potential.values + s * (by == 0) * change, false, potential.absorbing};
      return Tensor(solver.intensities(moved, std::vector{Exposure{&rocking, 0, other}})[0]);
    };
    const double step = by == 1 ? 1e-3 : 1e-5;
    return (at(step) - at(-step)) / (2 * step);
  }
};

void check_solver_derivatives(Method method, bool absorbing) {
  const Variation v(method, absorbing, {300, 400});
  const Tensor weights = random_array(DType::float64, {2, 81}, 2);
  const auto slope = [&](int by) { return doctest::Approx(sum(weights * v.slope(by)).item()).epsilon(1e-6).scale(0); };
  const auto padded = [&](const Tensor& like) { return expand_dims(pad(weights, 1, 0, like.shape()[2] - 81), 0); };
  const auto [by_potential, by_mountings] = pull_back(v.solver, v.potential, v.exposures(), padded);
  const Mounting by_mounting = v.mounting.with_numbers(elements(by_mountings));
  CHECK(testing::dot({by_potential}, {v.change}) == slope(0));
  CHECK(by_mounting.thicknesses[1] == slope(1));
  CHECK(by_mounting.turn[1] == slope(2));
  CHECK(by_mounting.twin_fractions[0] == slope(3));
}

TEST_CASE("the derivatives of all the intensities at once are close to finite differences") {
  for (const bool absorbing : {false, true}) {
    const Variation v(Method::exponential, absorbing, {300});
    const auto digest = [&](std::size_t, const Linearisation& by) {
      Array slopes(DType::float64, {4, 81});
      for (std::size_t i = 0; i < 81; ++i) {
        for (std::size_t k = 0; k < 2 * by.reflections.size(); ++k) {
          const auto entry = v.scene.table->entry(v.scene.table->key(by.reflections[k / 2])) + k % 2;
          slopes.values<double>()[i] +=
              std::real(std::conj(Amplitude(by.potential[81 * k + i])) * v.change.array().values<Amplitude>()[entry]);
        }
        const Mounting& own = by.mountings[i];
        for (std::size_t row = 1; const double each : {own.thicknesses[0], own.turn[1], own.twin_fractions[0]})
          slopes.values<double>()[81 * row++ + i] = each;
      }
      return slopes;
    };
    const Tensor slopes = v.solver.linearise(v.potential, v.exposures(), digest)[0];
    // No measurement has the direct beam.
    const Tensor diffracted = astype(arange(81) != 40, DType::float64);
    // Without absorption only those by the potential lack any terms. This absorption is a tenth of the potential, and
    // the mixing of Bloch waves by it is left out of those by the potential and by the turn.
    const std::array allowed = absorbing ? std::array{0.1, 0.1, 0.25, 0.1} : std::array{0.1, 2e-3, 2e-3, 2e-3};
    for (int by = 0; by < 4; ++by) {
      CAPTURE(by);
      CHECK(relative_error(diffracted * slice(slopes, 0, by, by + 1), diffracted * v.slope(by)) < allowed.at(by));
    }
  }
}

TEST_CASE("derivatives by the potential, the thickness, the orientation and a twin match finite differences") {
  check_solver_derivatives(Method::exponential, false);
  check_solver_derivatives(Method::exponential, true);
  check_solver_derivatives(Method::eigenvectors, false);
}

TEST_CASE("the solver's results have the same bits on any number of threads") {
  const Scene scene(70);
  const Potential potential = scene.potential(true, false);
  const auto gradient = [&](int threads) {
    const Solver solver({.compile = {.threads = threads}});
    const std::vector exposures{Exposure{&scene.rocking, 0, {{300}}}, Exposure{&scene.rocking, 0, {{350}}}};
    return pull_back(solver, potential, exposures, std::identity()).first.array();
  };
  CHECK(gradient(1) == gradient(3));
}

}  // namespace
}  // namespace wholestep::testing
