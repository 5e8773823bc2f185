#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <deque>

#include "frontends/io/crystal/cif.h"
#include "frontends/io/crystal/cif_lexer.h"
#include "frontends/io/spelling.h"
#include "frontends/io/text.h"

// The words are gemmi's, but not the way that they are put together: it refuses published files for slips in tags that
// we never read, and keeps no line for a value.

namespace wholestep::io::cif {
namespace {

/// Those of over a million and a half reflections.
constexpr std::size_t most_tokens = 10'000'000;

struct Token {
  enum class Kind : std::uint8_t { block, loop, tag, value, end };

  Kind kind = Kind::end;
  /// For a block, its name.
  Value content;
};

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

/// The last token is the end. `file` is for messages.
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

constexpr int most_mebibytes = 256;

class Parser {
 public:
  Parser(const std::filesystem::path& path, const Warn& warn)
      : file_(path.string()), warn_(warn), tokens_(tokenise(read_text(path, most_mebibytes), file_, warn)) {}

  std::vector<Block> blocks() {
    if (at(Token::Kind::end)) fail(1, "the file holds no data");
    if (!at(Token::Kind::block)) {
      fail(peek().line, "a CIF must start with a line such as data_name, and not " + excerpt(peek().text));
    }
    std::vector<Block> result;
    while (at(Token::Kind::block)) result.push_back(block());
    return result;
  }

 private:
  [[nodiscard]] bool at(Token::Kind kind) const { return tokens_.front().kind == kind; }
  [[nodiscard]] const Value& peek() const { return tokens_.front().content; }

  Value take() {
    Value value = std::move(tokens_.front().content);
    tokens_.pop_front();
    return value;
  }

  [[noreturn]] void fail(int line, std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}", file_, line, cause));
  }

  Block block() {
    Value heading = take();
    Block result{.name = std::move(heading.text), .line = heading.line};
    while (at(Token::Kind::tag) || at(Token::Kind::loop))
      result.items.push_back(at(Token::Kind::tag) ? pair() : loop());
    if (at(Token::Kind::value)) fail(peek().line, excerpt(peek().text) + " belongs to no tag");
    return result;
  }

  Item pair() {
    const Value tag = take();
    Value value = at(Token::Kind::value) ? take() : Value{.text = "?", .line = tag.line};
    const auto runs_on = [&] { return at(Token::Kind::value) && peek().line == value.line; };
    if (runs_on()) {
      warn_(fmt::format("{}:{}: the words after {} lack quotes, and are taken as one value", file_, value.line,
                        tag.text));
    }
    while (runs_on()) value.text += ' ' + take().text;
    return {.tags = {tag.text}, .values = {std::move(value)}, .line = tag.line};
  }

  Item loop() {
    Item result{.is_loop = true, .line = take().line};
    while (at(Token::Kind::tag)) result.tags.push_back(take().text);
    if (result.tags.empty()) fail(result.line, "this loop has no tags");
    while (at(Token::Kind::value)) result.values.push_back(take());
    if (result.values.size() % result.tags.size() != 0) refuse_odd_row(result);
    return result;
  }

  /// Rows are nearly always written one to a line, so the culprit is the first that ends in the middle of one.
  [[noreturn]] void refuse_odd_row(const Item& item) const {
    const std::vector<Value>& values = item.values;
    const std::size_t width = item.tags.size();
    std::size_t row = 0;
    while (row + width < values.size() && values[row + width].line > values[row + width - 1].line) row += width;
    fail(values[row].line,
         fmt::format("this row does not have one value for each of the {} tags of the loop on line {}", width,
                     item.line));
  }

  std::string file_;
  const Warn& warn_;
  /// Those that are left.
  std::deque<Token> tokens_;
};

}  // namespace

std::string canonical(std::string_view tag) {
  std::string name = lower_case(tag);
  std::ranges::replace(name, '.', '_');
  return name;
}

std::vector<Block> read_blocks(const std::filesystem::path& path, const Warn& warn) {
  return Parser(path, warn).blocks();
}

}  // namespace wholestep::io::cif
