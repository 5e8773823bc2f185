#include <fmt/format.h>

#include <algorithm>

#include "frontends/equations/analysis.h"

namespace wholestep::equations {
namespace {

using Kind = Condition::Kind;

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
    const Linearity::Traits traits = Linearity(problem, {name})(term);
    if (traits.degree == 0) where.refuse(fmt::format("the constraint does not involve {}, so it cannot fix it", name));
    if (traits.degree > 1)
      traits.culprit->place.refuse(fmt::format("the constraint on {0} must be linear in {0}, and this is not", name));
  }
}

bool has_null_space(const Problem& problem, const Equation& constraint) {
  Linearity linearity(problem, {constraint.name});
  // Whether adding a constant to the field adds one to the term.
  std::map<Term, bool> known;
  const std::function<bool(Term)> shifts = [&](Term x) {
    if (x->op == Op::field && x->name == constraint.name) return true;
    if (known.contains(x) || linearity(x).degree == 0) return !known.contains(x) || known.at(x);
    const bool passes = is_pointwise(x->op) || x->op == Op::mean || x->op == Op::integral;
    return known[x] = passes && !linearity(x).is_uneven && std::ranges::all_of(x->operands, shifts);
  };
  const auto loses_constants = [&](Term term) -> std::optional<bool> {
    if (term->op == Op::field || term->op == Op::inflow) return false;
    const bool differentiates = reads_neighbours(term->op) && term->op != Op::div_par &&
                                linearity(term->operands.back()).degree > 0 && shifts(term->operands.back());
    return differentiates ? std::optional(true) : std::nullopt;
  };
  const auto is_open = [&](const Condition& side) {
    return !side.fixes_level() && (side.value == nullptr || linearity(side.value).degree == 0);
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

}  // namespace wholestep::equations
