#include "frontends/equations/analysis.h"

#include <fmt/format.h>

#include <algorithm>

namespace wholestep::equations {
namespace {

using Kind = Condition::Kind;
using Traits = Linearity::Traits;

std::vector<Term> boundary_terms(const Problem& problem, Term term) {
  std::vector<Term> all;
  for (int side = 0; (term->op == Op::field || term->op == Op::named) && side < 2 * problem.rank(); ++side) {
    if (const Condition* condition = problem.condition(term->name, side); condition && condition->kind != Kind::flux)
      std::ranges::copy(condition->terms(), std::back_inserter(all));
  }
  return all;
}

Traits together(const Traits& a, const Traits& b) {
  return {std::max(a.degree, b.degree), a.is_uneven || b.is_uneven, a.is_unsteady || b.is_unsteady,
          a.culprit != nullptr ? a.culprit : b.culprit};
}

bool is_bilinear(Op op) {
  return op == Op::multiply || op == Op::diffuse || op == Op::diffuse_par || op == Op::bracket;
}

bool is_nonlinear(Op op) {
  return op == Op::power || op == Op::function || op == Op::least || op == Op::greatest || op == Op::advect;
}

class Splitter {
 public:
  Splitter(const Problem& problem, const Names& unknowns, Coefficients coefficients)
      : problem_(problem),
        terms_(*problem.terms),
        linearity_(problem, unknowns),
        unknowns_(unknowns),
        is_uniform_(coefficients == Coefficients::uniform) {}

  Parts operator()(Term term) {
    if (!known_.contains(term)) {
      const Parts parts = find(term);
      known_[term] = is_zero(parts.linear) ? Parts{parts.linear, term} : parts;
    }
    return known_.at(term);
  }

 private:
  Parts find(Term term) {
    const Term zero = terms_.number(0);
    const Traits traits = linearity_(term);
    if (traits.degree == 0) return {zero, term};
    if (!is_uniform_ && traits.degree == 1 && !traits.is_unsteady) return {term, zero};
    if (term->op == Op::field) return unknowns_.contains(term->name) ? Parts{term, zero} : of_solved(term);
    if (term->op == Op::add || term->op == Op::subtract) {
      const Parts a = (*this)((*term)[0]);
      const Parts b = (*this)((*term)[1]);
      return {terms_.with(term, {a.linear, b.linear}), terms_.with(term, {a.rest, b.rest})};
    }
    const std::optional<std::size_t> passed = linear_operand(term);
    if (!passed) return {zero, term};
    const Parts inner = (*this)((*term)[*passed]);
    const auto of = [&](Term part) {
      std::vector<Term> operands = term->operands;
      operands[*passed] = part;
      return terms_.with(term, operands);
    };
    return {of(inner.linear), of(inner.rest)};
  }

  Parts of_solved(Term field) {
    const Term residual = problem_.constraint_on(field->name)->term;
    if (!is_uniform_) return {terms_.number(0), field};
    const auto [own, source] = split(problem_, {residual}, {field->name}, Coefficients::uniform)[0];
    if (Linearity(problem_, {field->name})(source).degree > 0) return {terms_.number(0), field};
    return (*this)(
        terms_.make({.op = Op::inverse, .operands = {own, terms_.apply(Op::negate, {source})}, .name = field->name}));
  }

  /// That over whose parts the term distributes. At a wall the parts would have other conditions than the whole.
  std::optional<std::size_t> linear_operand(Term term) {
    const auto is_coefficient = [&](Term x) {
      return is_uniform_ ? is_constant(x) : !linearity_.is_changing(x) && linearity_(x).degree == 0;
    };
    if (term->op == Op::multiply && is_coefficient((*term)[0])) return 1;
    if (term->op == Op::multiply || term->op == Op::divide)
      return is_coefficient((*term)[1]) ? std::optional<std::size_t>(0) : std::nullopt;
    if (term->op == Op::inverse) return 1;
    const bool has_no_walls = is_uniform_ || problem_.periodic_axes() == terms_.all_axes();
    const bool is_operator =
        term->op == Op::derivative || term->op == Op::laplacian || term->op == Op::inverse_laplacian;
    if (term->op == Op::negate || term->op == Op::mean || term->op == Op::integral || (is_operator && has_no_walls))
      return 0;
    return std::nullopt;
  }

  const Problem& problem_;
  Terms& terms_;
  Linearity linearity_;
  Names unknowns_;
  bool is_uniform_;
  std::map<Term, Parts> known_;
};

/// Closes the divergences that make up a sum, and notes the coefficient of the first.
class Closer {
 public:
  Closer(Terms& terms, int side) : terms_(terms), side_(side) {}

