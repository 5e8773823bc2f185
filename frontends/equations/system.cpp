#include "frontends/equations/system.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontends/equations/spectral.h"

namespace wholestep::equations {
namespace {

/// The share of a source that may have no solution, as the errors of differences leave one.
constexpr double tolerable_defect = 0.05;
/// Noise in n cells has a mean of about its rms over the root of n.
constexpr double noise_deviations = 4;

/// None if the domain is a single point.
std::vector<std::string> axes_of(const Problem& problem, Bits bits) {
  std::vector<std::string> names;
  if (std::ranges::max(problem.axes, {}, &Axis::size).size == 1) return names;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (has(bits, axis)) names.push_back(problem.axes[axis].name);
  }
  return names;
}

/// The functions of a System, over a space.
class Recorder {
 public:
  Recorder(std::shared_ptr<const Space> space, std::string carried)
      : space_(std::move(space)), carried_(std::move(carried)) {}

  /// With the fields that follow from the others, up to one of them. Those that go unused cost nothing.
  [[nodiscard]] NamedTensors solved(NamedTensors at, const std::string& until = {}) const {
    for (const Equation& constraint : problem().constraints) {
      if (constraint.name == until) break;
      if (constraint.name != carried_)
        at = at.with({{constraint.name, space_->solve(constraint, at, space_->blank(at)).x}});
    }
    return at;
  }

  [[nodiscard]] Equations::Function rates(std::vector<Term> terms) const {
    return [self = *this, terms = std::move(terms)](const NamedTensors& at) {
      const std::unique_ptr<Instant> now = self.space_->instant(self.solved(at));
      Tensors all;
      for (std::size_t i = 0; i < terms.size(); ++i) {
        const Label label("rate of " + self.problem().rates[i].name);
        all.push_back(now->held(terms[i]));
      }
      return NamedTensors(names_of(self.problem().rates), all);
    };
  }

  /// The diagnostics that vary along so many axes, with only those.
  [[nodiscard]] NamedTensors diagnostics(const NamedTensors& at, std::size_t least_axes, std::size_t most_axes) const {
    const Label label("diagnostics");
    const std::unique_ptr<Instant> now = space_->sampling(solved(at));
    const Domain domain(problem().axes);
    NamedTensors all;
    for (const auto& [name, term, place] : problem().diagnostics) {
      const Profile profile{name, axes_of(problem(), term->varies)};
      if (profile.axes.size() < least_axes || profile.axes.size() > most_axes) continue;
      Shape shape = domain.shape();
      for (int axis = 0; axis < problem().rank(); ++axis) shape[axis] = has(term->varies, axis) ? shape[axis] : 1;
      all = all.with({{name, reshape(broadcast_to(now->values(term), shape), domain.shape_of(profile))}});
    }
    return all;
  }

  [[nodiscard]] NamedTensors derived_fields(const NamedTensors& at) const {
    std::vector<std::string> names = names_of(problem().constraints);
    std::erase(names, carried_);
    return diagnostics(at, problem().rank(), problem().rank()).with({names, solved(at).in_order(names)});
  }

  [[nodiscard]] NamedTensors left_out(const NamedTensors& at) const {
    NamedTensors all;
    for (const Equation& constraint : problem().constraints) {
      if (!has_null_space(problem(), constraint)) continue;
      const Tensor source = space_->to_grid(space_->residual(constraint, solved(at), space_->blank(at)));
      const Tensor level = reshape(space_->sampling(at)->average(source), {});
      all = all.with({{constraint.name, stack({abs(level), sqrt(mean(square(source)))})}});
    }
    return all;
  }

  [[nodiscard]] Equations::Inverse inverse(std::vector<Term> terms) const {
    return [self = *this, terms = std::move(terms)](const NamedTensors& at, const Tensor& step) {
      return self.space_->precondition(terms, self.solved(at), step);
    };
  }

  [[nodiscard]] Equations equations() const {
    const Recorder self = *this;
    const std::size_t rank = problem().rank();
    Equations all{.rates = rates(terms_of(problem().rates)),
                  .diagnostics = [self](const NamedTensors& at) { return self.diagnostics(at, 0, 0); },
                  .profiles = [self, rank](const NamedTensors& at) { return self.diagnostics(at, 1, rank - 1); },
                  .derived_fields = std::bind_front(&Recorder::derived_fields, self),
                  .left_out = std::bind_front(&Recorder::left_out, self),
                  .precondition = inverse(terms_of(problem().rates))};
    if (!carried_.empty()) {
      all.constraint = [self](const NamedTensors& at, const Tensor& guess) {
        return self.space_->solve(*self.problem().constraint_on(self.carried_), self.solved(at, self.carried_), guess);
      };
    }
    std::vector<Term> linear;
    std::vector<Term> rest;
    for (const Parts& parts : problem().parts) {
      linear.push_back(parts.linear);
      rest.push_back(parts.rest);
    }
    const auto spectral = std::dynamic_pointer_cast<const SpectralSpace>(space_);
    if (spectral) {
      all.from_grid = std::bind_front(&Space::from_grid, space_);
      all.to_grid = std::bind_front(&Space::to_grid, space_);
    }
    if (std::ranges::all_of(linear, is_zero)) return all;
    all.split = spectral ? Equations::Split{.coupling = std::bind_front(&SpectralSpace::coupling, spectral)}
                         : Equations::Split{.linear = rates(linear), .precondition = inverse(linear)};
    all.split.rest = rates(rest);
    return all;
  }

