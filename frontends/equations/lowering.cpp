#include "frontends/equations/lowering.h"

#include <cmath>

namespace wholestep::equations {
namespace {

bool is_laplacian_of(Term b, Term a) {
  return (b->op == Op::laplacian && (*b)[0] == a) || (a->op == Op::inverse_laplacian && (*a)[0] == b);
}

/// rest + slope * coordinate, with a slope that is uniform.
struct Ramp {
  Term rest;
  Term slope;
};

class Lowerer {
 public:
  Lowerer(const Problem& problem, SpaceKind space)
      : terms_(*problem.terms),
        space_(space),
        periodic_(space == SpaceKind::spectral ? terms_.all_axes()
                  : space == SpaceKind::grid   ? problem.periodic_axes()
                                               : 0) {}

  Term operator()(Term term) {
    if (const auto found = known_.find(term); found != known_.end()) return found->second;
    return known_[term] = find(term);
  }

 private:
  Term find(Term term) {
    std::vector<Term> in;
    for (const Term operand : term->operands) in.push_back((*this)(operand));
    if (term->op == Op::diffuse || term->op == Op::diffuse_par) in[0] = as_diffusivity(in[0]);
    if (space_ == SpaceKind::field_lines) return terms_.with(term, in);
    switch (term->op) {
      case Op::derivative: {
        const auto [rest, slope] = ramp_in(in[0], term->axis);
        return terms_.add(terms_.with(term, {rest}), slope);
      }
      case Op::laplacian: return terms_.with(term, {without_ramps(in[0])});
      case Op::diffuse: return diffusion(term, in[0], in[1]);
      case Op::bracket: return bracket(in[0], in[1], term->place);
      default: return terms_.with(term, in);
    }
  }

  Ramp ramp_in(Term term, int axis) {
    const Ramp none{term, terms_.number(0)};
    if (!has(term->varies & periodic_, axis)) return none;
    if (const auto found = ramps_.find({term, axis}); found != ramps_.end()) return found->second;
    if (term->op == Op::coordinate) return {terms_.number(0), terms_.number(1)};
    const bool is_sum = term->op == Op::add || term->op == Op::subtract || term->op == Op::negate;
    const bool is_multiple = (term->op == Op::multiply && (*term)[0]->varies == 0) ||
                             ((term->op == Op::multiply || term->op == Op::divide) && (*term)[1]->varies == 0);
    if (!is_sum && !is_multiple) return none;
    std::vector<Term> rests;
    std::vector<Term> slopes;
    for (const Term operand : term->operands) {
      const Ramp part = is_multiple && operand->varies == 0 ? Ramp{operand, operand} : ramp_in(operand, axis);
      rests.push_back(part.rest);
      slopes.push_back(part.slope);
    }
    return ramps_[{term, axis}] = {terms_.with(term, rests), terms_.with(term, slopes)};
  }

  Term without_ramps(Term term) {
    for (int axis = 0; axis < terms_.rank(); ++axis) term = ramp_in(term, axis).rest;
    return term;
  }

  /// Ahead of a front, rounding takes a field a little below zero, where a fractional power of it must still be zero.
  Term as_diffusivity(Term k) {
    const bool is_root = k->op == Op::power && k->changes && k->number > 1 && k->number != std::floor(k->number);
    if (is_root) {
      const Pointwise positive_part = [](std::span<const Tensor> x) { return where(x[0] <= 0, 0, x[0]); };
      return terms_.with(
          k,
          {terms_.make({.op = Op::function, .operands = k->operands, .name = "positive", .function = positive_part})});
    }
    if (k->op != Op::multiply && k->op != Op::divide && k->op != Op::add) return k;
    if (const auto found = diffusivities_.find(k); found != diffusivities_.end()) return found->second;
    return diffusivities_[k] =
               terms_.with(k, {as_diffusivity((*k)[0]), k->op == Op::divide ? (*k)[1] : as_diffusivity((*k)[1])});
  }