  Term closed(Term term, Term factor) {
    if (const auto found = known_.find(term); found != known_.end()) return found->second;
    return known_[term] = find(term, factor);
  }

  [[nodiscard]] Term first_factor() const { return first_factor_; }

 private:
  Term find(Term term, Term factor) {
    std::vector<Term> in = term->operands;
    const auto negated = [&] { return terms_.apply(Op::negate, {factor}); };
    switch (term->op) {
      case Op::add: return terms_.with(term, {closed(in[0], factor), closed(in[1], factor)});
      case Op::subtract: return terms_.with(term, {closed(in[0], factor), closed(in[1], negated())});
      case Op::negate: return terms_.with(term, {closed(in[0], negated())});
      case Op::multiply:
      case Op::divide: {
        const std::size_t scaled = term->op == Op::multiply && in[0]->varies == 0 ? 1 : 0;
        if (in[1 - scaled]->varies != 0) return term;
        in[scaled] = closed(in[scaled], terms_.apply(term->op, {factor, in[1 - scaled]}));
        return terms_.with(term, in);
      }
      case Op::derivative:
      case Op::advect:
        if (term->axis != side_ / 2) return term;
        [[fallthrough]];
      case Op::laplacian:
      case Op::diffuse:
      case Op::laplacian_perp:
      case Op::diffuse_par: {
        if (first_factor_ == nullptr) first_factor_ = factor;
        Node node = *term;
        node.bits |= 1U << side_;
        return terms_.make(node);
      }
      default: return term;
    }
  }

