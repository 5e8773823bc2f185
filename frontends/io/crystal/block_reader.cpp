#include "frontends/io/crystal/block_reader.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace wholestep::io::cif {
namespace {

/// The column at each place where the tag has values.
std::vector<Column> occurrences(std::string_view file, const Block& block, std::string_view tag) {
  const std::string wanted = canonical(tag);
  std::vector<Column> found;
  for (const Item& item : block.items) {
    for (std::size_t i = 0; i < item.tags.size(); ++i) {
      if (item.values.empty() || canonical(item.tags[i]) != wanted) continue;
      Column& column = found.emplace_back();
      for (std::size_t j = i; j < item.values.size(); j += item.tags.size()) {
        column.emplace_back(file, item.tags[i], item.values[j]);
      }
    }
  }
  return found;
}

bool say_the_same(const Field& a, const Field& b) {
  const std::optional<double> number = parse_measured(a.text());
  return number ? number == parse_measured(b.text()) : a.text() == b.text();
}

}  // namespace

std::optional<double> parse_measured(std::string_view text) {
  std::string digits(trimmed(text));
  if (const std::size_t open = digits.find('('); open != std::string::npos) {
    const std::size_t close = digits.find_first_not_of("0123456789.", open + 1);
    if (close == std::string::npos || digits[close] != ')') return std::nullopt;
    if (close + 1 < digits.size() && digits.find_first_of("eEdD", close) != close + 1) return std::nullopt;
    digits.erase(open, close + 1 - open);
  }
  std::ranges::replace_if(digits, [](char letter) { return letter == 'D' || letter == 'd'; }, 'e');
  return parse_number(digits);
}

double Field::number() const {
  const std::optional<double> value = parse_measured(text());
  if (!value) refuse("but must be a number");
  return *value;
}

// The digits in brackets take the place of the number's last.
double Field::uncertainty() const {
  const std::string& all = text();
  const std::size_t open = all.find('(');
  if (open == std::string::npos) return 0;
  const std::string digits = all.substr(open + 1, all.find(')', open) - open - 1);
  if (digits.find('.') != std::string::npos) return parse_number(digits).value_or(0);
  std::string unit = all;
  const std::size_t end = std::min(open, all.find_first_of("eEdD"));
  std::replace_if(
      unit.begin(), unit.begin() + static_cast<std::ptrdiff_t>(end),
      [](char letter) { return letter > '0' && letter <= '9'; }, '0');
  unit[unit.find_last_of('0', end - 1)] = '1';
  return std::abs(parse_measured(unit).value_or(0)) * parse_number(digits).value_or(0);
}

double Field::number_within(double lowest, double highest) const {
  const double value = number();
  if (value < lowest || value > highest) refuse(fmt::format("but must be from {:g} to {:g}", lowest, highest));
  return value;
}

int Field::integer() const {
  constexpr double largest = 1e6;
  const double value = number_within(-largest, largest);
  if (value != std::round(value)) refuse("but must be a whole number");
  return static_cast<int>(value);
}

std::string Field::described(std::string_view remark) const {
  return fmt::format("{}:{}: {} is {}, {}", file_, line(), tag_, excerpt(text()), remark);
}

void Field::refuse(std::string_view remark) const { throw InputError(described(remark)); }

RowsByText rows_by_text(const Column& column) {
  RowsByText rows;
  for (std::size_t row = 0; row < column.size(); ++row) rows[column[row].text()].push_back(row);
  return rows;
}

BlockReader::BlockReader(const std::filesystem::path& file, const Block& block, Warn warn)
    : file_(file.string()), block_(block), warn_(std::move(warn)) {}

Column BlockReader::column(std::string_view tag) const {
  std::vector<Column> found = occurrences(file_, block_, tag);
  if (found.empty()) return {};
  const Field& first = found.front().front();
  for (const Column& repeat : found) {
    if (std::ranges::equal(repeat, found.front(), say_the_same)) continue;
    warn_(repeat.front().described(
        fmt::format("but line {} has {}, which is used", first.line(), excerpt(first.text()))));
  }
  return std::move(found.front());
}

Column BlockReader::required_column(std::string_view tag) const {
  Column found = column(tag);
  if (found.empty()) fail(line(), fmt::format("the block data_{} has no {}", block_.name, tag));
  return found;
}

Column BlockReader::column_beside(const Column& key, std::string_view tag) const {
  Column found = column(tag);
  if (found.empty() || found.size() == key.size()) return found;
  fail(found.front().line(), fmt::format("{} has {} values, but belongs with the {} rows from line {}", tag,
                                         found.size(), key.size(), key.front().line()));
}

Column BlockReader::required_column_beside(const Column& key, std::string_view tag) const {
  Column found = column_beside(key, tag);
  if (found.empty()) fail(key.front().line(), fmt::format("the loop of this row has no column {}", tag));
  return found;
}

std::optional<Field> BlockReader::find(std::initializer_list<std::string_view> tags) const {
  for (const std::string_view tag : tags) {
    const Column found = column(tag);
    if (!found.empty() && !found.front().is_null()) return found.front();
  }
  return std::nullopt;
}

void BlockReader::fail(int line, std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", origin(line), cause));
}

void BlockReader::warn(int line, std::string_view remark) const { warn_(fmt::format("{}: {}", origin(line), remark)); }

bool has_tag(const Block& block, std::string_view tag) {
  const std::vector<Column> found = occurrences("", block, tag);
  return !found.empty() && !std::ranges::all_of(found.front(), &Field::is_null);
}

}  // namespace wholestep::io::cif
