#include "frontends/io/crystal/cif_tokens.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include "frontends/io/crystal/cif_lexer.h"

namespace wholestep::io::cif {
namespace {

/// Those of over a million and a half reflections.
constexpr std::size_t most_tokens = 10'000'000;

Token token_of(const Lexeme& lexeme, const std::string& file, const Warn& warn) {
  const auto less = [&](std::size_t front, std::size_t back, bool quoted) {
    return Value{std::string(lexeme.text.substr(front, lexeme.text.size() - front - back)), quoted, lexeme.line};
  };
  switch (lexeme.kind) {
    case Lexeme::Kind::heading: return {Token::Kind::block, less(5, 0, false)};
    case Lexeme::Kind::loop: return {Token::Kind::loop, less(0, 0, false)};
    case Lexeme::Kind::tag: return {Token::Kind::tag, less(0, 0, false)};
    case Lexeme::Kind::word: return {Token::Kind::value, less(0, 0, false)};
    case Lexeme::Kind::quoted: return {Token::Kind::value, less(1, 1, true)};
    case Lexeme::Kind::text_field: return {Token::Kind::value, less(1, 2, true)};
    case Lexeme::Kind::open_quote:
      warn(fmt::format("{}:{}: a quote is never closed; the value is taken to end with the line", file, lexeme.line));
      return {Token::Kind::value, less(1, 0, true)};
    case Lexeme::Kind::open_text_field: break;
  }
  throw InputError(fmt::format("{}:{}: the text field that starts here is never closed", file, lexeme.line));
}

}  // namespace

std::deque<Token> tokenise(std::string_view text, const std::string& file, const Warn& warn) {
  std::deque<Token> tokens;
  for_each_lexeme(text, [&](const Lexeme& lexeme) {
    if (tokens.size() == most_tokens) {
      throw InputError(
          fmt::format("{}:{}: a file may hold at most {} tags and values", file, lexeme.line, most_tokens));
    }
    tokens.push_back(token_of(lexeme, file, warn));
  });
  tokens.push_back({Token::Kind::end, {.line = tokens.empty() ? 1 : tokens.back().content.line}});
  return tokens;
}

}  // namespace wholestep::io::cif
