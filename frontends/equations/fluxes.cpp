#include <fmt/core.h>

#include "frontends/equations/analysis.h"

namespace wholestep::equations {
namespace {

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
  if (condition == nullptr || condition->kind != Condition::Kind::flux) return;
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

}  // namespace

void apply_fluxes(Problem& problem) {
  for (int side = 0; side < 2 * problem.rank(); ++side) {
    for (Equation& rate : problem.rates) apply_flux(problem, rate, side, false);
    for (Equation& constraint : problem.constraints) apply_flux(problem, constraint, side, true);
  }
}

}  // namespace wholestep::equations
