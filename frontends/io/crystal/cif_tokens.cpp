#include "frontends/io/crystal/cif_tokens.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>

namespace wholestep::io::cif {
namespace {

bool is_blank(unsigned char letter) { return letter <= ' '; }

class Scanner {
 public:
  Scanner(std::string_view text, const std::string& file, const Warn& warn) : rest_(text), file_(file), warn_(warn) {}

  Token next() {
    skip_blanks_and_comments();
    if (rest_.empty()) return {Token::Kind::end, {.line = line_}};
    if (rest_.front() == ';' && at_line_start_) return {Token::Kind::value, text_field()};
    if (rest_.front() == '\'' || rest_.front() == '"') return {Token::Kind::value, quoted_value()};
    return word();
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    at_line_start_ = taken.ends_with('\n');
    return taken;
  }

  void skip_blanks_and_comments() {
    while (!rest_.empty() && (is_blank(rest_.front()) || rest_.front() == '#')) {
      take(rest_.front() == '#' ? rest_.find('\n') : 1);
    }
  }

  Value text_field() {
    const std::size_t end = rest_.find("\n;");
    if (end == std::string_view::npos) {
      throw InputError(fmt::format("{}:{}: the text field that starts here is never closed", file_, line_));
    }
    Value value{std::string(rest_.substr(1, end - 1)), true, line_};
    take(end + 2);
    return value;
  }

  /// A quote closes only before a blank, so that 'O'Neil' is one value.
  Value quoted_value() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    const auto closes = [&](std::size_t i) {
      return line[i] == line[0] && (i + 1 == line.size() || is_blank(line[i + 1]));
    };
    std::size_t end = 1;
    while (end < line.size() && !closes(end)) ++end;
    if (end == line.size()) {
      warn_(fmt::format("{}:{}: a quote is never closed; the value is taken to end with the line", file_, line_));
    }
    take(std::min(end + 1, line.size()));
    return {std::string(line.substr(1, end - 1)), true, line_};
  }

  Token word() {
    const Value content{std::string(take(std::ranges::find_if(rest_, is_blank) - rest_.begin())), false, line_};
    const std::string start = lower_case(content.text.substr(0, 5));
    if (start == "data_") return {Token::Kind::block, {.text = content.text.substr(5), .line = line_}};
    if (start == "loop_" && content.text.size() == 5) return {Token::Kind::loop, content};
    return {content.text.starts_with('_') ? Token::Kind::tag : Token::Kind::value, content};
  }

  std::string_view rest_;
  const std::string& file_;
  const Warn& warn_;
  int line_ = 1;
  bool at_line_start_ = true;
};

}  // namespace

std::vector<Token> tokenise(std::string_view text, const std::string& file, const Warn& warn) {
  Scanner scanner(text, file, warn);
  std::vector<Token> tokens{scanner.next()};
  while (tokens.back().kind != Token::Kind::end) tokens.push_back(scanner.next());
  return tokens;
}

}  // namespace wholestep::io::cif
