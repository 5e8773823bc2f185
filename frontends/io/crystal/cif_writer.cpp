#include "frontends/io/crystal/cif_writer.h"

#include <fmt/core.h>
#include <wholestep/machine.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include "frontends/io/spelling.h"

namespace wholestep::io::cif {
namespace {

constexpr int tag_width = 34;
/// A longer value does not widen the other rows.
constexpr std::size_t widest_column = 80;

bool is_graphic(unsigned char letter) { return letter > ' ' && letter <= '~'; }

bool may_stand_bare(const Value& value) {
  constexpr std::array keywords{"data_", "loop_", "global_", "save_", "stop_"};
  const std::string& text = value.text;
  if (text.empty() || !std::ranges::all_of(text, is_graphic) || text.find_first_of("_#$'\";[]") == 0) return false;
  if (text == "?" || text == ".") return !value.quoted;
  return std::ranges::none_of(keywords, [lower = lower_case(text)](auto word) { return lower.starts_with(word); });
}

/// CIF has no escape for a semicolon at the start of a line, so that is indented.
std::string text_field(std::string_view text) {
  std::string field = "\n;";
  for (const char letter : text) {
    if (letter == ';' && field.back() == '\n') field += ' ';
    field += letter;
  }
  return field + "\n;\n";
}

/// Some readers end a line at a form feed, or the file at a NUL or a Ctrl-Z.
std::string without_controls(std::string text) {
  std::ranges::replace(text, '\r', '\n');
  const auto is_control = [](unsigned char letter) {
    return std::iscntrl(letter) != 0 && letter != '\n' && letter != '\t';
  };
  std::ranges::replace_if(text, is_control, ' ');
  return text;
}

std::string spelt(const Value& value) {
  if (may_stand_bare(value)) return value.text;
  const std::string text = without_controls(value.text);
  for (const char quote : {'\'', '"'}) {
    if (text.find_first_of(std::string{quote, '\n'}) == std::string::npos) return quote + text + quote;
  }
  return text_field(text);
}

std::string ended(std::string line) {
  line.erase(line.find_last_not_of(" \n") + 1);
  return line + '\n';
}

std::string pair_text(const Item& pair) {
  const std::string value = spelt(pair.values.front());
  return ended(fmt::format("{:<{}}{}", pair.tags.front(), value.starts_with('\n') ? 0 : tag_width,
                           value.starts_with('\n') ? value : ' ' + value));
}

std::string loop_text(const Item& loop) {
  const std::size_t columns = loop.tags.size();
  std::vector<std::string> cells;
  std::vector<std::size_t> widths(columns);
  for (const Value& value : loop.values) {
    std::size_t& width = widths[cells.size() % columns];
    cells.push_back(spelt(value));
    if (!cells.back().starts_with('\n') && cells.back().size() <= widest_column)
      width = std::max(width, cells.back().size());
  }
  std::string text = "loop_\n";
  for (const std::string& tag : loop.tags) text += tag + '\n';
  for (std::size_t first = 0; first < cells.size(); first += columns) {
    std::string row;
    for (std::size_t i = 0; i < columns; ++i) row += fmt::format(" {:>{}}", cells[first + i], widths[i]);
    text += ended(row);
  }
  return text;
}

}  // namespace

void add_pair(Block& block, std::string tag, std::string value) {
  block.items.push_back({.tags = {std::move(tag)}, .values = {{std::move(value)}}});
}

void add_loop(Block& block, const std::string& prefix, const std::vector<std::string>& names,
              const std::vector<std::vector<std::string>>& rows) {
  Item& loop = block.items.emplace_back(Item{.is_loop = true});
  for (const std::string& name : names) loop.tags.push_back(prefix + name);
  for (const std::vector<std::string>& row : rows) {
    for (const std::string& text : row) loop.values.push_back({text});
  }
}

std::string program_name() { return fmt::format("wholestep {}", version()); }

int decimals_for(double uncertainty) {
  return static_cast<int>(std::clamp(std::floor(std::log10(19.5 / uncertainty)), 0.0, 12.0));
}

std::string measured_text(double value, double uncertainty, int decimals) {
  const double unit = std::pow(10.0, -decimals);
  // What rounds to zero would otherwise keep its sign.
  const std::string digits = fmt::format("{:.{}f}", std::abs(value) < unit / 2 ? 0.0 : value, decimals);
  return uncertainty > 0 ? fmt::format("{}({:.0f})", digits, std::max(1.0, uncertainty / unit)) : digits;
}

std::string to_text(const Block& block) {
  std::string name = block.name.empty() ? "unnamed" : block.name;
  std::ranges::replace_if(name, [](char letter) { return !is_graphic(letter); }, '_');
  std::string text = "data_" + name + '\n';
  bool after_loop = false;
  for (const Item& item : block.items) {
    if (item.values.empty()) continue;
    if (item.is_loop || after_loop) text += '\n';
    text += item.is_loop ? loop_text(item) : pair_text(item);
    after_loop = item.is_loop;
  }
  return text;
}

}  // namespace wholestep::io::cif