  Terms& terms_;
  int side_;
  Term first_factor_ = nullptr;
  std::map<Term, Term> known_;
};

void apply_flux(const Problem& problem, Equation& equation, int side, bool is_constraint) {
  const Condition* condition = problem.condition(equation.name, side);
  if (condition == nullptr || condition->kind != Kind::flux) return;
  Terms& terms = *problem.terms;
  Closer closer(terms, side);
  const Term closed = closer.closed(equation.term, terms.number(1));
  if (closer.first_factor() == nullptr) {
    throw InputError(
        fmt::format("{} is a flux, but the equation of {} has no divergence along {} to carry it: a term such "
                    "as diffuse(k, {}), with no factor that varies in space",
                    condition->context, equation.name, "xyz"[side / 2], equation.name));
  }
  const Term inflow =
      terms.make({.op = Op::inflow, .operands = {condition->value}, .axis = side, .place = equation.place});
  equation.term = terms.add(closed, is_constraint ? terms.multiply(closer.first_factor(), inflow) : inflow);
}

/// Whether every operator between the residual and the field passes a test, which may skip what lies below it.
bool all_on_way(Term root, Linearity& linearity, const std::function<std::optional<bool>(Term)>& test) {
  std::set<std::pair<Term, bool>> seen;
  const std::function<bool(Term, bool)> passes = [&](Term term, bool at_walls) {
    if (linearity(term, at_walls).degree == 0 || !seen.emplace(term, at_walls).second) return true;
    if (const std::optional<bool> verdict = test(term)) return *verdict;
    return std::ranges::all_of(term->operands,
                               [&](Term x) { return passes(x, at_walls || reads_neighbours(term->op)); });
  };
  return passes(root, false);
}

bool all_sides(const Problem& problem, const std::string& name, const std::function<bool(const Condition&)>& test) {
  for (int side = 0; side < 2 * problem.rank(); ++side) {
    if (const Condition* condition = problem.condition(name, side); condition && !test(*condition)) return false;
  }
  return true;
}

}  // namespace

std::vector<Term> Condition::terms() const {
  std::vector<Term> all{value, a, b};
  std::erase(all, nullptr);
  return all;
}

const Condition* Problem::condition(const std::string& name, int side) const {
  const auto found = boundaries.find(name);
  return found != boundaries.end() && found->second.at(side) ? &*found->second.at(side) : nullptr;
}

const Equation* Problem::constraint_on(const std::string& name) const {
  const auto found = std::ranges::find(constraints, name, &Equation::name);
  return found == constraints.end() ? nullptr : &*found;
}

bool Problem::is_fixed(const std::string& name) const { return std::ranges::count(fixed_fields, name) > 0; }

Bits Problem::periodic_axes() const {
  Bits bits = 0;
  for (const auto& [name, sides] : boundaries) {
    for (int side = 0; side < 2 * rank(); ++side) {
      if (sides.at(side) && sides.at(side)->kind == Kind::periodic) bits |= 1U << (side / 2);
    }
  }
  return bits;
}

void for_each_term(const Problem& problem, const std::vector<Term>& roots,
                   const std::function<void(Term, bool)>& visit) {
  std::set<std::pair<Term, bool>> seen;
  std::vector<std::pair<Term, bool>> pending;
  for (const Term root : roots) pending.emplace_back(root, false);
  while (!pending.empty()) {
    const auto [term, at_walls] = pending.back();
    pending.pop_back();
    if (!seen.emplace(term, at_walls).second) continue;
    visit(term, at_walls);
    for (const Term operand : term->operands) pending.emplace_back(operand, at_walls || reads_neighbours(term->op));
    for (const Term value : at_walls ? boundary_terms(problem, term) : std::vector<Term>())
      pending.emplace_back(value, true);
  }
}

bool contains(const Problem& problem, const std::vector<Term>& roots, const std::function<bool(Term)>& test) {
  bool found = false;
  for_each_term(problem, roots, [&](Term term, bool /*at_walls*/) { found = found || test(term); });
  return found;
}

std::vector<Term> terms_of(const std::vector<Equation>& equations) {
  std::vector<Term> terms;
  for (const Equation& equation : equations) terms.push_back(equation.term);
  return terms;
}

// A term that is met again on the way, through a boundary value or a constraint, counts as a plain unknown or constant.
Traits Linearity::operator()(Term term, bool at_walls) {
  const int plain = term->op == Op::field && unknowns_.contains(term->name) ? 1 : 0;
  const auto [entry, is_new] = known_.try_emplace({term, at_walls}, Traits{plain});
  if (is_new) entry->second = find(term, at_walls);
  return entry->second;
}

bool Linearity::is_changing(Term term) const {
  return contains(problem_, {term},
                  [&](Term x) { return x->op == Op::time || (x->op == Op::field && !problem_.is_fixed(x->name)); });
}

Traits Linearity::scaled(Traits traits, Term coefficient) const {
  traits.is_uneven |= coefficient->varies != 0;
  traits.is_unsteady |= is_changing(coefficient);
  return traits;
}

Traits Linearity::of_name(Term term, bool at_walls) {
  Traits traits = term->op == Op::named ? (*this)((*term)[0]) : Traits{unknowns_.contains(term->name) ? 1 : 0};
  if (const Equation* constraint = problem_.constraint_on(term->name); constraint && traits.degree == 0) {
    const Traits own = Linearity(problem_, {term->name})(constraint->term);
    traits = (*this)(constraint->term);
    // A coefficient of the field counts as nonlinear if it depends on the unknowns at all.
    if (traits.degree > 0) traits = together(traits, {own.is_unsteady ? 2 : 1, own.is_uneven, false, term});
  }
  for (int side = 0; at_walls && side < 2 * problem_.rank(); ++side) {
    const Condition* condition = problem_.condition(term->name, side);
    if (condition == nullptr || condition->kind == Kind::flux) continue;
    for (const Term value : condition->terms()) {
      const Traits inner = (*this)(value, true);
      traits = together(traits, inner);
      if (value != condition->value)
        traits = inner.degree > 0 ? together(traits, {2, true, true, value}) : scaled(traits, value);
    }
  }
  return traits;
}

Traits Linearity::find(Term term, bool at_walls) {
  if (term->op == Op::field || term->op == Op::named) return of_name(term, at_walls);
  std::vector<Traits> in;
  Traits all;
  for (const Term operand : term->operands)
    all = together(all, in.emplace_back((*this)(operand, at_walls || reads_neighbours(term->op))));
  if (term->op == Op::inverse) return in[1];
  if (all.degree == 0) return {};
  const bool is_product = is_bilinear(term->op) || term->op == Op::divide;
  if (is_product && in[1].degree == 0) return scaled(all, (*term)[1]);
  if (is_bilinear(term->op) && in[0].degree == 0) return scaled(all, (*term)[0]);
  return is_product || is_nonlinear(term->op) ? together(all, {.degree = 2, .culprit = term}) : all;
}

std::vector<Parts> split(const Problem& problem, const std::vector<Term>& terms, const Names& unknowns,
                         Coefficients coefficients) {
  Splitter splitter(problem, unknowns, coefficients);
  std::vector<Parts> all;
  for (const Term term : terms) all.push_back(splitter(term));
  return all;
}

void order_constraints(Problem& problem) {
  std::vector<Equation> ordered;
  std::vector<std::string> chain;
  const std::function<void(const Equation&)> place = [&](const Equation& constraint) {
    if (std::ranges::count(ordered, constraint.name, &Equation::name) > 0) return;
    if (const auto first = std::ranges::find(chain, constraint.name); first != chain.end()) {
      constraint.place.refuse(fmt::format("the constraints form a cycle, {} -> {}, but each is solved by itself",
                                          fmt::join(first, chain.end(), " -> "), constraint.name));
    }
    chain.push_back(constraint.name);
    for_each_term(problem, {constraint.term}, [&](Term term, bool /*at_walls*/) {
      const Equation* other = term->op == Op::field ? problem.constraint_on(term->name) : nullptr;
      if (other != nullptr && other != &constraint) place(*other);
    });
    chain.pop_back();
    ordered.push_back(constraint);
  };
  std::ranges::for_each(problem.constraints, place);
  problem.constraints = ordered;
  for (const auto& [name, term, where] : problem.constraints) {
    const Traits traits = Linearity(problem, {name})(term);
    if (traits.degree == 0) where.refuse(fmt::format("the constraint does not involve {}, so it cannot fix it", name));
    if (traits.degree > 1)
      traits.culprit->place.refuse(fmt::format("the constraint on {0} must be linear in {0}, and this is not", name));
  }
}

void apply_fluxes(Problem& problem) {
  for (int side = 0; side < 2 * problem.rank(); ++side) {
    for (Equation& rate : problem.rates) apply_flux(problem, rate, side, false);
    for (Equation& constraint : problem.constraints) apply_flux(problem, constraint, side, true);
  }
}

bool has_null_space(const Problem& problem, const Equation& constraint) {
  Linearity linearity(problem, {constraint.name});
  const auto is_field = [&](Term x) { return x->op == Op::field && x->name == constraint.name; };
  const auto loses_constants = [&](Term term) -> std::optional<bool> {
    if (term->op == Op::field || term->op == Op::inflow) return false;
    const bool differentiates =
        reads_neighbours(term->op) && term->op != Op::div_par && is_field(term->operands.back());
    return differentiates ? std::optional(true) : std::nullopt;
  };
  const auto is_open = [&](const Condition& side) {
    const bool fixes_value = side.kind == Kind::dirichlet || (side.kind == Kind::robin && !is_zero(side.a));
    return !fixes_value && (side.value == nullptr || linearity(side.value).degree == 0);
  };
  return all_on_way(constraint.term, linearity, loses_constants) && all_sides(problem, constraint.name, is_open);
}

bool is_separable(const Problem& problem, const Equation& constraint) {
  Linearity linearity(problem, {constraint.name});
  const auto is_even = [&](Term term) -> std::optional<bool> {
    if (term->op == Op::field) return term->name == constraint.name;
    if (term->op == Op::derivative) {
      const Node& inner = *(*term)[0];
      return inner.op == Op::derivative && inner.axis == term->axis && inner[0]->op == Op::field &&
             inner[0]->name == constraint.name;
    }
    const bool passes = is_pointwise(term->op) || term->op == Op::laplacian || term->op == Op::diffuse;
    return passes ? std::nullopt : std::optional(false);
  };
  const auto reflects = [&](const Condition& side) {
    if (side.kind == Kind::periodic) return true;
    return problem.order == 2 && side.kind != Kind::robin && side.kind != Kind::free &&
           linearity(side.value, true).degree == 0;
  };
  return !linearity(constraint.term).is_uneven && all_on_way(constraint.term, linearity, is_even) &&
         all_sides(problem, constraint.name, reflects);
}

int reach_of(const Problem& problem, const std::vector<Term>& terms, int per_operator) {
  std::map<Term, int> known;
  const std::function<int(Term)> operators = [&](Term term) {
    const auto [entry, is_new] = known.try_emplace(term);
    if (!is_new) return entry->second;
    for (const Term operand : term->operands) entry->second = std::max(entry->second, operators(operand));
    // Two derivatives along one axis meet on the faces.
    const bool is_staggered =
        term->op == Op::derivative && (*term)[0]->op == Op::derivative && (*term)[0]->axis == term->axis;
    if (reads_neighbours(term->op) && !is_staggered) entry->second += term->op == Op::advect ? 2 : 1;
    return entry->second;
  };
  int most = 0;
  for (const Term term : terms) most = std::max(most, operators(term));
  return std::min<std::int64_t>(most * per_operator, std::ranges::max(problem.axes, {}, &Axis::size).size);
}

}  // namespace wholestep::equations
