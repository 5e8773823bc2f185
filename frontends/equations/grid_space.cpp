#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "frontends/equations/grid.h"

namespace wholestep::equations {
namespace {

/// Multiplies each mode of a field, in the sines, cosines or waves that fit its boundaries.
LinearMap by_modes(const GridInstant& grid, int rank, const std::string& field, const Tensor& factors) {
  struct Reflected {
    int axis;
    bool is_sine;
    int type;
  };
  std::vector<Reflected> walls;
  std::vector<int> periodic;
  for (int axis = 0; axis < rank; ++axis) {
    const bool low = grid.is_odd(field, 2 * axis);
    if (grid.line(axis).is_periodic) periodic.push_back(axis);
    if (!grid.line(axis).is_periodic) walls.push_back({axis, low, low == grid.is_odd(field, 2 * axis + 1) ? 2 : 4});
  }
  return [=](Tensor x) {
    const Label label("solve by transforms");
    const Shape shape = x.shape();
    for (const auto& [axis, is_sine, type] : walls) x = is_sine ? dst(x, type, axis) : dct(x, type, axis);
    for (const int axis : std::views::reverse(periodic)) x = axis == periodic.back() ? rfft(x, axis) : fft(x, axis);
    x = factors * x;
    for (const int axis : periodic) x = axis == periodic.back() ? irfft(x, shape[axis], axis) : ifft(x, axis);
    for (const auto& [axis, is_sine, type] : std::views::reverse(walls))
      x = is_sine ? idst(x, type, axis) : idct(x, type, axis);
    return x;
  };
}

/// z + inverse(b - matrix z), for z = first(b).
TensorsMap corrected(const TensorsMap& first, const TensorsMap& matrix, const TensorsMap& inverse) {
  return [=](const Tensors& b) {
    const Tensors z = first(b);
    return tree_map(std::plus(), z, inverse(tree_map(std::minus(), b, matrix(z))));
  };
}

}  // namespace

std::unique_ptr<GridInstant> GridSpace::grid_instant(const NamedTensors& at) const {
  return std::make_unique<GridInstant>(problem(), at, precision());
}

GridSpace::Solver GridSpace::solver_for(const Equation& constraint) const {
  if (is_separable(problem(), constraint)) return Solver::transforms;
  const bool is_line =
      problem().rank() == 1 && problem().periodic_axes() == 0 && !has_null_space(problem(), constraint);
  return is_line || reach({constraint.term}) == 0 ? Solver::banded : Solver::multigrid;
}

// Next to a wall, the polynomial of order 4 reads one cell further than the differences do.
int GridSpace::reach(const std::vector<Term>& terms) const {
  return reach_of(problem(), terms, problem().order == 2 ? 1 : 4);
}

MultigridOptions GridSpace::multigrid_options(const Equation& constraint) const {
  return {.reach = reach({constraint.term}) + 1};
}

void GridSpace::prepare(const Equation& constraint, const NamedTensors& at, const CompileOptions& options) {
  if (solver_for(constraint) != Solver::multigrid) return;
  MultigridOptions cycle = multigrid_options(constraint);
  cycle.sharding = options.sharding;
  NamedTensors known;
  for (const auto& [name, value] : at.entries())
    known = known.with(
        {{name, cycle.independent.empty() && ranks::is_scattered(value) ? Tensor(ranks::collect(value)) : value}});
  const LinearMap stencil = matrix(constraint, known, true);
  const auto in_float64 = [&](const Tensor& x) { return astype(stencil(astype(x, precision())), DType::float64); };
  cycles_[constraint.name] = multigrid(in_float64, Domain(problem().axes).shape(), cycle);
}

Solution GridSpace::solve(const Equation& constraint, const NamedTensors& at, const Tensor& guess) const {
  const Label label("solve for " + constraint.name);
  const Tensor source = -residual(constraint, at, blank(at));
  const Solver solver = solver_for(constraint);
  if (solver == Solver::transforms) {
    const std::unique_ptr<GridInstant> grid = grid_instant(at);
    const Tensor factors = pseudo_inverse(grid->symbol(constraint.term, constraint.name).value());
    const bool is_uniform = factors.size() == 1;
    return directly(is_uniform ? factors * source
                               : by_modes(*grid, problem().rank(), constraint.name, factors)(source));
  }
  SolveOptions options = problem().solve;
  options.guess = guess;
  if (solver == Solver::banded) {
    const LinearMap stencil = matrix(constraint, at, true);
    const TensorsMap inverse =
        line_inverse([&](const Tensors& x) { return Tensors{stencil(x[0])}; }, {source}, reach({constraint.term}));
    options.preconditioner.apply = [inverse](const Tensor& b) { return inverse({b})[0]; };
  } else if (cycles_.contains(constraint.name)) {
    options.preconditioner = cycles_.at(constraint.name);
  }
  if (has_null_space(problem(), constraint)) {
    options.project = [&](const Tensor& x) { return x - grid_instant(at)->average(x); };
  }
  return linear_solve(matrix(constraint, at), source, options);
}

TensorsMap GridSpace::mean_inverse(const std::vector<Term>& rates, const NamedTensors& at, const Tensor& step) const {
  const std::unique_ptr<GridInstant> grid = grid_instant(at);
  std::vector<LinearMap> inverses;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const std::string& field = problem().rates[i].name;
    // Growth is left to the iteration, since its inverse may have a pole.
    const Tensor symbol = minimum(grid->symbol(rates[i], field).value_or(zeros({}, precision())), 0);
    const Tensor factors = 1 / (1 - astype(step, precision()) * symbol);
    const LinearMap scale = [=](const Tensor& x) { return factors * x; };
    inverses.push_back(factors.size() == 1 ? scale : by_modes(*grid, problem().rank(), field, factors));
  }
  return [=](Tensors b) {
    for (std::size_t i = 0; i < b.size(); ++i) b[i] = inverses[i](b[i]);
    return b;
  };
}

