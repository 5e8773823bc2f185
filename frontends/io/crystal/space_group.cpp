#include "frontends/io/crystal/space_group.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cmath>
#include <gemmi/symmetry.hpp>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/io/crystal/operators.h"

namespace wholestep::io {
namespace {

using Operators = std::vector<bloch::SymmetryOperator>;

/// Whether R' G R = G. The slack, of 2.5 % in a length or 1.4 degrees, is for cells that were fitted without symmetry.
bool fits_cell(const bloch::SymmetryOperator& op, const bloch::Cell& cell) {
  constexpr double slack = 0.05;
  const bloch::Matrix3 metric = bloch::congruent(bloch::transposed(bloch::direct_basis(cell)), bloch::identity3);
  const bloch::Matrix3 turned = bloch::congruent(bloch::transposed(op.rotation), metric);
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j <= i; ++j) {
      if (std::abs(turned[i][j] - metric[i][j]) > slack * cell.lengths[i] * cell.lengths[j]) return false;
    }
  }
  return true;
}

std::string parameters_of(const bloch::Cell& cell) {
  const auto& [lengths, angles] = cell;
  return fmt::format("a is {}, b is {}, c is {}, alpha is {}, beta is {} and gamma is {}", lengths[0], lengths[1],
                     lengths[2], angles[0], angles[1], angles[2]);
}

Operators fitting_cell(Operators operators, const bloch::Cell& cell, const cif::Field& symbol) {
  for (const bloch::SymmetryOperator& op : operators) {
    if (fits_cell(op, cell)) continue;
    symbol.refuse(fmt::format(
        "whose operator {} does not fit the cell; list the operators, or name the setting in full", operator_text(op)));
  }
  return operators;
}

Operators listed_operators(const cif::BlockReader& block, const cif::Column& column, const bloch::Cell& cell) {
  // No space group has over 192 in its conventional cell, and the check that they form one takes cubic time.
  constexpr std::size_t most_operators = 2000;
  if (column.size() > most_operators) {
    block.fail(column.front().line(),
               fmt::format("{} symmetry operators are listed, and the limit is {}", column.size(), most_operators));
  }
  Operators operators;
  for (const cif::Field& field : column) {
    const std::optional<bloch::SymmetryOperator> op = parse_operator(field.text());
    if (!op) field.refuse("which is not a symmetry operator such as 1/2-x,1/2+y,-z");
    operators.push_back(*op);
  }
  for (std::size_t i = 0; i < operators.size(); ++i) {
    if (!fits_cell(operators[i], cell))
      column[i].refuse("which does not fit the cell, in which " + parameters_of(cell));
  }
  try {
    return bloch::space_group(operators);
  } catch (const InputError& error) {
    block.fail(column.front().line(), error.what());
  }
}

Operators operators_of(const gemmi::GroupOps& group) {
  Operators operators;
  for (const gemmi::Op op : group) operators.push_back(parse_operator(op.triplet()).value());
  return operators;
}

/// Jana writes symbols in an extended notation, and then the name has to serve.
std::optional<Operators> operators_of_hall_symbol(const cif::Field& symbol) {
  try {
    return operators_of(gemmi::symops_from_hall(symbol.text().c_str()));
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

const gemmi::SpaceGroup& group_named(const cif::Field& name, const bloch::Cell& cell) {
  const gemmi::SpaceGroup* group = gemmi::find_spacegroup_by_name(std::string(trimmed(name.text())));
  if (group == nullptr || group->number == 0) name.refuse("which is not a known space group; list the operators");
  if (group->ext != 'H') return *group;
  return *gemmi::find_spacegroup_by_name(group->hm, cell.angles[0], cell.angles[2]);
}

/// Whether a short monoclinic name, such as P 21/m, was given an axis other than that of the most oblique angle.
bool axis_is_in_doubt(const gemmi::SpaceGroup& group, const cif::Field& name, const bloch::Cell& cell) {
  if (group.crystal_system() != gemmi::CrystalSystem::Monoclinic) return false;
  if (std::ranges::count(name.text(), '1') >= std::ranges::count(std::string_view(group.hm), '1')) return false;
  const std::string_view setting = group.qualifier;
  const double own = std::abs(cell.angles.at(setting.at(setting.find_first_of("abc")) - 'a') - 90);
  return std::ranges::any_of(cell.angles, [&](double angle) { return std::abs(angle - 90) > own; });
}

}  // namespace

Operators read_operators(const cif::BlockReader& block, const bloch::Cell& cell) {
  for (const char* tag : {"_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz"}) {
    const cif::Column column = block.column(tag);
    if (!column.empty() && !column.front().is_null()) return listed_operators(block, column, cell);
  }
  if (const auto symbol = block.find({"_space_group_name_Hall", "_symmetry_space_group_name_Hall"})) {
    if (std::optional<Operators> operators = operators_of_hall_symbol(*symbol))
      return fitting_cell(*operators, cell, *symbol);
  }
  const auto name = block.find({"_space_group_name_H-M_alt", "_symmetry_space_group_name_H-M", "_space_group_IT_number",
                                "_symmetry_Int_Tables_number"});
  if (!name) block.fail(block.line(), "the block has no symmetry operators, and names no space group");
  const gemmi::SpaceGroup& group = group_named(*name, cell);
  Operators operators = fitting_cell(operators_of(group.operations()), cell, *name);
  const bool origin_is_open = group.ext == '1' && name->text().find(':') == std::string::npos;
  if (origin_is_open || axis_is_in_doubt(group, *name, cell) || parse_number(name->text())) {
    block.warn(name->line(), fmt::format("no operators are listed, and {} leaves the setting open; '{}' is assumed",
                                         excerpt(name->text()), group.xhm()));
  }
  return operators;
}

}  // namespace wholestep::io