  Term diffusion(Term written, Term k, Term f) {
    const Place& place = written->place;
    const Term rest = without_ramps(f);
    const bool is_by_axes = space_ == SpaceKind::spectral && k->varies != 0;
    Term total = is_by_axes ? terms_.number(0)
                 : space_ == SpaceKind::grid
                     ? terms_.with(written, {k, rest})
                     : terms_.multiply(k, terms_.make({.op = Op::laplacian, .operands = {rest}, .place = place}));
    for (int axis = 0; axis < terms_.rank(); ++axis) {
      const Term slope =
          terms_.add(is_by_axes ? terms_.derivative(rest, axis, place) : terms_.number(0), ramp_in(f, axis).slope);
      total = terms_.add(total, terms_.derivative(terms_.multiply(k, slope), axis, place));
    }
    return total;
  }

  Term bracket(Term a, Term b, const Place& place) {
    const Term a0 = without_ramps(a);
    const Term b0 = without_ramps(b);
    // All of da/di db/dj that has a part of a ramp in it.
    const auto with_ramps = [&](int i, int j) {
      const Term of_b = ramp_in(b, j).slope;
      return terms_.add(terms_.multiply(ramp_in(a, i).slope, terms_.add(terms_.derivative(b0, j, place), of_b)),
                        terms_.multiply(of_b, terms_.derivative(a0, i, place)));
    };
    return terms_.add(periodic_bracket(a0, b0, place), terms_.subtract(with_ramps(0, 1), with_ramps(1, 0)));
  }

  Term periodic_bracket(Term a, Term b, const Place& place) {
    const auto ddx = [&](Term f) { return terms_.derivative(f, 0, place); };
    const auto ddy = [&](Term f) { return terms_.derivative(f, 1, place); };
    const auto curl_of = [&](Term f, Term g) {
      return terms_.subtract(ddx(terms_.multiply(f, ddy(g))), ddy(terms_.multiply(f, ddx(g))));
    };
    const Term plain = terms_.subtract(terms_.multiply(ddx(a), ddy(b)), terms_.multiply(ddy(a), ddx(b)));
    // Arakawa's (1966) mean of three forms conserves energy and enstrophy.
    if (space_ == SpaceKind::grid)
      return terms_.multiply(terms_.number(1.0 / 3), terms_.add(plain, terms_.subtract(curl_of(a, b), curl_of(b, a))));
    if (terms_.rank() != 2) return plain;
    if (is_laplacian_of(a, b)) return terms_.apply(Op::negate, {periodic_bracket(b, a, place)});
    if (!is_laplacian_of(b, a)) return terms_.apply(Op::negate, {curl_of(b, a)});
    // Basdevant (1983): a flow's own vorticity need not be transformed.
    const Term product = terms_.multiply(ddx(a), ddy(a));
    const Term contrast = terms_.subtract(terms_.multiply(ddx(a), ddx(a)), terms_.multiply(ddy(a), ddy(a)));
    return terms_.add(terms_.subtract(ddy(ddy(product)), ddx(ddx(product))), ddx(ddy(contrast)));
  }

  Terms& terms_;
  SpaceKind space_;
  Bits periodic_;
  std::map<Term, Term> known_;
  std::map<Term, Term> diffusivities_;
  std::map<std::pair<Term, int>, Ramp> ramps_;
};

}  // namespace

void lower(Problem& problem, SpaceKind space) {
  Lowerer lowered(problem, space);
  for (auto* equations : {&problem.rates, &problem.constraints, &problem.diagnostics}) {
    for (Equation& equation : *equations) equation.term = lowered(equation.term);
  }
  for (auto& [name, sides] : problem.boundaries) {
    for (std::optional<Condition>& side : sides) {
      if (!side) continue;
      for (Term* term : {&side->value, &side->a, &side->b}) *term = *term != nullptr ? lowered(*term) : nullptr;
    }
  }
}

}  // namespace wholestep::equations