 private:
  [[nodiscard]] const Problem& problem() const { return space_->problem(); }

  std::shared_ptr<const Space> space_;
  /// The constrained field of the System, which its integrator solves for.
  std::string carried_;
};

/// Solves each constraint for the initial fields, after the space has read from those what it needs.
void try_constraints(Space& space, const System& system, const RunConstants& run) {
  if (space.problem().constraints.empty()) return;
  const auto to_state = [&](const Tensors& fields) {
    return tree_map([&](const Tensor& x) { return space.from_grid(x); }, fields);
  };
  NamedTensors at(names_of(system.fields), compile(to_state, run.options)(run.initial_fields()));
  at = at.with({{"time", run.start_time}});
  for (const auto& [name, value] : run.parameters.entries()) at = at.with({{name, astype(value, run.precision)}});
  const Shape shape = system.domain.shape();
  const double cells = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
  for (const Equation& constraint : space.problem().constraints) {
    const auto solve = [&] {
      const auto size_at = [&](const Tensor& x) {
        return sqrt(mean(square(space.to_grid(space.residual(constraint, at, x)))));
      };
      const Tensor x = space.solve(constraint, at, space.blank(at)).x;
      return std::pair{x, astype(size_at(x) / maximum(size_at(space.blank(at)), 1e-30), DType::float64)};
    };
    const auto refuse = [&](const std::string& reason) {
      constraint.place.refuse("the constraint has no solution for the initial fields: " + reason);
    };
    try {
      space.prepare(constraint, at, run.options);
      // The first frame shows whether this one converges.
      const bool is_last = &constraint == &space.problem().constraints.back();
      if (is_last && constraint.name == system.constrained_field && !has_null_space(space.problem(), constraint))
        return;
      const auto [x, share] = compile(solve, run.options)();
      const double defect = share.item();
      at = at.with({{constraint.name, x}});
      if (!std::isfinite(defect)) refuse("its coefficients or its source are not finite");
      if (defect <= std::clamp(noise_deviations / std::sqrt(cells), tolerable_defect, 0.5)) continue;
      refuse(has_null_space(space.problem(), constraint)
                 ? fmt::format(
                       "nothing fixes the level of {}, so the source must have a mean of zero, with what enters at "
                       "the walls; {:.0f}% of it is left over. Subtract its mean, or fix the value on a wall",
                       constraint.name, 100 * defect)
                 : fmt::format("the operator is singular, and {:.0f}% of the source is left over", 100 * defect));
    } catch (const SolveError& error) {
      refuse(error.what());
    } catch (const ModelError& error) {
      refuse(fmt::format("its operator is singular ({})", error.what()));
    }
  }
}

/// Whether the terms are kinetics alone, or have a diffusivity or an operand that depends on the fields nonlinearly.
bool may_stiffen(const Problem& problem, const Names& unknowns) {
  Linearity linearity(problem, unknowns);
  const std::vector<Term> rates = terms_of(problem.rates);
  const auto is_nonlinear = [&](Term x) { return linearity(x).degree > 1; };
  if (!contains(problem, rates, [](Term x) { return reads_neighbours(x->op); }))
    return std::ranges::any_of(rates, is_nonlinear);
  return contains(problem, rates, [&](Term x) {
    const bool has_slope =
        x->op == Op::derivative && (*x)[0]->op == Op::multiply && std::ranges::any_of((*x)[0]->operands, [&](Term y) {
          return y->op == Op::derivative && y->axis == x->axis && (*y)[0]->op == Op::field &&
                 unknowns.contains((*y)[0]->name);
        });
    return (x->op == Op::diffuse || x->op == Op::diffuse_par || has_slope) && is_nonlinear(x);
  });
}

System outline(const Problem& problem, SpaceKind space, const FieldLines& lines) {
  std::vector<Parameter> parameters;
  for (const std::string& name : problem.parameters) parameters.push_back({name});
  System system{.title = problem.title, .domain = problem.axes, .parameters = parameters, .reals_per_cell = 0};
  if (space == SpaceKind::field_lines)
    system = lines.family.outline(problem.title, parameters, lines.parallel, lines.targets);
  if (space == SpaceKind::spectral) {
    system.domain.whole_axes = {problem.axes.back().name};
    system.domain.why_whole = "each rank transforms whole rows along " + problem.axes.back().name;
  }
  for (const Equation& rate : problem.rates) system.fields.push_back({rate.name});
  for (const std::string& name : problem.fixed_fields) system.fields.push_back({.name = name, .evolves = false});
  for (const Equation& constraint : problem.constraints) {
    system.derived_fields.push_back({constraint.name});
    if (has_null_space(problem, constraint)) system.floating_fields.push_back(constraint.name);
  }
  for (const auto& [name, term, place] : problem.diagnostics) {
    if (axes_of(problem, term->varies).empty()) {
      system.diagnostics.push_back({name});
    } else if (term->varies == problem.terms->all_axes()) {
      system.derived_fields.push_back({name});
    } else {
      system.profiles.push_back({name, axes_of(problem, term->varies)});
    }
  }
  for (const auto* equations : {&problem.rates, &problem.constraints, &problem.diagnostics})
    system.depends_on_time |= contains(problem, terms_of(*equations), [](Term x) { return x->op == Op::time; });
  system.reals_per_cell += 15 * static_cast<int>(system.fields.size() + system.derived_fields.size());
  return system;
}

}  // namespace

