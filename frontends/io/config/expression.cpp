#include "frontends/io/config/expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "frontends/io/spelling.h"

namespace wholestep::config {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;
/// Those of other languages, from which ours are too far to be guessed.
constexpr std::array other_spellings{
    Spelling{"ln", "log(a)"},
    Spelling{"pow", "a^b"},
    Spelling{"heaviside", "H(a)"},
    Spelling{"sech", "1/cosh(a)"},
    Spelling{"arctan", "atan(a)"},
    Spelling{"dx", "ddx(f)"},
    Spelling{"grad", "ddx(f) and ddy(f), or for its divergence laplacian(f) or diffuse(k, f)"},
    Spelling{"div", "ddx(a) + ddy(b), or for that of a gradient laplacian(f) or diffuse(k, f)"}};

constexpr std::string_view greek_pi = "π";

bool is_digit(unsigned char letter) { return std::isdigit(letter) != 0; }
bool starts_name(unsigned char letter) { return std::isalpha(letter) != 0 || letter == '_'; }
bool continues_name(unsigned char letter) { return starts_name(letter) || is_digit(letter) || letter == ':'; }
bool starts_character(unsigned char byte) { return (byte & 0xC0) != 0x80; }

/// Recursive descent over
///
///   comparison = sum [("<" | "<=" | ">" | ">=" | "==" | "!=") sum]
///   sum        = product {("+" | "-") product}
///   product    = signed {("*" | "/" | "%") signed}
///   signed     = ("+" | "-") signed | primary [("^" | "**") signed]
///   primary    = number | name | name "(" comparison {"," comparison} ")" | "(" comparison ")"
class Parser {
 public:
  Parser(std::string_view text, std::string_view context, const Grammar& grammar)
      : text_(text), context_(context), grammar_(grammar) {}

  ParsedExpression parse() && {
    const std::size_t start = here();
    if (grammar_.is_equation) {
      sum();
      if (rest().empty()) fail("expected '=', as in \"laplacian(phi) = w\"");
      if (!take("==") && !take("=")) fail_for_operator("'='");
      sum();
      emit("-", start);
    } else {
      comparison();
    }
    if (!rest().empty()) fail_for_operator("an operator");
    return {std::move(terms_), std::move(spans_)};
  }

 private:
  void comparison() {
    const std::size_t start = here();
    sum();
    const std::string_view symbol = take_comparison();
    if (symbol.empty()) return;
    sum();
    emit(symbol, start);
    if (const std::size_t next = here(); !take_comparison().empty())
      fail_at({next, position_}, "comparisons do not chain; write (a < b)*(b < c)");
  }

  void sum() {
    const std::size_t start = here();
    product();
    for (std::string_view symbol; !(symbol = take_one_of({"+", "-"})).empty();) {
      product();
      emit(symbol, start);
    }
  }

  void product() {
    const std::size_t start = here();
    signed_power();
    for (std::string_view symbol; !(symbol = at_multiple_of_pi() ? "*" : take_one_of({"*", "/", "%"})).empty();) {
      signed_power();
      emit(symbol, start);
    }
  }

  // Every cycle of the grammar passes through here, so this is where depth is counted.
  void signed_power() {
    if (depth_++ > max_expression_depth) fail(fmt::format("it is nested more than {} deep", max_expression_depth));
    const std::size_t start = here();
    if (const std::string_view sign = take_one_of({"+", "-"}); !sign.empty()) {
      signed_power();
      if (sign == "-") emit("~", start);
    } else {
      power();
    }
    --depth_;
  }

  void power() {
    const std::size_t start = here();
    primary();
    if (!take("^") && !take("**")) return;
    signed_power();
    // The commonest power by far is a square, and a product gives the same many times sooner.
    const auto* exponent = std::get_if<double>(&terms_.back());
    if (exponent == nullptr || *exponent != 2) return emit("^", start);
    terms_.pop_back();
    spans_.pop_back();
    emit("s", start);
  }

  void primary() {
    const std::size_t start = here();
    const char next = rest().empty() ? '\0' : rest().front();
    if (is_digit(next) || next == '.') {
      number();
    } else if (starts_name(next)) {
      name_or_call();
    } else if (take(greek_pi)) {
      push("pi", start);
    } else if (take("(")) {
      comparison();
      close_parenthesis();
    } else {
      fail("expected a number, a name or '('");
    }
  }

  void number() {
    const std::size_t start = position_;
    double value = 0;
    const auto [end, error] = std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
    if (error != std::errc()) fail("this is not a number that float64 can hold");
    end_ = position_ = end - text_.data();
    push(value, start);
  }

  void name_or_call() {
    const std::size_t start = position_;
    end_ = position_ = end_of_name(start);
    const Span span{start, end_};
    const std::string name(text_.substr(start, end_ - start));
    if (take("(")) {
      call(name, span);
    } else {
      push(name, start);
    }
  }

