#include "frontends/io/config/functions.h"

#include <wholestep/ops.h>

#include <algorithm>
#include <array>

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

Tensor heaviside(const Operand& x) { return astype(x > 0, DType::float64); }

constexpr std::array operators{
    Function{"+", 2, fold<(operator+)>},  Function{"-", 2, fold<(operator-)>}, Function{"*", 2, fold<(operator*)>},
    Function{"/", 2, fold<(operator/)>},  Function{"%", 2, fold<(operator%)>}, Function{"^", 2, fold<pow>},
    Function{"~", 1, unary<(operator-)>}, Function{"s", 1, unary<square>},
};

constexpr std::array functions{
    Function{"sin", 1, unary<sin>},
    Function{"cos", 1, unary<cos>},
    Function{"tan", 1, unary<tan>},
    Function{"exp", 1, unary<exp>},
    Function{"log", 1, unary<log>},
    Function{"sqrt", 1, unary<sqrt>},
    Function{"abs", 1, unary<abs>},
    Function{"min", Function::any_number, fold<minimum>},
    Function{"max", Function::any_number, fold<maximum>},
    Function{"H", 1, unary<heaviside>},
};

}  // namespace

const Function& operator_for(char symbol) {
  return *std::ranges::find(operators, std::string_view(&symbol, 1), &Function::name);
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
