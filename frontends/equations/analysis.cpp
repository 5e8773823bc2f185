#include "frontends/equations/analysis.h"

#include <algorithm>
#include <utility>

namespace wholestep::equations {
namespace {

using Kind = Condition::Kind;
using Traits = Linearity::Traits;

std::vector<Term> boundary_terms(const Problem& problem, Term term) {
  std::vector<Term> all;
  for (int side = 0; has_name(term->op) && side < 2 * problem.rank(); ++side) {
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
  return op == Op::power || op == Op::function || op == Op::least || op == Op::greatest || is_upwind(op);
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

}  // namespace

void for_each_term(const Problem& problem, const std::vector<Term>& roots, const std::function<void(Term, bool)>& visit,
                   bool from_walls) {
  std::set<std::pair<Term, bool>> seen;
  std::vector<std::pair<Term, bool>> pending;
  for (const Term root : roots) pending.emplace_back(root, from_walls);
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

// Boundary values and constraints make cycles. The traits only ever grow, so passes are repeated until none does.
Traits Linearity::operator()(Term term, bool at_walls) {
  do {
    visited_.clear();
    has_grown_ = false;
    visit(term, at_walls);
  } while (has_grown_);
  settled_.merge(visited_);
  return known_.at({term, at_walls});
}

Traits Linearity::visit(Term term, bool at_walls) {
  Traits& traits = known_[{term, at_walls}];
  if (settled_.contains({term, at_walls}) || !visited_.emplace(term, at_walls).second) return traits;
  const Traits found = find(term, at_walls);
  const Traits before = std::exchange(traits, together(traits, found));
  has_grown_ |= traits.degree != before.degree || traits.is_uneven != before.is_uneven ||
                traits.is_unsteady != before.is_unsteady;
  return traits;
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
  Traits traits = term->op == Op::named ? visit((*term)[0], at_walls) : Traits{unknowns_.contains(term->name) ? 1 : 0};
  if (const Equation* constraint = problem_.constraint_on(term->name); constraint && traits.degree == 0) {
    traits = visit(constraint->term, false);
    if (traits.degree > 0) {
      // A coefficient of the field counts as nonlinear if it changes at all.
      const Traits own = Linearity(problem_, {term->name})(constraint->term);
      traits = together(traits, {own.is_unsteady ? 2 : 1, own.is_uneven, false, term});
    }
  }
  for (int side = 0; at_walls && side < 2 * problem_.rank(); ++side) {
    const Condition* condition = problem_.condition(term->name, side);
    if (condition == nullptr || condition->kind == Kind::flux) continue;
    for (const Term value : condition->terms()) {
      const Traits inner = visit(value, true);
      traits = together(traits, inner);
      if (value != condition->value)
        traits = inner.degree > 0 ? together(traits, {2, true, true, value}) : scaled(traits, value);
    }
  }
  return traits;
}

Traits Linearity::find(Term term, bool at_walls) {
  if (has_name(term->op)) return of_name(term, at_walls);
  std::vector<Traits> in;
  Traits all;
  for (const Term operand : term->operands)
    all = together(all, in.emplace_back(visit(operand, at_walls || reads_neighbours(term->op))));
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

int reach_of(const Problem& problem, const std::vector<Term>& terms, int per_operator) {
  std::map<Term, int> known;
  const std::function<int(Term)> operators = [&](Term term) {
    const auto [entry, is_new] = known.try_emplace(term);
    if (!is_new) return entry->second;
    for (const Term operand : term->operands) entry->second = std::max(entry->second, operators(operand));
    // Two derivatives along one axis meet on the faces.
    const bool is_staggered =
        term->op == Op::derivative && (*term)[0]->op == Op::derivative && (*term)[0]->axis == term->axis;
    if (reads_neighbours(term->op) && !is_staggered) entry->second += is_upwind(term->op) ? 2 : 1;
    return entry->second;
  };
  int most = 0;
  for (const Term term : terms) most = std::max(most, operators(term));
  return std::min(std::int64_t{most} * per_operator, std::ranges::max(problem.axes, {}, &Axis::size).size);
}

}  // namespace wholestep::equations
