#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <gemmi/cif.hpp>
#include <sstream>

#include "frontends/io/crystal/cif.h"

// The grammar is gemmi's. The actions are ours, since its own keep no line for a value.

namespace wholestep::io::cif {
namespace {

namespace pegtl = tao::pegtl;
namespace rules = gemmi::cif::rules;

/// The quote that is open at the end of a line, or '\0'.
char open_quote(std::string_view line) {
  const auto ends_word = [&](std::size_t i) { return i == line.size() || line[i] == ' ' || line[i] == '\t'; };
  char quote = '\0';
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quote != '\0') {
      if (line[i] == quote && (ends_word(i + 1) || line[i + 1] == '#')) quote = '\0';
    } else if (i == 0 || ends_word(i - 1)) {
      if (line[i] == '#') break;
      if (line[i] == '\'' || line[i] == '"') quote = line[i];
    }
  }
  return quote;
}

std::string with_quotes_closed(const std::string& text, const std::string& file, const Warn& warn) {
  std::istringstream lines(text);
  std::string result;
  int text_field = 0;  // The line on which the open one starts.
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.starts_with(';')) text_field = text_field == 0 ? number : 0;
    if (const char quote = text_field != 0 ? '\0' : open_quote(line); quote != '\0') {
      warn(fmt::format("{}:{}: a quote is never closed; the value is taken to end with the line", file, number));
      line += quote;
    }
    result += line + '\n';
  }
  if (text_field == 0) return result;
  throw InputError(fmt::format("{}:{}: the text field that starts here is never closed", file, text_field));
}

/// The grammar allows only ASCII outside quotes, so it is shown a copy with a letter for every other byte.
struct Parse {
  std::string file;
  std::string text;
  std::string ascii;
  std::vector<Block> blocks;

  Item& item() { return blocks.back().items.back(); }
  [[nodiscard]] std::string_view original(const char* begin, std::size_t size) const {
    return std::string_view(text).substr(begin - ascii.data(), size);
  }
  [[noreturn]] void fail(int line, std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}", file, line, cause));
  }
};

Value value_of(std::string_view token, bool starts_line, int line) {
  if (token.starts_with(';') && starts_line) return {std::string(token.substr(1, token.size() - 3)), true, line};
  if (token.starts_with('\'') || token.starts_with('"')) {
    return {std::string(token.substr(1, token.size() - 2)), true, line};
  }
  return {std::string(token), false, line};
}

/// Rows are nearly always written one to a line, so the culprit is the first that ends in the middle of one.
void expect_whole_rows(const Parse& parse, const Item& loop) {
  const std::size_t width = loop.tags.size();
  if (loop.values.size() % width == 0) return;
  std::size_t row = 0;
  while (row + width < loop.values.size() && loop.values[row + width].line > loop.values[row + width - 1].line) {
    row += width;
  }
  parse.fail(loop.values[row].line, fmt::format("this row does not have one value for each of the {} tags of the loop "
                                                "that starts with {} on line {}",
                                                width, loop.tags.front(), loop.line));
}

template <class Rule>
struct Action : pegtl::nothing<Rule> {};

/// Calls `Act` with the state, the text that matched and its line.
template <auto Act>
struct OnMatch {
  template <class Input>
  static void apply(const Input& input, Parse& parse) {
    Act(parse, parse.original(input.begin(), input.size()), static_cast<int>(input.iterator().line));
  }
};

void start_block(Parse& parse, std::string_view heading, int line) {
  parse.blocks.push_back({.name = std::string(heading.substr(heading.find('_') + 1)), .line = line});
}

void start_pair(Parse& parse, std::string_view tag, int line) {
  parse.blocks.back().items.push_back({.tags = {std::string(tag)}, .line = line});
}

void start_loop(Parse& parse, std::string_view /*keyword*/, int line) {
  parse.blocks.back().items.push_back({.is_loop = true, .line = line});
}

void add_tag(Parse& parse, std::string_view tag, int /*line*/) { parse.item().tags.emplace_back(tag); }

void add_value(Parse& parse, std::string_view token, int line) {
  parse.item().values.push_back(value_of(token, *(token.data() - 1) == '\n', line));
}

void add_missing_value(Parse& parse, std::string_view /*nothing*/, int /*line*/) {
  parse.item().values.push_back({.text = "?", .line = parse.item().line});
}

void end_loop(Parse& parse, std::string_view /*text*/, int /*line*/) { expect_whole_rows(parse, parse.item()); }

// clang-format off
template <> struct Action<rules::datablockheading> : OnMatch<start_block> {};
template <> struct Action<rules::item_tag> : OnMatch<start_pair> {};
template <> struct Action<rules::item_value> : OnMatch<add_value> {};
template <> struct Action<rules::missing_value> : OnMatch<add_missing_value> {};
template <> struct Action<rules::str_loop> : OnMatch<start_loop> {};
template <> struct Action<rules::loop_tag> : OnMatch<add_tag> {};
template <> struct Action<rules::loop_value> : OnMatch<add_value> {};
template <> struct Action<rules::loop> : OnMatch<end_loop> {};
// clang-format on

[[noreturn]] void explain(const Parse& parse, const pegtl::parse_error& error) {
  const pegtl::position& at = error.positions().front();
  const std::string_view rest = std::string_view(parse.text).substr(at.byte - (at.column - 1));
  const std::string line = excerpt(trimmed(rest.substr(0, rest.find('\n'))));
  if (parse.blocks.empty()) parse.fail(at.line, "a CIF must start with a line such as data_name, and not " + line);
  if (trimmed(rest).empty()) parse.fail(at.line - 1, "the file ends too early");
  parse.fail(at.line, "this is not valid CIF (a value with spaces needs quotes): " + line);
}

}  // namespace

std::string canonical(std::string_view tag) {
  std::string name = lower_case(tag);
  std::ranges::replace(name, '.', '_');
  return name;
}

std::vector<Block> read_blocks(const std::filesystem::path& path, const Warn& warn) {
  Parse parse{.file = path.string(), .text = with_quotes_closed(read_lines(path), path.string(), warn)};
  parse.ascii = parse.text;
  std::ranges::replace_if(parse.ascii, [](unsigned char byte) { return byte > '~'; }, 'x');
  try {
    pegtl::parse<rules::file, Action, gemmi::cif::Errors>(pegtl::memory_input(parse.ascii, parse.file), parse);
  } catch (const pegtl::parse_error& error) {
    explain(parse, error);
  }
  if (parse.blocks.empty()) parse.fail(1, "the file holds no data");
  return std::move(parse.blocks);
}

}  // namespace wholestep::io::cif
