#include "frontends/plasma/sol/sd1d_solver.h"

#include <wholestep/derivatives.h>

#include <cmath>
#include <limits>

#include "frontends/plasma/sol/cells.h"

namespace wholestep::plasma::sol {
namespace {

/// A finer mesh starts from the solution on one of so many cells.
constexpr std::int64_t coarse_cells = 100;
constexpr int sd1d_reach = 2;
constexpr double endless = std::numeric_limits<double>::infinity();

struct Unknowns {
  Tensors state;
  Tensor multiplier;
};

struct Outcome {
  Unknowns found;
  Tensor error;
  Tensor iterations;
  /// 1 or 0.
  Tensor converged;
};

Tensors rows_of(const Tensor& stacked) {
  Tensors rows;
  for (std::int64_t i = 0; i < stacked.shape()[0]; ++i) rows.push_back(reshape(slice(stacked, 0, i, i + 1), {-1}));
  return rows;
}

/// A momentum is measured against its density too, as it may vanish.
Tensor scale_of(const Tensors& state, std::size_t field) {
  return max(field % 3 == 1 ? maximum(abs(state[field]), abs(state[field - 1])) : abs(state[field]));
}

Tensor distance(const Tensors& state, const Tensors& other) {
  Tensor largest = 0.0;
  for (std::size_t i = 0; i < state.size(); ++i)
    largest = maximum(largest, max(abs(state[i] - other[i])) / scale_of(state, i));
  return largest;
}

/// On one mesh, for one set of parameters.
struct SteadyProblem {
  const Sd1dSolver& solver;
  Sd1d model;
  NamedTensors parameters;

  struct Search {
    Outcome best;
    Tensors rates;
    Tensor step;
  };

  [[nodiscard]] Tensors rates(const Unknowns& x) const { return model.rates(x.state, x.multiplier, parameters); }

  [[nodiscard]] Tensor excess_density(const Unknowns& x) const {
    return cell(x.state[0], 0) - parameters["upstream_density"] / model.unit_density;
  }

  [[nodiscard]] Tensors along_state(const Unknowns& x, const Tensors& change) const {
    return jvp([&](const Tensors& state) { return rates({state, x.multiplier}); }, x.state, change).second;
  }

  [[nodiscard]] Tensors along_multiplier(const Unknowns& x) const {
    return jvp([&](const Tensor& multiplier) { return rates({x.state, multiplier}); }, x.multiplier, ones({})).second;
  }

  /// Each rate counts by the change that it would make while sound crosses the tube.
  [[nodiscard]] Tensor error(const Unknowns& x, const Tensors& change) const {
    Tensor largest = abs(excess_density(x)) / max(abs(x.state[0]));
    for (std::size_t i = 0; i < change.size(); ++i) {
      largest =
          maximum(largest, max(abs(change[i])) * parameters["length"] / (model.unit_length() * scale_of(x.state, i)));
    }
    return largest;
  }

  /// One iteration of backward Euler. The multiplier borders a banded matrix, so it takes two solves with that.
  [[nodiscard]] Unknowns trial(const Search& now) const {
    constexpr double multiplier_inertia = 1e-4;
    const Unknowns& x = now.best.found;
    const auto shifted = [&](const Tensor& v, const Tensor& change) { return v / now.step - change; };
    const TensorsMap inverse =
        line_inverse([&](const Tensors& v) { return tree_map(shifted, v, along_state(x, v)); }, x.state, sd1d_reach);
    const Tensors drift = inverse(now.rates);
    const Tensors response = inverse(along_multiplier(x));
    const Tensor more =
        -(excess_density(x) + cell(drift[0], 0)) / (cell(response[0], 0) + multiplier_inertia / now.step);
    const auto moved = [&](const Tensor& f, const Tensor& a, const Tensor& b) { return f + a + more * b; };
    return {tree_map(moved, x.state, drift, response), x.multiplier + more};
  }