// Lines see the true coefficients and the coupling of the fields, and transforms the long waves across the lines. Those
// come last, which makes the result conserve whatever a single field does.
TensorsMap GridSpace::precondition(const std::vector<Term>& rates, const NamedTensors& at, const Tensor& step) const {
  const std::vector<std::string> names = names_of(problem().rates);
  const TensorsMap shifted = [=, this](const Tensors& change) {
    const auto local_rates = [&](const Tensors& fields) {
      const std::unique_ptr<Instant> now = instant(at.with({names, fields}));
      now->keep_local();
      Tensors all;
      for (const Term rate : rates) all.push_back(now->held(rate));
      return all;
    };
    return tree_map([&](const Tensor& x, const Tensor& rate) { return x - astype(step, precision()) * rate; }, change,
                    jvp(local_rates, at.in_order(names), change).second);
  };
  const auto lines = [&] { return line_inverse(shifted, at.in_order(names), reach(rates)); };
  if (reach(rates) == 0 || (problem().rank() == 1 && problem().periodic_axes() == 0)) return lines();
  const TensorsMap transforms = mean_inverse(rates, at, step);
  const bool needs_no_lines = std::ranges::all_of(std::views::iota(std::size_t{0}, rates.size()), [&](std::size_t i) {
    const Linearity::Traits traits = Linearity(problem(), {names.begin(), names.end()})(rates[i]);
    return traits.degree < 2 && !traits.is_uneven && solver_for({names[i], rates[i]}) == Solver::transforms;
  });
  if (!transforms) return lines();
  return needs_no_lines ? transforms : corrected(lines(), shifted, transforms);
}

void GridSpace::check_conditions() const {
  const Problem& all = problem();
  std::set<std::pair<std::string, int>> used;
  const auto record_all = [&] {
    const Tensor field = zeros(Domain(all.axes).shape(), precision());
    NamedTensors at{{"time", zeros({})}};
    for (const auto& names : {names_of(all.rates), all.fixed_fields, names_of(all.constraints)})
      at = at.with({names, Tensors(names.size(), field)});
    const auto grid = grid_instant(at.with({all.parameters, Tensors(all.parameters.size(), ones({}, precision()))}));
    for (const auto* equations : {&all.constraints, &all.rates, &all.diagnostics}) {
      for (const Equation& equation : *equations) grid->values(equation.term);
    }
    used = grid->used_conditions();
    return field;
  };
  std::ignore = compile(record_all).dump("graph");
  for (const auto& [name, sides] : all.boundaries) {
    for (int side = 0; side < 2 * all.rank(); ++side) {
      const std::optional<Condition>& condition = sides.at(side);
      if (!condition || condition->value == nullptr || used.contains({name, side})) continue;
      const bool has_equation =
          all.constraint_on(name) != nullptr || std::ranges::count(all.rates, name, &Equation::name) > 0;
      const bool is_flux = condition->kind == Condition::Kind::flux;
      if ((is_flux && has_equation) ||
          (is_zero(condition->value) && (is_flux || condition->kind == Condition::Kind::neumann)))
        continue;
      throw InputError(fmt::format("{} would have no effect, since no derivative along {} reads {} on that wall",
                                   condition->context, "xyz"[side / 2], name));
    }
  }
}

}  // namespace wholestep::equations
