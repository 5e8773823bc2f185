#include "frontends/equations/instant.h"

namespace wholestep::equations {

Tensor Instant::values(Term term) {
  if (const auto found = values_.find(term); found != values_.end()) return found->second;
  return values_[term] = evaluate(term);
}

Tensor Instant::indices(int axis, std::int64_t count) const {
  Shape along(problem_.rank(), 1);
  along[axis] = count;
  return reshape(arange(count, DType::float64), along);
}

Tensor Instant::evaluate(Term term) {
  switch (term->op) {
    case Op::number: return number(term->number);
    case Op::parameter:
    case Op::field: return at_[term->name];
    case Op::time: return astype(at_["time"], precision_);
    case Op::named: return values((*term)[0]);
    case Op::coordinate: {
      const Axis& axis = problem_.axes[term->axis];
      const std::int64_t count = shape()[term->axis];
      return astype(axis.origin + (indices(term->axis, count) + axis.shift) * axis.length / count, precision_);
    }
    default: break;
  }
  if (is_reduction(term->op)) return reduced(*term, broadcast_to(values((*term)[0]), shape()));
  if (!is_pointwise(term->op)) term->place.refuse("this space has no such operator");
  Tensors operands;
  for (const Term operand : term->operands) operands.push_back(values(operand));
  return apply_pointwise(*term, operands);
}

Tensor Instant::reduced(const Node& node, const Tensor& operand) {
  Tensor result = operand;
  for (int axis = problem_.rank(); axis-- > 0;) {
    if (!has(node.bits, axis)) continue;
    if (node.op == Op::least || node.op == Op::greatest) {
      result = node.op == Op::least ? min(result, axis, true) : max(result, axis, true);
    } else {
      const double length = node.op == Op::mean ? problem_.axes[axis].length : 1;
      result = sum(result * measure(axis), axis, true) * (1 / length);
    }
  }
  return is_local_ ? stop_gradient(result) : result;
}

std::optional<Tensor> Instant::symbol(Term term, const std::string& field) {
  if (const auto found = symbols_.find({term, field}); found != symbols_.end()) return found->second;
  return symbols_[{term, field}] = find_symbol(term, field);
}

std::optional<Tensor> Instant::find_symbol(Term term, const std::string& field) {
  const Node& node = *term;
  if (node.op == Op::field) return node.name == field ? std::optional(number(1)) : std::nullopt;
  if (node.op == Op::named) return symbol(node[0], field);
  std::optional<Tensor> total;
  const auto add = [&](Term operand, const auto& factor) {
    const std::optional<Tensor> inner = symbol(operand, field);
    if (inner) total = total ? *total + factor() * *inner : factor() * *inner;
  };
  if (node.op == Op::laplacian || node.op == Op::diffuse) {
    for (int axis = 0; axis < problem_.rank(); ++axis) {
      add(node.operands.back(), [&] {
        return node.op == Op::diffuse ? mean(values(node[0])) * second_derivative(axis, field)
                                      : second_derivative(axis, field);
      });
    }
  } else if (node.op == Op::derivative) {
    // Of ddx(k * ddx(f)), with or without the factor.
    const Node& flux = *node[0];
    const std::vector<Term> factors = flux.op == Op::multiply ? flux.operands : node.operands;
    for (std::size_t i = 0; i < factors.size(); ++i) {
      if (factors[i]->op != Op::derivative || factors[i]->axis != node.axis) continue;
      add((*factors[i])[0], [&] {
        return (factors.size() == 2 ? mean(values(factors[1 - i])) : number(1)) * second_derivative(node.axis, field);
      });
    }
  } else if (is_pointwise(node.op)) {
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      add(node[i], [&] {
        // The slope of a sum or a product does not depend on the operand, which thus need not be evaluated.
        const bool is_linear = node.op < Op::divide || (node.op == Op::divide && i == 0);
        Tensors operands;
        for (std::size_t k = 0; k < node.operands.size(); ++k)
          operands.push_back(is_linear && (k == i || node.op < Op::multiply) ? number(1) : values(node[k]));
        const auto of_one = [&](const Tensor& x) {
          Tensors changed = operands;
          changed[i] = x;
          return apply_pointwise(node, changed);
        };
        return mean(real(jvp(of_one, operands[i], zeros_like(operands[i]) + 1).second));
      });
    }
  }
  return total;
}

Tensor Space::residual(const Equation& constraint, const NamedTensors& at, const Tensor& x, bool is_local) const {
  const std::unique_ptr<Instant> now = instant(at.with({{constraint.name, x}}));
  if (is_local) now->keep_local();
  return now->held(constraint.term);
}

LinearMap Space::matrix(const Equation& constraint, const NamedTensors& at, bool is_local) const {
  return [this, &constraint, at, is_local](const Tensor& change) {
    return jvp([&](const Tensor& x) { return residual(constraint, at, x, is_local); }, zeros_like(change), change)
        .second;
  };
}

Tensor pseudo_inverse(const Tensor& symbol) {
  const Tensor vanishes = symbol == 0;
  return where(vanishes, 0, 1 / where(vanishes, 1, symbol));
}

}  // namespace wholestep::equations
