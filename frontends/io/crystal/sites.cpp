#include "frontends/io/crystal/sites.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numbers>
#include <vector>

#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/symmetry.h"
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
Readings readings_of(const std::string& name, const Composition& formula) {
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
int element_named(const std::string& name, const Composition& formula) {
  const auto [elements, has_usual] = readings_of(name, formula);
  const auto is_present = [&](int element) { return formula.contains(element); };
  if (std::ranges::count_if(elements, is_present) == 1) return *std::ranges::find_if(elements, is_present);
  return has_usual && !elements.empty() ? elements.front() : 0;
}

/// Of a type symbol such as Si, FE3+, OH or Wat. One that tells no element is an InputError.
int element_of_symbol(const cif::Field& symbol, const Composition& formula) {
  if (is_formula_of_water(symbol.text())) return oxygen;
  if (const int plain = element_number(leading_letters(symbol.text())); plain != 0) return plain;
  const int element = element_named(symbol.text(), formula);
  if (element == 0) symbol.refuse("which is not an element");
  return element;
}

/// Of a label such as Ca1, CaM1, OW2 or Wa1. Where it could mean two, as CA1 can, the formula must decide.
int element_of_label(const cif::Field& label, const Composition& formula) {
  const int element = element_named(label.text(), formula);
  if (element == 0) label.refuse("which does not tell the element; add _atom_site_type_symbol");
  return element;
}

using cif::Column;
using cif::Field;

/// In the order of bloch::Displacements.
constexpr std::array displacement_suffixes{"11", "22", "33", "12", "13", "23"};
constexpr double u_per_b = 1 / (8 * std::numbers::pi * std::numbers::pi);
/// In Å². An atom that moves this far is no atom, so the number must be in other units.
constexpr double largest_u = 10;
constexpr std::size_t most_sites = 20'000;

std::optional<Field> stated(const Column& column, std::size_t row) {
  return column.empty() || column[row].is_null() ? std::nullopt : std::optional(column[row]);
}

std::string stated_text(const Column& column, std::size_t row) {
  const std::optional<Field> field = stated(column, row);
  return field ? field->text() : "";
}

double displacement(const Field& field, double unit) {
  return unit * field.number_within(-largest_u / unit, largest_u / unit);
}

/// A way to state an ellipsoid: its name in the tags, and the U of each component that is 1.
struct Convention {
  std::string_view name;
  bloch::Displacements unit{};

  [[nodiscard]] std::string tag(int component) const {
    return fmt::format("_atom_site_aniso_{}_{}", name, displacement_suffixes[component]);
  }
};

/// The Debye-Waller factor is exp(-h' beta h), so beta is 2 pi² U*.
std::array<Convention, 3> conventions_in(const bloch::Cell& cell) {
  const auto all = [](double value) { return bloch::Displacements{value, value, value, value, value, value}; };
  return {{{"U", all(1)}, {"B", all(u_per_b)}, {"beta", bloch::from_u_star(cell, bloch::to_matrix(all(4 * u_per_b)))}}};
}

/// The anisotropic displacements, which have a loop of their own or else are in that of the atoms.
class Ellipsoids {
 public:
  Ellipsoids(const cif::BlockReader& block, const bloch::Cell& cell, const cif::RowsByText& atoms)
      : labels_(block.column("_atom_site_aniso_label")) {
    const std::array<Convention, 3> conventions = conventions_in(cell);
    const auto* used = std::ranges::find_if(conventions, [&](const Convention& convention) {
      return !std::ranges::all_of(block.column(convention.tag(0)), &Field::is_null);
    });
    if (used == conventions.end()) return;
    if (labels_.empty()) labels_ = block.column("_atom_site_label");
    for (const auto& [label, rows] : cif::rows_by_text(labels_)) {
      if (labels_[rows.front()].is_null()) continue;
      const auto owner = owner_of(label, atoms);
      check_owners(rows, owner != atoms.end() ? owner->second.size() : 0);
      rows_.emplace(owner->first, rows.front());
    }
    unit_ = used->unit;
    for (int i = 0; i < 6; ++i) columns_[i] = block.required_column_beside(labels_, used->tag(i));
  }

  /// Databases write a row of zeros, or of question marks, for an isotropic atom.
  [[nodiscard]] std::optional<bloch::Displacements> of(const std::string& label) const {
    const auto found = rows_.find(label);
    if (found == rows_.end()) return std::nullopt;
    const std::size_t row = found->second;
    if (std::ranges::all_of(columns_, [&](const Column& column) { return column[row].is_null(); })) return std::nullopt;
    bloch::Displacements u{};
    for (int i = 0; i < 6; ++i) u[i] = displacement(columns_[i][row], unit_[i]);
    return u != bloch::Displacements{} ? std::optional(u) : std::nullopt;
  }

 private:
  /// Databases spell a label such as O-H3 as OH3 here, or in other capitals.
  static cif::RowsByText::const_iterator owner_of(const std::string& label, const cif::RowsByText& atoms) {
    if (atoms.contains(label)) return atoms.find(label);
    const auto loosely = [](const std::string& text) {
      std::string letters = lower_case(text);
      std::erase(letters, '-');
      return letters;
    };
    const auto matches = [&](const auto& atom) { return loosely(atom.first) == loosely(label); };
    return std::ranges::count_if(atoms, matches) == 1 ? std::ranges::find_if(atoms, matches) : atoms.end();
  }

  /// An atom that is listed again may have its ellipsoid listed again.
  void check_owners(const std::vector<std::size_t>& rows, std::size_t owners) const {
    const Field& first = labels_[rows.front()];
    if (owners == 0) first.refuse("which is not an atom");
    if (rows.size() <= owners) return;
    labels_[rows[1]].refuse(fmt::format("which already has displacements on line {}", first.line()));
  }

  Column labels_;
  std::map<std::string, std::size_t> rows_;
  std::array<Column, 6> columns_;
  bloch::Displacements unit_{};
};

/// The loop of atoms.
class Atoms {
 public:
  Atoms(const cif::BlockReader& block, const bloch::Structure& lattice)
      : block_(block),
        lattice_(lattice),
        formula_(read_formula(block)),
        labels_(block.required_column("_atom_site_label")),
        rows_(cif::rows_by_text(labels_)),
        symbols_(block.column_beside(labels_, "_atom_site_type_symbol")),
        flags_(block.column_beside(labels_, "_atom_site_calc_flag")),
        position_{block.required_column_beside(labels_, "_atom_site_fract_x"),
                  block.required_column_beside(labels_, "_atom_site_fract_y"),
                  block.required_column_beside(labels_, "_atom_site_fract_z")},
        occupancies_(block.column_beside(labels_, "_atom_site_occupancy")),
        u_(block.column_beside(labels_, "_atom_site_U_iso_or_equiv")),
        b_(block.column_beside(labels_, "_atom_site_B_iso_or_equiv")),
        assemblies_(block.column_beside(labels_, "_atom_site_disorder_assembly")),
        groups_(block.column_beside(labels_, "_atom_site_disorder_group")),
        ellipsoids_(block, lattice.cell, rows_) {}

  [[nodiscard]] const Column& labels() const { return labels_; }
  [[nodiscard]] bool is_dummy(std::size_t row) const { return !flags_.empty() && flags_[row].text() == "dum"; }

  [[nodiscard]] int element(std::size_t row) const {
    const std::optional<Field> symbol = stated(symbols_, row);
    return symbol ? element_of_symbol(*symbol, formula_) : element_of_label(labels_[row], formula_);
  }

  [[nodiscard]] bloch::Site site(std::size_t row) const {
    bloch::Site site{.label = labels_[row].text(),
                     .atomic_number = element(row),
                     .position = position(row),
                     .occupancy = occupancy(row),
                     .u_aniso = ellipsoids_.of(labels_[row].text()),
                     .disorder = disorder(row)};
    if (site.u_aniso) {
      check_sole_owner(row);
    } else {
      site.u_iso = isotropic_displacement(row);
    }
    return site;
  }

 private:
  [[nodiscard]] bloch::Vector3 position(std::size_t row) const {
    bloch::Vector3 x{};
    for (int i = 0; i < 3; ++i) x[i] = position_[i][row].number_within(-100, 100);
    return x;
  }

  /// A refined one may come out a little below 0 or above 1.
  [[nodiscard]] double occupancy(std::size_t row) const {
    const std::optional<Field> field = stated(occupancies_, row);
    const double value = field ? field->number_within(-0.5, 1.5) : 1;
    if (value < 0) block_.warn(field->line(), labels_[row].text() + " has a negative occupancy, and starts from 0");
    return std::max(value, 0.0);
  }

  /// SHELX's part 0 is the ordered one.
  [[nodiscard]] bloch::Disorder disorder(std::size_t row) const {
    const std::string group = stated_text(groups_, row);
    return {stated_text(assemblies_, row), group == "0" ? "" : group};
  }

  /// Only its label ties an ellipsoid to an atom.
  void check_sole_owner(std::size_t row) const {
    const std::vector<std::size_t>& namesakes = rows_.at(labels_[row].text());
    const std::size_t first = *std::ranges::find_if_not(namesakes, [&](std::size_t other) { return is_dummy(other); });
    if (bloch::operator_between(lattice_.operators, position(first), position(row)) != nullptr) return;
    labels_[row].refuse(fmt::format("as on line {}, so its anisotropic displacements could be those of either atom",
                                    labels_[first].line()));
  }

  [[nodiscard]] double isotropic_displacement(std::size_t row) const {
    if (const std::optional<Field> u = stated(u_, row)) return displacement(*u, 1);
    const std::optional<Field> b = stated(b_, row);
    return b ? displacement(*b, u_per_b) : 0;
  }

  const cif::BlockReader& block_;
  const bloch::Structure& lattice_;
  Composition formula_;
  Column labels_;
  cif::RowsByText rows_;
  Column symbols_;
  Column flags_;
  std::array<Column, 3> position_;
  Column occupancies_;
  Column u_;
  Column b_;
  Column assemblies_;
  Column groups_;
  Ellipsoids ellipsoids_;
};

}  // namespace

Composition read_formula(const cif::BlockReader& block) {
  const std::optional<cif::Field> field = block.find({"_chemical_formula_sum"});
  if (!field) return {};
  Composition formula;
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

std::vector<bloch::Site> read_sites(const cif::BlockReader& block, const bloch::Structure& lattice,
                                    const StructureChoice& choice) {
  const Atoms atoms(block, lattice);
  if (const std::size_t count = atoms.labels().size(); count > most_sites) {
    block.fail(atoms.labels().front().line(),
               fmt::format("{} atoms are listed, and the limit is {}", count, most_sites));
  }
  std::vector<bloch::Site> sites;
  for (std::size_t row = 0; row < atoms.labels().size(); ++row) {
    if (!atoms.is_dummy(row) && (choice.with_hydrogens || atoms.element(row) != bloch::hydrogen))
      sites.push_back(atoms.site(row));
  }
  if (sites.empty()) block.fail(atoms.labels().front().line(), "no atom is left without hydrogens and dummy sites");
  return sites;
}

}  // namespace wholestep::io
