#include "frontends/io/crystal/symmetry_notation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <gemmi/symmetry.hpp>
#include <gemmi/util.hpp>
#include <set>

#include "frontends/bloch/algebra.h"
#include "frontends/io/spelling.h"
#include "frontends/io/text.h"

namespace wholestep::io {
namespace {

using bloch::SymmetryOperator;
using gemmi::SpaceGroup;

constexpr std::string_view coordinates = "xyz";
/// Every translation of the International Tables is a multiple of 1/24.
constexpr int denominator = gemmi::Op::DEN;
constexpr double rounding_allowed = 0.004;

std::optional<double> parse_fraction(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::optional<double> above = parse_number(text.substr(0, slash));
  if (slash == std::string_view::npos || !above) return above;
  const double below = parse_number(text.substr(slash + 1)).value_or(0);
  return below > 0 ? std::optional(*above / below) : std::nullopt;
}

/// Adds a term such as "-x", "+1/2" or "2*y" to one row.
bool add_term(std::string_view term, bloch::Vector3& row, double& translation) {
  const double sign = term.starts_with('-') ? -1 : 1;
  if (term.starts_with('-') || term.starts_with('+')) term.remove_prefix(1);
  if (term.empty()) return false;
  const std::size_t axis = coordinates.find(term.back());
  if (axis != std::string_view::npos) term.remove_suffix(term.substr(0, term.size() - 1).ends_with('*') ? 2 : 1);
  const std::optional<double> size = term.empty() ? 1 : parse_fraction(term);
  if (size) (axis == std::string_view::npos ? translation : row[axis]) += sign * *size;
  return size.has_value();
}

bool parse_row(std::string_view text, bloch::Vector3& row, double& translation) {
  while (!text.empty()) {
    const std::string_view term = text.substr(0, text.find_first_of("+-", 1));
    if (!add_term(term, row, translation)) return false;
    text.remove_prefix(term.size());
  }
  const double exact = std::round(translation * denominator) / denominator;
  if (std::abs(exact - translation) < rounding_allowed) translation = exact;
  const auto is_small = [](double entry) { return std::abs(entry) < 100; };
  return is_small(translation) &&
         std::ranges::all_of(row, [&](double entry) { return is_small(entry) && entry == std::round(entry); });
}

std::string row_text(const bloch::Vector3& row, double translation) {
  const auto parts = [](double value) { return static_cast<int>(std::lround(value * denominator)); };
  const bool is_fraction = std::abs(translation * denominator - parts(translation)) < 1e-9;
  const int fraction = is_fraction && parts(translation) % denominator != 0 ? parts(translation) : 0;
  return gemmi::make_triplet_part({parts(row[0]), parts(row[1]), parts(row[2])}, fraction) +
         (is_fraction ? "" : fmt::format("{:+g}", translation));
}

std::vector<SymmetryOperator> operators_of(const gemmi::GroupOps& group) {
  std::vector<SymmetryOperator> operators;
  for (const gemmi::Op op : group) operators.push_back(parse_operator(op.triplet()).value());
  return operators;
}

Setting setting_of(const SpaceGroup& entry) {
  const std::string choice = entry.ext != 0 ? std::string(" :") + entry.ext : "";
  return {entry.number, entry.crystal_system_str(), entry.hm + choice, entry.hall, operators_of(entry.operations())};
}

bool has_two_origins(const SpaceGroup& entry) { return entry.ext == '1' || entry.ext == '2'; }

/// A name in lower case, without what follows the symbol itself.
struct Name {
  std::string symbol;
  /// '1', '2', or 0 if that is not said.
  char origin = 0;
};

Name split_name(std::string_view text) {
  std::string symbol = lower_case(text);
  char origin = 0;
  for (const char choice : {'1', '2'}) {
    if (symbol.find(std::string("choice ") + choice) != std::string::npos) origin = choice;
  }
  // SHELX writes a screw axis as 2(1). Any other bracket opens a remark.
  for (std::size_t at = 0; (at = symbol.find('(', at + 1)) != std::string::npos && at + 2 < symbol.size();) {
    if (std::isdigit(symbol[at - 1] & 0xFF) != 0 && symbol[at + 2] == ')') symbol.replace(at, 3, 1, symbol[at + 1]);
  }
  std::erase_if(symbol, [](char letter) { return letter == '~' || letter == '_'; });
  symbol = trimmed(symbol.substr(0, std::min(symbol.find_first_of("({,"), symbol.find("origin"))));
  const std::size_t end = std::min(symbol.find_first_of(":hrsz", 1), symbol.size());
  const std::string_view suffix = std::string_view(symbol).substr(end);
  if (suffix.find_first_not_of(": 12hrsz") != std::string_view::npos) return {};
  if (suffix.find_first_of("1s") != std::string_view::npos) origin = '1';
  if (suffix.find_first_of("2z") != std::string_view::npos) origin = '2';
  return {std::string(trimmed(symbol.substr(0, end))), origin};
}

/// P 21/n 21/m 21/a is P n m a, but P 4/m 2/m 2/m keeps its first axis.
std::string shortened(const std::string& full, std::size_t axes_kept) {
  std::vector<std::string> parts = gemmi::split_str_multi(full);
  for (std::size_t i = 1 + axes_kept; i < parts.size(); ++i) parts[i].erase(0, parts[i].find('/') + 1);
  return gemmi::join_str(parts, ' ');
}

/// Cubic groups were once written without the bar, as F d 3 m.
std::string with_bar(std::string old) {
  const std::size_t three = old.rfind('3');
  return three != std::string::npos ? old.insert(three, "-") : old;
}

const SpaceGroup* entry_named(const std::string& symbol) {
  for (const std::string& spelling : {symbol, shortened(symbol, 1), shortened(symbol, 0), with_bar(symbol)}) {
    if (const SpaceGroup* entry = gemmi::find_spacegroup_by_name(spelling)) return entry;
  }
  return nullptr;
}

/// A short monoclinic symbol does not say which axis is unique.
std::vector<const SpaceGroup*> entries_named(const std::string& symbol) {
  std::vector<const SpaceGroup*> entries{entry_named(symbol)};
  if (symbol.size() > 1 && !parse_number(symbol)) {
    entries.push_back(gemmi::find_spacegroup_by_name(symbol.substr(0, 1) + " 1 1 " + symbol.substr(1)));
    entries.push_back(gemmi::find_spacegroup_by_name(symbol + " 1 1"));
    std::replace_if(
        entries.begin() + 1, entries.end(),
        [](const SpaceGroup* entry) { return entry && entry->crystal_system() != gemmi::CrystalSystem::Monoclinic; },
        nullptr);
  }
  std::erase(entries, nullptr);
  return entries;
}

/// The code of the axes, such as b2 or cab, where the tables leave out abc.
bool is_on_axes(const SpaceGroup& entry, std::string_view axes) {
  return entry.qualifier == (axes == "abc" ? "" : axes);
}

const SpaceGroup* on_axes(const SpaceGroup* usual, std::string_view axes) {
  const auto* found = std::ranges::find_if(gemmi::spacegroup_tables::main, [&](const SpaceGroup& entry) {
    return entry.number == usual->number && is_on_axes(entry, axes);
  });
  return axes.empty() || found == std::end(gemmi::spacegroup_tables::main) ? usual : found;
}

/// Whether b is a, seen from an origin that is so far away.
bool is_shifted(bloch::Operators a, bloch::Operators b, const bloch::Vector3& shift) {
  return std::ranges::all_of(a, [&](const SymmetryOperator& op) {
    return bloch::is_listed(b, {op.rotation, bloch::minus(bloch::image(op, shift), shift)});
  });
}

std::set<bloch::Matrix3> rotations_of(bloch::Operators operators) {
  std::set<bloch::Matrix3> rotations;
  for (const SymmetryOperator& op : operators) rotations.insert(op.rotation);
  return rotations;
}

/// The determinant and the trace tell the kind of a rotation.
std::multiset<std::pair<double, double>> kinds_of_rotation(bloch::Operators operators) {
  std::multiset<std::pair<double, double>> kinds;
  for (const bloch::Matrix3& r : rotations_of(operators)) kinds.emplace(bloch::determinant(r), bloch::trace(r));
  return kinds;
}

}  // namespace

std::optional<SymmetryOperator> parse_operator(std::string_view text) {
  std::string compact = lower_case(text);
  std::erase_if(compact, [](char letter) { return letter == ' ' || letter == '\t' || letter == '\n'; });
  if (std::ranges::count(compact, ',') != 2) return std::nullopt;
  SymmetryOperator op{.rotation = {}};
  std::size_t start = 0;
  for (int i = 0; i < 3; ++i) {
    const std::size_t end = compact.find(',', start);
    if (!parse_row(std::string_view(compact).substr(start, end - start), op.rotation[i], op.translation[i])) return {};
    start = end + 1;
  }
  return std::abs(bloch::determinant(op.rotation)) == 1 ? std::optional(op) : std::nullopt;
}

std::string operator_text(const SymmetryOperator& op) {
  const auto row = [&](int i) { return row_text(op.rotation[i], op.translation[i]); };
  return fmt::format("{},{},{}", row(0), row(1), row(2));
}

std::vector<Setting> settings_named(std::string_view name, std::string_view code) {
  auto [symbol, origin] = split_name(name);
  std::vector<const SpaceGroup*> entries = entries_named(symbol);
  if (entries.empty() && (symbol.ends_with(" 1") || symbol.ends_with(" 2"))) {
    origin = symbol.back();
    entries = entries_named(symbol.substr(0, symbol.size() - 2));
  }
  if (code.starts_with('1') || code.starts_with('2')) {
    if (origin == 0) origin = code.front();
    code.remove_prefix(1);
  }
  std::vector<Setting> settings;
  for (const SpaceGroup* named : entries) {
    const SpaceGroup* usual = parse_number(symbol) ? on_axes(named, code) : named;
    // After a group that has one origin, S says that the file uses some other.
    if (origin == '1' && lower_case(trimmed(name)).ends_with('s') && !has_two_origins(*usual)) continue;
    for (const SpaceGroup& entry : gemmi::spacegroup_tables::main) {
      const bool is_variant = &entry == usual || (entry.ext != 0 && std::string_view(entry.hm) == usual->hm);
      if (is_variant && (!has_two_origins(entry) || origin == 0 || origin == entry.ext))
        settings.push_back(setting_of(entry));
    }
  }
  return settings;
}

std::optional<std::vector<SymmetryOperator>> operators_of_hall_symbol(const std::string& symbol) {
  try {
    return operators_of(gemmi::symops_from_hall(symbol.c_str()));
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

bool differ_only_in_origin(bloch::Operators a, bloch::Operators b) {
  if (a.size() != b.size() || rotations_of(a) != rotations_of(b)) return false;
  constexpr int steps = gemmi::Op::DEN;
  for (int i = 0; i < steps * steps * steps; ++i) {
    const bloch::Miller shift{i % steps, i / steps % steps, i / (steps * steps)};
    if (is_shifted(a, b, bloch::times(bloch::scaled(1.0 / steps, bloch::identity3), shift))) return true;
  }
  return false;
}

bool have_same_point_group(bloch::Operators a, bloch::Operators b) {
  return kinds_of_rotation(a) == kinds_of_rotation(b);
}

std::optional<Setting> identify(bloch::Operators operators) {
  std::vector<Setting> candidates;
  for (const SpaceGroup& entry : gemmi::spacegroup_tables::main) {
    if (entry.operations().order() != std::ssize(operators)) continue;
    Setting setting = setting_of(entry);
    if (is_shifted(setting.operators, operators, {})) return setting;
    if (has_two_origins(entry)) setting.name = entry.hm;
    setting.hall.clear();
    candidates.push_back(std::move(setting));
  }
  const auto found = std::ranges::find_if(
      candidates, [&](const Setting& setting) { return differ_only_in_origin(setting.operators, operators); });
  return found != candidates.end() ? std::optional(*found) : std::nullopt;
}

}  // namespace wholestep::io