  [[nodiscard]] const Function& function_named(const std::string& name, Span span) const {
    const auto own = std::ranges::find(grammar_.operators, name, &Function::name);
    if (own != grammar_.operators.end()) return **own;
    if (const Function* function = find_function(name)) return *function;
    const auto usual = std::ranges::find(other_spellings, name, &Spelling::first);
    if (usual != other_spellings.end())
      fail_at(span, fmt::format("there is no function '{}'; write {}", name, usual->second));
    std::vector<std::string> names = function_names();
    for (const Function* more : grammar_.operators) names.emplace_back(more->name);
    const std::string nearest = io::nearest(name, names);
    const auto shortened =
        std::ranges::find_if(names, [&](const std::string& x) { return name.size() > 2 && x.starts_with(name); });
    fail_at(span, fmt::format("there is no function '{0}'; the nearest is '{1}', and a product is written {0}*(...). "
                              "The functions are {2}",
                              name, shortened == names.end() ? nearest : *shortened, io::listed(names)));
  }

  void call(const std::string& name, Span span) {
    const Function& function = function_named(name, span);
    std::size_t count = 0;
    do {
      comparison();
      ++count;
    } while (take(","));
    close_parenthesis();
    const std::size_t most = function.arguments;
    if (most != Function::any_number && (count > most || count + function.optional < most)) {
      fail_at({span.begin, end_},
              fmt::format("{} takes {}{} argument{}, not {}", name, function.optional > 0 ? "up to " : "", most,
                          most == 1 ? "" : "s", count));
    }
    push(Call{&function, count}, span.begin);
  }

  void close_parenthesis() {
    if (!take(")")) fail_for_operator("')'");
  }

  /// True between the 2 and the pi of "2pi".
  bool at_multiple_of_pi() {
    return (rest().starts_with("pi") || rest().starts_with(greek_pi)) && is_digit(text_[position_ - 1]);
  }

  void push(Term term, std::size_t start) {
    terms_.push_back(std::move(term));
    spans_.push_back({start, end_});
  }

  void emit(std::string_view symbol, std::size_t start) {
    const Function& function = operator_for(symbol);
    push(Call{&function, function.arguments}, start);
  }

  [[nodiscard]] std::size_t end_of_name(std::size_t start) const {
    return std::find_if_not(text_.begin() + start, text_.end(), continues_name) - text_.begin();
  }

  std::size_t here() { return text_.size() - rest().size(); }

  /// What is left to read, from the next character that is not a space.
  std::string_view rest() {
    constexpr std::string_view no_break_space = "\u00A0";
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    while (text_.substr(position_).starts_with(no_break_space))
      position_ = std::min(text_.find_first_not_of(" \t\r\n", position_ + no_break_space.size()), text_.size());
    return text_.substr(position_);
  }

  bool take(std::string_view token) {
    if (!rest().starts_with(token)) return false;
    end_ = position_ += token.size();
    return true;
  }

  /// The first that is there, or nothing.
  std::string_view take_one_of(std::initializer_list<std::string_view> symbols) {
    const auto* const taken = std::ranges::find_if(symbols, [&](std::string_view symbol) { return take(symbol); });
    return taken == symbols.end() ? std::string_view() : *taken;
  }

  std::string_view take_comparison() { return take_one_of({"<=", ">=", "==", "!=", "<", ">"}); }

  [[noreturn]] void fail_for_operator(const std::string& expected) {
    const char next = rest().empty() ? '\0' : rest().front();
    if (!starts_name(next) && !is_digit(next) && next != '(') fail("expected " + expected);
    const std::string_view before = text_.substr(spans_.back().begin, spans_.back().end - spans_.back().begin);
    const std::size_t end = std::max(end_of_name(position_), position_ + 1);
    const bool is_short = before.size() <= 12 && spans_.back().end == end_ && next != '(';
    fail_at({position_, end},
            fmt::format("expected {}; a product needs its *, as in {}*{}", expected, is_short ? before : "2",
                        is_short ? text_.substr(position_, end - position_) : "(x + 1)"));
  }

  [[noreturn]] void fail(const std::string& problem) const { fail_at({position_, position_ + 1}, problem); }

  [[noreturn]] void fail_at(Span span, const std::string& problem) const {
    const auto column = 1 + std::ranges::count_if(text_.substr(0, span.begin), starts_character);
    const std::string place = span.begin == text_.size() ? "the end" : fmt::format("character {}", column);
    throw InputError(fmt::format("{}, at {} of the expression: {}{}", context_, place, problem,
                                 grammar_.mark ? grammar_.mark(span) : ""));
  }

  std::string_view text_;
  std::string_view context_;
  const Grammar& grammar_;
  std::size_t position_ = 0;
  /// Of the last token that was taken.
  std::size_t end_ = 0;
  std::size_t depth_ = 0;
  Expression terms_;
  std::vector<Span> spans_;
};

}  // namespace

ParsedExpression parse_with_spans(std::string_view text, const std::string& context, const Grammar& grammar) {
  if (const auto length = std::ranges::count_if(text, starts_character); length > max_expression_length) {
    throw InputError(fmt::format("{}: the expression has {} characters and the limit is {}; give its parts names",
                                 context, length, max_expression_length));
  }
  return Parser(text, context, grammar).parse();
}

Expression parse_expression(std::string_view text, const std::string& context) {
  return parse_with_spans(text, context, {}).terms;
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
