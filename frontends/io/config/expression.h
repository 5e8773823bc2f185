#pragma once

#include <wholestep/tensor.h>

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "frontends/io/config/functions.h"

namespace wholestep::config {

inline constexpr std::size_t max_expression_length = 10'000;
/// Bounds both the nesting within an expression and a chain of keys that refer to one another.
inline constexpr std::size_t max_expression_depth = 100;

struct Call {
  const Function* function;
  std::size_t arguments;
};

/// A number, a name, or a call on the values of the terms before it.
using Term = std::variant<double, std::string, Call>;

/// Terms in postfix order, so that evaluation needs no recursion however long the expression is.
using Expression = std::vector<Term>;

using Variables = std::map<std::string, Tensor>;

/// The bytes of the text that a term stands for, its operands included.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// What equations add to expressions.
struct Grammar {
  /// More functions. They are parsed, and not evaluated here.
  std::vector<const Function*> operators;
  /// Whether the text is "a = b", which stands for a - b.
  bool is_equation = false;
  /// Gives what to add to the message about a mistake.
  std::function<std::string(Span)> mark;
};

struct ParsedExpression {
  Expression terms;
  std::vector<Span> spans;
};

[[nodiscard]] ParsedExpression parse_with_spans(std::string_view text, const std::string& context,
                                                const Grammar& grammar);

/// A mistake in the text is an InputError that starts with `context` and points at the place.
[[nodiscard]] Expression parse_expression(std::string_view text, const std::string& context);

/// Every name must be among the variables. Like any use of tensors, this is recorded inside a compiled function.
[[nodiscard]] Tensor evaluate(const Expression& expression, const Variables& variables);

}  // namespace wholestep::config
