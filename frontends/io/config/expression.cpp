#include "frontends/io/config/expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "frontends/io/spelling.h"

namespace wholestep::config {
namespace {

constexpr std::string_view greek_pi = "π";

bool is_digit(unsigned char letter) { return std::isdigit(letter) != 0; }
bool starts_name(unsigned char letter) { return std::isalpha(letter) != 0 || letter == '_'; }
bool continues_name(unsigned char letter) { return starts_name(letter) || is_digit(letter) || letter == ':'; }
bool starts_character(unsigned char byte) { return (byte & 0xC0) != 0x80; }

/// Recursive descent over
///
///   sum     = product {("+" | "-") product}
///   product = signed {("*" | "/" | "%") signed}
///   signed  = ("+" | "-") signed | primary [("^" | "**") signed]
///   primary = number | name | name "(" sum {"," sum} ")" | "(" sum ")"
class Parser {
 public:
  Parser(std::string_view text, std::string_view context) : text_(text), context_(context) {}

  Expression parse() && {
    sum();
    if (!rest().empty()) fail("expected an operator");
    return std::move(terms_);
  }

 private:
  void sum() {
    product();
    while (const char symbol = take_one_of("+-")) {
      product();
      emit(symbol);
    }
  }

  void product() {
    signed_power();
    while (const char symbol = at_multiple_of_pi() ? '*' : take_one_of("*/%")) {
      signed_power();
      emit(symbol);
    }
  }

  // Every cycle of the grammar passes through here, so this is where depth is counted.
  void signed_power() {
    if (depth_++ > max_expression_depth) fail(fmt::format("it is nested more than {} deep", max_expression_depth));
    if (const char sign = take_one_of("+-")) {
      signed_power();
      if (sign == '-') emit('~');
    } else {
      power();
    }
    --depth_;
  }

  void power() {
    primary();
    if (!take("^") && !take("**")) return;
    signed_power();
    // The commonest power by far is a square, and a product gives the same many times sooner.
    const auto* exponent = std::get_if<double>(&terms_.back());
    if (exponent == nullptr || *exponent != 2) return emit('^');
    terms_.back() = Call{&operator_for('s'), 1};
  }

  void primary() {
    const char next = rest().empty() ? '\0' : rest().front();
    if (is_digit(next) || next == '.') {
      number();
    } else if (starts_name(next)) {
      name_or_call();
    } else if (take(greek_pi)) {
      terms_.emplace_back("pi");
    } else if (take("(")) {
      sum();
      close_parenthesis();
    } else {
      fail("expected a number, a name or '('");
    }
  }

  void number() {
    double value = 0;
    const auto [end, error] = std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
    if (error != std::errc()) fail("this is not a number that float64 can hold");
    position_ = end - text_.data();
    terms_.emplace_back(value);
  }

  void name_or_call() {
    const std::size_t start = position_;
    while (position_ < text_.size() && continues_name(text_[position_])) ++position_;
    const std::string name(text_.substr(start, position_ - start));
    if (take("(")) {
      call(name, start);
    } else {
      terms_.emplace_back(name);
    }
  }

  void call(const std::string& name, std::size_t start) {
    const Function* function = find_function(name);
    if (function == nullptr) {
      fail_at(start,
              fmt::format("there is no function '{}'; the functions are {}", name, io::listed(function_names())));
    }
    std::size_t count = 0;
    do {
      sum();
      ++count;
    } while (take(","));
    close_parenthesis();
    if (function->arguments != Function::any_number && function->arguments != count) {
      fail_at(start, fmt::format("{} takes {} argument, not {}", name, function->arguments, count));
    }
    terms_.emplace_back(Call{function, count});
  }

  void close_parenthesis() {
    if (!take(")")) fail("expected ')'");
  }

  /// True between the 2 and the pi of "2pi".
  bool at_multiple_of_pi() {
    return (rest().starts_with("pi") || rest().starts_with(greek_pi)) && is_digit(text_[position_ - 1]);
  }

  void emit(char symbol) {
    const Function& function = operator_for(symbol);
    terms_.emplace_back(Call{&function, function.arguments});
  }

  /// What is left to read, from the next character that is not a space.
  std::string_view rest() {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    return text_.substr(position_);
  }

  bool take(std::string_view token) {
    if (!rest().starts_with(token)) return false;
    position_ += token.size();
    return true;
  }

  /// The symbol taken, or zero.
  char take_one_of(std::string_view symbols) {
    return rest().substr(0, 1).find_first_of(symbols) == 0 ? text_[position_++] : '\0';
  }

  [[noreturn]] void fail(const std::string& problem) const { fail_at(position_, problem); }

  [[noreturn]] void fail_at(std::size_t position, const std::string& problem) const {
    const auto column = 1 + std::ranges::count_if(text_.substr(0, position), starts_character);
    const std::string place = position == text_.size() ? "the end" : fmt::format("character {}", column);
    throw InputError(fmt::format("{}, at {} of the expression: {}", context_, place, problem));
  }

  std::string_view text_;
  std::string_view context_;
  std::size_t position_ = 0;
  std::size_t depth_ = 0;
  Expression terms_;
};

}  // namespace

Expression parse_expression(std::string_view text, const std::string& context) {
  if (const auto length = std::ranges::count_if(text, starts_character); length > max_expression_length) {
    throw InputError(fmt::format("{}: the expression has {} characters and the limit is {}; give its parts names",
                                 context, length, max_expression_length));
  }
  return Parser(text, context).parse();
}

Tensor evaluate(const Expression& expression, const Variables& variables) {
  std::vector<Tensor> stack;
  for (const Term& term : expression) {
    if (const auto* call = std::get_if<Call>(&term)) {
      const auto first = stack.end() - call->arguments;
      *first = call->function->apply({first, stack.end()});
      stack.erase(first + 1, stack.end());
    } else if (const auto* name = std::get_if<std::string>(&term)) {
      stack.push_back(variables.at(*name));
    } else {
      stack.emplace_back(std::get<double>(term));
    }
  }
  return stack.back();
}

}  // namespace wholestep::config
