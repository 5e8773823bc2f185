#include "frontends/equations/complex.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace wholestep::equations {
namespace {

using Arguments = std::span<const Tensor>;

/// Longer products would swell the graph.
constexpr double highest_expanded_power = 8;

Term call(Terms& terms, std::string name, Pointwise function, std::vector<Term> operands) {
  return terms.make(
      {.op = Op::function, .operands = std::move(operands), .name = std::move(name), .function = function});
}

Term squared_modulus(Terms& terms, Term re, Term im) {
  return terms.add(terms.multiply(re, re), terms.multiply(im, im));
}

Complex product_of(Terms& terms, const Complex& a, const Complex& b) {
  return multilinear(terms, [&](const std::vector<Term>& x) { return terms.multiply(x[0], x[1]); }, {a, b});
}

Complex conjugate_of(Terms& terms, const Complex& z) { return {z.re, terms.apply(Op::negate, {z.im})}; }

/// Through tensors that are complex.
Complex by_complex_function(Terms& terms, Node node, const std::vector<Complex>& operands) {
  for (const auto& [re, im] : operands) {
    node.operands.push_back(call(terms, "complex", [](Arguments x) { return complex(x[0], x[1]); }, {re, im}));
  }
  try {
    std::ignore = apply_pointwise(node, Tensors(operands.size(), std::complex(1.0, 1.0)));
  } catch (const ModelError&) {
    node.place.refuse(
        fmt::format("{} has no meaning for a complex value; take abs, real or imag of it first", node.name));
  }
  const Term value = terms.make(std::move(node));
  return {call(terms, "real", [](Arguments x) { return real(x[0]); }, {value}),
          call(terms, "imag", [](Arguments x) { return imag(x[0]); }, {value})};
}

Complex power_of(Terms& terms, const Node& node, const Complex& z) {
  const double n = node.number;
  if (n < 1 || n > highest_expanded_power || n != std::floor(n)) return by_complex_function(terms, node, {z});
  Complex result = z;
  for (int i = 1; i < n; ++i) result = product_of(terms, result, z);
  return result;
}

Complex of_reals(Terms& terms, Node node, const std::vector<Complex>& operands) {
  for (const Complex& x : operands) node.operands.push_back(x.re);
  // |z|^2 is a polynomial, though |z| has a kink.
  if (const Term x = node[0]; node.op == Op::power && x->name == "hypot" && x->op == Op::function) {
    node.operands = {squared_modulus(terms, (*x)[0], (*x)[1])};
    node.number /= 2;
  }
  return {terms.make(std::move(node)), terms.number(0)};
}

}  // namespace

Complex multilinear(Terms& terms, const RealOperation& operation, const std::vector<Complex>& operands) {
  std::array<Term, 2> parts{terms.number(0), terms.number(0)};
  for (Bits imaginary = 0; imaginary < 1U << operands.size(); ++imaginary) {
    std::vector<Term> chosen;
    for (int i = 0; const auto& [re, im] : operands) chosen.push_back(has(imaginary, i++) ? im : re);
    const int power_of_i = std::popcount(imaginary);
    Term& part = parts.at(power_of_i % 2);
    part = terms.apply(power_of_i % 4 < 2 ? Op::add : Op::subtract, {part, operation(chosen)});
  }
  return {parts[0], parts[1]};
}

Complex pointwise(Terms& terms, const Node& node, const std::vector<Complex>& operands) {
  const Complex& a = operands.front();
  const Complex& b = operands.back();
  const Term zero = terms.number(0);
  if (node.name == "real") return {a.re, zero};
  if (node.name == "imag") return {a.im, zero};
  if (node.name == "conj") return conjugate_of(terms, a);
  if (std::ranges::all_of(operands, &Complex::is_real)) return of_reals(terms, node, operands);
  if (node.name == "abs")
    return {call(terms, "hypot", [](Arguments x) { return hypot(x[0], x[1]); }, {a.re, a.im}), zero};
  switch (node.op) {
    case Op::add:
    case Op::subtract: return {terms.apply(node.op, {a.re, b.re}), terms.apply(node.op, {a.im, b.im})};
    case Op::negate: return {terms.apply(node.op, {a.re}), terms.apply(node.op, {a.im})};
    case Op::multiply: return product_of(terms, a, b);
    case Op::divide: {
      const Complex top = b.is_real() ? a : product_of(terms, a, conjugate_of(terms, b));
      const Term bottom = b.is_real() ? b.re : squared_modulus(terms, b.re, b.im);
      return {terms.apply(Op::divide, {top.re, bottom}), terms.apply(Op::divide, {top.im, bottom})};
    }
    case Op::power: return power_of(terms, node, a);
    default: return by_complex_function(terms, node, operands);
  }
}

}  // namespace wholestep::equations
