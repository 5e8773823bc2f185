#include "frontends/io/crystal/sites.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numbers>

#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/elements.h"

namespace wholestep::io {
namespace {

using cif::Column;
using cif::Field;

/// In the order of bloch::Displacements.
constexpr std::array displacement_suffixes{"11", "22", "33", "12", "13", "23"};
constexpr double u_per_b = 1 / (8 * std::numbers::pi * std::numbers::pi);
/// In Å². An atom that moves this far is no atom, so the number must be in other units.
constexpr double largest_u = 10;
constexpr std::size_t most_sites = 20'000;

/// 0 for what is no element.
int element_number(const std::string& letters) { return bloch::atomic_number(letters).value_or(0); }

std::string leading_letters(const std::string& text) {
  return {text.begin(), std::ranges::find_if_not(text, [](unsigned char c) { return std::isalpha(c) != 0; })};
}

int element_of_symbol(const Field& symbol) {
  const int number = element_number(leading_letters(symbol.text()));
  if (number == 0) symbol.refuse("which is not an element");
  return number;
}

/// Ca1 is calcium and Ow1 is oxygen, but CA1 could be calcium or carbon.
int element_of_label(const Field& label) {
  const std::string letters = leading_letters(label.text());
  const int whole = element_number(letters);
  const int initial = letters.size() == 2 ? element_number(letters.substr(0, 1)) : 0;
  const bool ambiguous = whole != 0 && initial != 0 && std::isupper(letters[1]) != 0;
  if (ambiguous || whole + initial == 0) label.refuse("which does not tell the element; add _atom_site_type_symbol");
  return whole != 0 ? whole : initial;
}

std::optional<Field> stated(const Column& column, std::size_t row) {
  return column.empty() || column[row].is_null() ? std::nullopt : std::optional(column[row]);
}

std::string stated_text(const Column& column, std::size_t row) {
  const std::optional<Field> field = stated(column, row);
  return field ? field->text() : "";
}

/// The loop of anisotropic displacements.
class Ellipsoids {
 public:
  Ellipsoids(const cif::BlockReader& block, const cif::RowsByText& atoms)
      : labels_(block.column("_atom_site_aniso_label")) {
    for (const auto& [label, rows] : cif::rows_by_text(labels_)) {
      if (labels_[rows.front()].is_null()) continue;
      check_owners(rows, atoms.contains(label) ? atoms.at(label).size() : 0);
      rows_[label] = rows.front();
    }
    if (rows_.empty()) return;
    const bool as_b = !block.column("_atom_site_aniso_B_11").empty() && block.column("_atom_site_aniso_U_11").empty();
    unit_ = as_b ? u_per_b : 1;
    for (int i = 0; i < 6; ++i) {
      const std::string tag = fmt::format("_atom_site_aniso_{}_{}", as_b ? 'B' : 'U', displacement_suffixes[i]);
      columns_[i] = block.required_column_beside(labels_, tag);
    }
  }

  [[nodiscard]] std::optional<bloch::Displacements> of(const std::string& label) const {
    const auto found = rows_.find(label);
    if (found == rows_.end()) return std::nullopt;
    const std::size_t row = found->second;
    if (std::ranges::all_of(columns_, [&](const Column& column) { return column[row].is_null(); })) return std::nullopt;
    bloch::Displacements u{};
    for (int i = 0; i < 6; ++i) u[i] = unit_ * columns_[i][row].number_within(-largest_u / unit_, largest_u / unit_);
    return u;
  }

  [[nodiscard]] const Field& label(const std::string& text) const { return labels_[rows_.at(text)]; }

 private:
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
  double unit_ = 1;
};

/// The loop of atoms.
class Atoms {
 public:
  Atoms(const cif::BlockReader& block, const bloch::Structure& lattice, bool isotropic_only)
      : lattice_(lattice),
        isotropic_only_(isotropic_only),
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
        ellipsoids_(block, rows_) {}

  [[nodiscard]] const Column& labels() const { return labels_; }
  [[nodiscard]] bool is_dummy(std::size_t row) const { return !flags_.empty() && flags_[row].text() == "dum"; }

  [[nodiscard]] int element(std::size_t row) const {
    const std::optional<Field> symbol = stated(symbols_, row);
    return symbol ? element_of_symbol(*symbol) : element_of_label(labels_[row]);
  }

  [[nodiscard]] bloch::Site site(std::size_t row) const {
    bloch::Site site{.label = labels_[row].text(),
                     .atomic_number = element(row),
                     .position = position(row),
                     .disorder = disorder(row)};
    // A refined occupancy may come out a little above 1.
    if (const auto occupancy = stated(occupancies_, row)) site.occupancy = occupancy->number_within(0, 1.5);
    site.u_aniso = ellipsoids_.of(site.label);
    if (site.u_aniso) {
      check_sole_owner(row);
      check_ellipsoid(site.label, *site.u_aniso);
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

  /// SHELX's part 0 is the ordered one.
  [[nodiscard]] bloch::Disorder disorder(std::size_t row) const {
    const std::string group = stated_text(groups_, row);
    return {stated_text(assemblies_, row), group == "0" ? "" : group};
  }

  [[nodiscard]] bool in_equivalent_places(std::size_t row, std::size_t other) const {
    return std::ranges::any_of(lattice_.operators, [x = position(row), y = position(other)](const auto& op) {
      return bloch::same_place(bloch::image(op, x), y);
    });
  }

  /// Only its label ties an ellipsoid to an atom.
  void check_sole_owner(std::size_t row) const {
    const std::vector<std::size_t>& namesakes = rows_.at(labels_[row].text());
    const std::size_t first = *std::ranges::find_if_not(namesakes, [&](std::size_t other) { return is_dummy(other); });
    if (in_equivalent_places(first, row)) return;
    labels_[row].refuse(fmt::format("as on line {}, so its anisotropic displacements could be those of either atom",
                                    labels_[first].line()));
  }

  void check_ellipsoid(const std::string& label, const bloch::Displacements& u) const {
    if (bloch::is_positive_definite(u)) return;
    const bool has_u_eq = bloch::u_equivalent(lattice_.cell, u) > 0;
    if (has_u_eq && isotropic_only_) return;
    ellipsoids_.label(label).refuse(
        fmt::format("whose displacements are not positive definite{}",
                    has_u_eq ? "; inputs.isotropic_displacements_only would start from their U_eq"
                             : ", and whose U_eq is not positive"));
  }

  [[nodiscard]] double isotropic_displacement(std::size_t row) const {
    const double unit = stated(u_, row) ? 1 : u_per_b;
    const std::optional<Field> field = stated(u_, row) ? stated(u_, row) : stated(b_, row);
    if (!field) labels_[row].refuse("an atom with no U or B; give it a _atom_site_U_iso_or_equiv, such as 0.01");
    if (field->number() <= 0) field->refuse("but must be positive");
    return unit * field->number_within(0, largest_u / unit);
  }

  const bloch::Structure& lattice_;
  bool isotropic_only_;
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

std::vector<bloch::Site> read_sites(const cif::BlockReader& block, const bloch::Structure& lattice,
                                    const StructureChoice& choice) {
  const Atoms atoms(block, lattice, choice.isotropic_only);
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
