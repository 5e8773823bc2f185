#include <fmt/core.h>

#include <algorithm>

#include "frontends/equations/analysis.h"

namespace wholestep::equations {
namespace {

bool has_conductivity(Op op) { return op == Op::diffuse || op == Op::diffuse_par; }
bool is_diffusion(Op op) { return op != Op::derivative && op != Op::advect; }

/// A divergence in a sum, times multiplier / divisor.
struct Divergence {
  Term term;
  Term multiplier;
  Term divisor;
};

struct Closed {
  Term term;
  /// The first of those that it has closed, and the first two diffusions with different divisors.
  std::optional<Divergence> first;
  std::vector<Divergence> diffusions;
  /// Whether any of them has a conductivity of its own, and whether any has a divisor that varies in space.
  bool conducts = false;
  bool is_uneven = false;
};

/// Closes the divergences that make up a sum at one wall.
class Closer {
 public:
  Closer(Terms& terms, int side, std::function<bool(Term)> counts)
      : terms_(terms), side_(side), counts_(std::move(counts)) {}

  Closed operator()(Term term) {
    if (const auto found = known_.find(term); found != known_.end()) return found->second;
    return known_[term] = find(term);
  }

 private:
  Closed find(Term term) {
    const Node& node = *term;
    const Term one = terms_.number(1);
    switch (node.op) {
      case Op::add: return sum(term, (*this)(node[0]), (*this)(node[1]));
      case Op::subtract: return sum(term, (*this)(node[0]), times((*this)(node[1]), terms_.number(-1), one));
      case Op::negate: return scaled(term, 0, terms_.number(-1), one);
      case Op::divide: return scaled(term, 0, one, node[1]);
      case Op::multiply:
        for (const std::size_t i : {1, 0}) {
          const Node& factor = *node[1 - i];
          const bool is_ratio = factor.op == Op::divide;
          if (Closed all = scaled(term, i, is_ratio ? factor[0] : &factor, is_ratio ? factor[1] : one); all.first)
            return all;
        }
        return {term};
      case Op::derivative:
      case Op::advect: return node.axis == side_ / 2 ? divergence(term) : Closed{term};
      case Op::laplacian:
      case Op::diffuse:
      case Op::laplacian_perp:
      case Op::diffuse_par: return divergence(term);
      default: return {term};
    }
  }

  Closed divergence(Term term) {
    if (!counts_(term)) return {term};
    Node node = *term;
    node.bits |= 1U << side_;
    const Divergence own{term, terms_.number(1), terms_.number(1)};
    return {terms_.make(node), own, std::vector(is_diffusion(node.op) ? 1 : 0, own), has_conductivity(node.op)};
  }

  Closed sum(Term term, Closed a, const Closed& b) {
    if (!a.first && !b.first) return {term};
    if (a.first && b.first && a.first->term == b.first->term && a.first->divisor == b.first->divisor)
      a.first->multiplier = terms_.add(a.first->multiplier, b.first->multiplier);
    for (const Divergence& each : b.diffusions) {
      if (a.diffusions.size() < 2 && std::ranges::count(a.diffusions, each.divisor, &Divergence::divisor) == 0)
        a.diffusions.push_back(each);
    }
    return {terms_.with(term, {a.term, b.term}), a.first ? a.first : b.first, a.diffusions, a.conducts || b.conducts,
            a.is_uneven || b.is_uneven};
  }

  Closed times(Closed part, Term multiplier, Term divisor) {
    const auto scale = [&](Divergence& x) {
      x = {x.term, terms_.multiply(multiplier, x.multiplier), terms_.multiply(divisor, x.divisor)};
    };
    if (part.first) scale(*part.first);
    std::ranges::for_each(part.diffusions, scale);
    return part;
  }

  /// Only a capacity may vary in space.
  Closed scaled(Term term, std::size_t operand, Term multiplier, Term divisor) {
    if (multiplier->varies != 0) return {term};
    Closed part = times((*this)((*term)[operand]), multiplier, divisor);
    if (!part.first || (divisor->varies != 0 && !part.conducts)) return {term};
    part.is_uneven |= divisor->varies != 0;
    std::vector<Term> operands = term->operands;
    operands[operand] = part.term;
    part.term = terms_.with(term, operands);
    return part;
  }

  Terms& terms_;
  int side_;
  std::function<bool(Term)> counts_;
  std::map<Term, Closed> known_;
};

void apply_flux(const Problem& problem, Equation& equation, int side, bool is_constraint) {
  const Condition* condition = problem.condition(equation.name, side);
  if (condition == nullptr || condition->kind != Condition::Kind::flux) return;
  Terms& terms = *problem.terms;
  Linearity linearity(problem, {equation.name});
  // The divergences in a constraint's source are not its field's flux.
  const auto [closed, first, diffusions, conducts, is_uneven] =
      Closer(terms, side, [&](Term x) { return !is_constraint || linearity(x).degree > 0; })(equation.term);
  if (!first) {
    throw InputError(
        fmt::format("{} is a flux, but the equation of {} has no divergence along {} to carry it: a term such "
                    "as diffuse(k, {}), with no factor that varies in space",
                    condition->context, equation.name, "xyz"[side / 2], equation.name));
  }
  if (is_uneven && diffusions.size() > 1 && !is_zero(condition->value)) {
    diffusions[1].term->place.refuse(
        fmt::format("this has another divisor than the diffusion before it, so it is not clear what a flux of {} "
                    "carries; divide their sum by the capacity",
                    equation.name));
  }
  Term inflow = terms.make({.op = Op::inflow, .operands = {condition->value}, .axis = side, .place = equation.place});
  if (is_constraint) inflow = terms.multiply(first->multiplier, inflow);
  // In diffuse(k, T)/c the flux is k times the slope, but in laplacian(u)/Re it is the slope over Re.
  const bool has_capacity = conducts && diffusions.size() == 1;
  const Term capacity = is_constraint ? first->divisor : has_capacity ? diffusions[0].divisor : terms.number(1);
  equation.term = terms.add(closed, terms.apply(Op::divide, {inflow, capacity}));
}

}  // namespace

void apply_fluxes(Problem& problem) {
  for (int side = 0; side < 2 * problem.rank(); ++side) {
    for (Equation& rate : problem.rates) apply_flux(problem, rate, side, false);
    for (Equation& constraint : problem.constraints) apply_flux(problem, constraint, side, true);
  }
}

}  // namespace wholestep::equations
