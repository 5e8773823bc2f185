#include "frontends/io/config/functions.h"

#include <wholestep/ops.h>

#include <algorithm>
#include <array>
#include <numbers>

namespace wholestep::config {
namespace {

using Arguments = std::span<const Tensor>;

template <Tensor (*operation)(const Operand&)>
Tensor unary(Arguments arguments) {
  return operation(arguments.front());
}

template <Tensor (*operation)(const Operand&, const Operand&)>
Tensor fold(Arguments arguments) {
  Tensor result = arguments.front();
  for (const Tensor& next : arguments.subspan(1)) result = operation(result, next);
  return result;
}

/// 1 or 0, in the precision of the arguments.
template <Tensor (*comparison)(const Operand&, const Operand&)>
Tensor truth_of(Arguments x) {
  return astype(comparison(x[0], x[1]), (x[0] + x[1]).dtype());
}

Tensor heaviside(const Operand& x) { return astype(x > 0, x.tensor.dtype()); }
Tensor choose(Arguments x) { return where(x[0] != 0, x[1], x[2]); }
Tensor bound(Arguments x) { return clip(x[0], x[1], x[2]); }

/// The density of a normal distribution, as in BOUT++.
Tensor gauss(Arguments x) {
  const double height = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return x.size() == 1 ? height * exp(-0.5 * square(x[0])) : height / x[1] * exp(-0.5 * square(x[0] / x[1]));
}

Tensor sech(const Operand& x) { return 1 / cosh(x); }

constexpr std::array operators{
    Function{"+", 2, fold<(operator+)>},       Function{"-", 2, fold<(operator-)>},
    Function{"*", 2, fold<(operator*)>},       Function{"/", 2, fold<(operator/)>},
    Function{"%", 2, fold<(operator%)>},       Function{"^", 2, fold<pow>},
    Function{"~", 1, unary<(operator-)>},      Function{"s", 1, unary<square>},
    Function{"<", 2, truth_of<(operator<)>},   Function{"<=", 2, truth_of<(operator<=)>},
    Function{">", 2, truth_of<(operator>)>},   Function{">=", 2, truth_of<(operator>=)>},
    Function{"==", 2, truth_of<(operator==)>}, Function{"!=", 2, truth_of<(operator!=)>},
};

constexpr std::array functions{
    Function{"sin", 1, unary<sin>},
    Function{"cos", 1, unary<cos>},
    Function{"tan", 1, unary<tan>},
    Function{"asin", 1, unary<arcsin>},
    Function{"acos", 1, unary<arccos>},
    Function{"atan", 1, unary<arctan>},
    Function{"atan2", 2, fold<arctan2>},
    Function{"sinh", 1, unary<sinh>},
    Function{"cosh", 1, unary<cosh>},
    Function{"tanh", 1, unary<tanh>},
    Function{"sech", 1, unary<sech>},
    Function{"erf", 1, unary<erf>},
    Function{"erfc", 1, unary<erfc>},
    Function{"gauss", 2, gauss, 1},
    Function{"exp", 1, unary<exp>},
    Function{"log", 1, unary<log>},
    Function{"log10", 1, unary<log10>},
    Function{"sqrt", 1, unary<sqrt>},
    Function{"abs", 1, unary<abs>},
    Function{"min", Function::any_number, fold<minimum>},
    Function{"max", Function::any_number, fold<maximum>},
    Function{"clip", 3, bound},
    Function{"H", 1, unary<heaviside>},
    Function{"sign", 1, unary<sign>},
    Function{"where", 3, choose},
};

}  // namespace

const Function& operator_for(std::string_view symbol) { return *std::ranges::find(operators, symbol, &Function::name); }

bool is_step(const Function& function) {
  return function.name == "H" || function.name == "sign" ||
         function.name.find_first_of("<=>") != std::string_view::npos;
}

const Function* find_function(std::string_view name) {
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  names.reserve(functions.size());
  for (const Function& function : functions) names.emplace_back(function.name);
  return names;
}

}  // namespace wholestep::config