  [[nodiscard]] Search next(const Search& now) const {
    const Unknowns x = trial(now);
    const Tensors change = rates(x);
    const Tensor reached = error(x, change);
    const Tensor is_physical = all((x.state[0] > 0) & (x.state[2] > 0) & (x.state[3] > -1e-12));
    const Tensor is_good = is_physical & (reached < where(isinf(now.step), 1, 100) * now.best.error);
    const Tensor longer =
        where(reached < Tensor(solver.newton_switch), endless, now.step * clip(now.best.error / reached, 1.3, 4));
    const Tensor count = now.best.iterations + 1;
    // Fast conduction magnifies the rounding of a state beyond the tolerance. Newton's step then moves nothing.
    const Tensor is_exact = isinf(now.step) & (distance(x.state, now.best.found.state) < 1e-12);
    const Tensor converged = where(is_exact | (is_good & (reached < Tensor(solver.tolerance))), 1.0, 0.0);
    return tree_map(
        [&](const Tensor& a, const Tensor& b) { return where(is_good, a, b); },
        Search{{x, reached, count, converged}, change, longer},
        Search{{now.best.found, now.best.error, count, converged}, now.rates, 0.3 * minimum(now.step, 1e30)});
  }

  [[nodiscard]] Outcome solve(const Unknowns& start) const {
    const Tensors change = rates(start);
    const auto goes_on = [&](const Search& now) {
      return (now.best.converged == 0) & (now.best.iterations < Tensor(solver.max_iterations));
    };
    const Tensor miss = error(start, change);
    const Search first{{start, miss, 0.0, where(miss < Tensor(solver.tolerance), 1.0, 0.0)}, change, solver.first_step};
    return while_loop(goes_on, [&](const Search& now) { return next(now); }, first).best;
  }

