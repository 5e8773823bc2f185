#include "frontends/io/crystal/space_group.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <gemmi/symmetry.hpp>

#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/io/crystal/operators.h"

namespace wholestep::io {
namespace {

using Operators = std::vector<bloch::SymmetryOperator>;

Operators listed_operators(const cif::BlockReader& block, const cif::Column& column) {
  Operators operators;
  for (const cif::Field& field : column) {
    const std::optional<bloch::SymmetryOperator> op = parse_operator(field.text());
    if (!op) field.refuse("which is not a symmetry operator such as 1/2-x,1/2+y,-z");
    operators.push_back(*op);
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

}  // namespace

Operators read_operators(const cif::BlockReader& block, const bloch::Cell& cell) {
  for (const char* tag : {"_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz"}) {
    const cif::Column column = block.column(tag);
    if (!column.empty() && !column.front().is_null()) return listed_operators(block, column);
  }
  if (const auto symbol = block.find({"_space_group_name_Hall", "_symmetry_space_group_name_Hall"})) {
    if (std::optional<Operators> operators = operators_of_hall_symbol(*symbol)) return *operators;
  }
  const auto name = block.find({"_space_group_name_H-M_alt", "_symmetry_space_group_name_H-M", "_space_group_IT_number",
                                "_symmetry_Int_Tables_number"});
  if (!name) block.fail(block.line(), "the block has no symmetry operators, and names no space group");
  const gemmi::SpaceGroup& group = group_named(*name, cell);
  const bool origin_is_open = group.ext == '1' && name->text().find(':') == std::string::npos;
  if (origin_is_open || parse_number(name->text())) {
    block.warn(name->line(), fmt::format("no operators are listed, and {} leaves the setting open; '{}' is assumed",
                                         excerpt(name->text()), group.xhm()));
  }
  return operators_of(group.operations());
}

}  // namespace wholestep::io