WrittenSystem system_of(Problem written, SpaceKind kind, const FieldLines& lines) {
  apply_fluxes(written);
  lower(written, kind);
  order_constraints(written);
  const std::vector<std::string> evolving = names_of(written.rates);
  const Names unknowns(evolving.begin(), evolving.end());
  written.parts = split(written, terms_of(written.rates), unknowns,
                        kind == SpaceKind::spectral ? Coefficients::uniform : Coefficients::steady);
  WrittenSystem result{
      .system = outline(written, kind, lines),
      .may_stiffen = may_stiffen(written, unknowns),
      .is_limited = contains(written, terms_of(written.rates), [](Term x) { return is_upwind(x->op); })};
  written.parameters = names_of(result.system.parameters);
  const auto problem = std::make_shared<const Problem>(std::move(written));

  std::shared_ptr<const GridSpace> grid;
  if (kind == SpaceKind::grid) grid = std::make_shared<GridSpace>(problem, DType::float64);
  if (kind == SpaceKind::field_lines) {
    grid = std::make_shared<FieldLineSpace>(problem, DType::float64, lines,
                                            [=] { return fold(*problem, lines, lines.family.chosen, DType::float64); });
  }
  if (grid) result.check = std::bind_front(&GridSpace::check_conditions, grid);
  for (const Equation& constraint : problem->constraints) {
    using enum GridSpace::Solver;
    const GridSpace::Solver solver = grid                                ? grid->solver_for(constraint)
                                     : is_diagonal(*problem, constraint) ? transforms
                                                                         : multigrid;
    const char* const how = solver == transforms ? "transforms"
                            : solver == banded   ? "banded elimination"
                            : grid               ? "GMRES with multigrid"
                                                 : "GMRES, preconditioned by transforms";
    result.notes.push_back(fmt::format("{} is solved by {}{}", constraint.name, how,
                                       has_null_space(*problem, constraint) ? ", with a mean of zero" : ""));
    if (solver != multigrid) continue;
    // Its integrator then starts each solve from the last.
    if (result.system.constrained_field.empty()) result.system.constrained_field = constraint.name;
    result.system.reals_per_cell += 100;
  }

  result.system.equations = [=, system = result.system](const RunConstants& run) {
    std::shared_ptr<Space> space;
    if (kind == SpaceKind::spectral) space = std::make_shared<SpectralSpace>(problem, run.precision);
    if (kind == SpaceKind::grid) space = std::make_shared<GridSpace>(problem, run.precision);
    if (kind == SpaceKind::field_lines) {
      validate(lines.family.chosen, run.options);
      auto folded = compile([&] { return fold(*problem, lines, lines.family.chosen, run.precision); }, run.options)();
      space = std::make_shared<FieldLineSpace>(problem, run.precision, lines, [=] { return folded; });
    }
    try_constraints(*space, system, run);
    Equations equations = Recorder(space, system.constrained_field).equations();
    equations.refolded = [=](const Variation& variation) -> std::optional<Equations> {
      if (!variation.reshapes) return std::nullopt;
      return Recorder(dynamic_cast<const FieldLineSpace&>(*space).reshaped(variation.parameters, problem),
                      system.constrained_field)
          .equations();
    };
    return equations;
  };
  return result;
}

}  // namespace wholestep::equations