  /// The change in a solution, for these changes in its rates and in its excess of density.
  [[nodiscard]] Unknowns tangent(const Unknowns& x, const Tensors& push, const Tensor& excess) const {
    const TensorsMap jacobian = [&](const Tensors& v) { return along_state(x, v); };
    const auto stacked = [](const TensorsMap& map) { return [=](const Tensor& v) { return stack(map(rows_of(v))); }; };
    const SolveOptions options{.preconditioner = {stacked(line_inverse(jacobian, x.state, sd1d_reach))},
                               .allows_for_rounding = true};
    const Tensor drift = linear_solve(stacked(jacobian), -stack(push), options).x;
    const Tensor response = linear_solve(stacked(jacobian), -stack(along_multiplier(x)), options).x;
    const Tensor more = -(excess + cell(rows_of(drift)[0], 0)) / cell(rows_of(response)[0], 0);
    return {rows_of(drift + more * response), more};
  }
};

/// Linearly, between cell centres.
Tensor refined(const Tensor& f, std::int64_t cells) {
  const Tensor place = clip((arange(cells, DType::float64) + 0.5) * (1.0 * f.size() / cells) - 0.5, 0, f.size() - 1);
  const Tensor below = astype(place, DType::int64);
  const Tensor first = take(f, below, 0, Indices::clip);
  return first + (place - below) * (take(f, below + 1, 0, Indices::clip) - first);
}

Unknowns first_guess(const Sd1dSolver& solver, const NamedTensors& parameters) {
  Sd1d coarse = solver.model;
  coarse.cells = std::min(coarse.cells, coarse_cells);
  Unknowns start{coarse.start(parameters), solver.first_multiplier};
  if (coarse.cells == solver.model.cells) return start;
  const auto [state, multiplier] = SteadyProblem{solver, coarse, parameters}.solve(start).found;
  return {tree_map([&](const Tensor& f) { return refined(f, solver.model.cells); }, state), multiplier};
}

/// What a step is given.
struct Task {
  Unknowns last;
  Tensor point;
  Tensors parameters;
};

Outcome solved(const Sd1dSolver& solver, const Task& task) {
  const std::vector<std::string> names = names_of(Sd1d::parameters());
  const auto problem = [&](const Tensors& values) { return SteadyProblem{solver, solver.model, {names, values}}; };
  const auto solve = [&](const Task& given) {
    const auto guess = [&] { return first_guess(solver, {names, given.parameters}); };
    // It tries the last point's state if there is one, and failing that starts afresh.
    using Attempt = std::pair<Outcome, Tensor>;
    const auto goes_on = [](const Attempt& last) { return (last.first.converged == 0) & (last.second < 2); };
    const auto attempt = [&](const Attempt& last) {
      Outcome outcome = problem(given.parameters).solve(cond(last.second == 1, guess, [&] { return given.last; }));
      outcome.iterations = outcome.iterations + last.first.iterations;
      return Attempt{outcome, last.second + 1};
    };
    return while_loop(goes_on, attempt, Attempt{{given.last, 0.0, 0.0, 0.0}, where(given.point == 0, 1.0, 0.0)}).first;
  };
  const auto rule = [&](const Task& given, const Outcome& outcome, const Task& change) {
    const auto misfit = [&](const Tensors& values) {
      return std::pair{problem(values).rates(outcome.found), problem(values).excess_density(outcome.found)};
    };
    const auto [push, excess] = jvp(misfit, given.parameters, change.parameters).second;
    return Outcome{problem(given.parameters).tangent(outcome.found, push, excess), zeros({}), zeros({}), zeros({})};
  };
  return custom_jvp(solve, rule)(task);
}

NamedTensors next_point(const Sd1dSolver& solver, bool must_converge, NamedTensors at) {
  if (!solver.densities.empty()) {
    const Array densities({std::ssize(solver.densities)}, solver.densities);
    at = at.with({{"upstream_density", take(densities, astype(at["point"], DType::int64), 0, Indices::clip)}});
  }
  const std::vector<std::string> fields = names_of(Sd1d::fields());
  auto [found, error, iterations, converged] =
      solved(solver, {{at.in_order(fields), at["multiplier"]}, at["point"], at.in_order(names_of(Sd1d::parameters()))});
  if (must_converge) {
    const Tensor verdict = where(converged == 1, 1.0, std::numeric_limits<double>::quiet_NaN());
    found = tree_map([&](const Tensor& f) { return verdict * f; }, found);
  }
  return NamedTensors(fields, found.state)
      .with({{"multiplier", found.multiplier},
             {"residual", error},
             {"iterations", iterations},
             {"converged", converged},
             {"point", at["point"] + 1}});
}

Equations steady_equations(const Sd1dSolver& solver, bool must_converge) {
  const auto diagnostics = [model = solver.model](const NamedTensors& at) {
    return model.diagnose(at.in_order(names_of(Sd1d::fields())), at["multiplier"], at);
  };
  return {
      .diagnostics = diagnostics,
      .exact_step = [=](const NamedTensors& at, const Tensor& /*dt*/) { return next_point(solver, must_converge, at); },
      .iterates = true,
      .refolded = [=](const Variation& /*variation*/) { return steady_equations(solver, true); }};
}

}  // namespace

System Sd1dSolver::system() const {
  System system{.title = "Detachment (SD1D)", .domain = Domain({{"y", model.cells, 1, 0, 0.5}})};
  system.fields = Sd1d::fields();
  system.parameters = Sd1d::parameters();
  if (!densities.empty())
    std::erase_if(system.parameters, [](const Parameter& each) { return each.name == "upstream_density"; });
  system.diagnostics = Sd1d::diagnostics();
  system.reals_per_cell = 1000;
  system.equations = [solver = *this](const RunConstants& /*run*/) { return steady_equations(solver, false); };
  return system;
}

Integrator Sd1dSolver::integrator() const {
  Integrator integrator{.name = "continuation", .reach = endless};
  integrator.carried = [](const System& /*system*/) {
    return std::vector<Quantity>{
        {"multiplier", "source multiplier"}, {"residual"}, {"iterations"}, {"converged"}, {"point", ""}};
  };
  integrator.begin = [multiplier = first_multiplier](const System&, const Equations&, const NamedTensors&) {
    return NamedTensors{
        {"multiplier", multiplier}, {"residual", 0.0}, {"iterations", 0.0}, {"converged", 0.0}, {"point", 0.0}};
  };
  integrator.step = [](const System&, const Equations& equations, const NamedTensors& now, const Tensor& dt) {
    return equations.exact_step(now, dt);
  };
  return integrator;
}

}  // namespace wholestep::plasma::sol
