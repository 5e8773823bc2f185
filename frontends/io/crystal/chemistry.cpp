#include "frontends/io/crystal/chemistry.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "frontends/bloch/elements.h"

namespace wholestep::io {
namespace {

constexpr int oxygen = 8;
constexpr int tungsten = 74;

/// 0 for what is no element.
int element_number(std::string_view letters) { return bloch::atomic_number(letters).value_or(0); }

std::string_view leading_letters(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, [](unsigned char c) { return std::isalpha(c) != 0; })};
}

bool is_formula_of_water(const std::string& name) { return lower_case(name) == "h2o" || lower_case(name) == "d2o"; }

/// What a name may stand for.
struct Readings {
  std::vector<int> elements;
  /// Whether the first is meant unless the formula says otherwise.
  bool has_usual = true;
};

/// Mineralogists call water Wat, Wa or W, and put the name of a site or a role after the symbol: CaM1, Ow, O-H.
Readings readings_of(const std::string& name, const Formula& formula) {
  const std::string_view letters = leading_letters(name);
  const std::string lower = lower_case(letters);
  if (lower.starts_with("wat")) return {{oxygen}};
  if (lower == "wa") return {{oxygen, tungsten}, !formula.contains(tungsten)};
  if (lower == "w") return {{tungsten, oxygen}};
  if (is_formula_of_water(name)) return {{oxygen, bloch::hydrogen}, false};
  const int initial = element_number(letters.substr(0, 1));
  const int pair = letters.size() > 1 ? element_number(letters.substr(0, 2)) : 0;
  if (pair != 0 && initial != 0) return {{pair, initial}, std::islower(letters[1]) != 0};
  if (pair != 0) return {{pair}};
  // Any other word, such as Vac, may only happen to start with a symbol.
  const bool is_tag = letters.size() <= 2 || std::islower(letters[1]) == 0 || lower.find_first_of("hdcno") == 0;
  return initial != 0 && is_tag ? Readings{{initial}} : Readings{};
}

/// 0 if that is in doubt.
int element_named(const std::string& name, const Formula& formula) {
  const auto [elements, has_usual] = readings_of(name, formula);
  const auto is_present = [&](int element) { return formula.contains(element); };
  if (std::ranges::count_if(elements, is_present) == 1) return *std::ranges::find_if(elements, is_present);
  return has_usual && !elements.empty() ? elements.front() : 0;
}

}  // namespace

Formula read_formula(const cif::BlockReader& block) {
  const std::optional<cif::Field> field = block.find({"_chemical_formula_sum"});
  if (!field) return {};
  Formula formula;
  for (std::string_view rest = trimmed(field->text()); !rest.empty(); rest = trimmed(rest)) {
    const std::string_view symbol = rest.substr(0, rest.size() > 1 && std::islower(rest[1] & 0xFF) != 0 ? 2 : 1);
    rest.remove_prefix(symbol.size());
    const std::string_view count = rest.substr(0, rest.find_first_not_of("0123456789."));
    rest.remove_prefix(count.size());
    const std::optional<double> amount = count.empty() ? 1 : parse_number(count);
    // In capitals, SI could be two elements.
    if (element_number(symbol) == 0 || !amount || (count.empty() && !leading_letters(rest).empty())) return {};
    formula[element_number(symbol)] += *amount;
  }
  return formula;
}

int element_of_symbol(const cif::Field& symbol, const Formula& formula) {
  if (is_formula_of_water(symbol.text())) return oxygen;
  if (const int plain = element_number(leading_letters(symbol.text())); plain != 0) return plain;
  const int element = element_named(symbol.text(), formula);
  if (element == 0) symbol.refuse("which is not an element");
  return element;
}

int element_of_label(const cif::Field& label, const Formula& formula) {
  const int element = element_named(label.text(), formula);
  if (element == 0) label.refuse("which does not tell the element; add _atom_site_type_symbol");
  return element;
}

}  // namespace wholestep::io
