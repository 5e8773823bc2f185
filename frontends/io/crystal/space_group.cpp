#include "frontends/io/crystal/space_group.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cmath>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/io/crystal/symmetry_notation.h"

namespace wholestep::io {
namespace {

using Operators = std::vector<bloch::SymmetryOperator>;

/// Of 2.5 % in a length or 1.4 degrees, for cells that were fitted without symmetry.
constexpr double usual_slack = 0.05;

/// Whether R' G R = G.
bool fits_cell(const bloch::SymmetryOperator& op, const bloch::Cell& cell, double slack = usual_slack) {
  const bloch::Matrix3 metric = bloch::metric(cell);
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

/// Those that fit the cell exactly or, failing that, the first that fits it nearly, with any other origin of it.
std::vector<Setting> fitting_cell(std::vector<Setting> settings, const bloch::Cell& cell, const cif::Field& symbol) {
  const auto misfit = [&](const Setting& setting, double slack) {
    return std::ranges::find_if(setting.operators, [&](const auto& op) { return !fits_cell(op, cell, slack); });
  };
  for (const double slack : {1e-5, usual_slack}) {
    const auto first =
        std::ranges::find_if(settings, [&](const Setting& s) { return misfit(s, slack) == s.operators.end(); });
    if (first == settings.end()) continue;
    const bool has_twin = first->name.ends_with(":1") && first + 1 != settings.end() && first[1].name.ends_with(":2");
    return {first, first + (has_twin ? 2 : 1)};
  }
  symbol.refuse(fmt::format("whose operator {} does not fit the cell, in which {}",
                            operator_text(*misfit(settings.front(), usual_slack)), parameters_of(cell)));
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

/// What each of the Hall symbol, the name and the number says, in that order. One that is not understood has no
/// settings.
std::vector<StatedSymmetry> read_symbols(const cif::BlockReader& block) {
  std::vector<StatedSymmetry> symbols;
  for (const char* tag : {"_space_group_name_Hall", "_symmetry_space_group_name_Hall"}) {
    const std::optional<cif::Field> hall = block.find({tag});
    const std::optional<Operators> operators = hall ? operators_of_hall_symbol(hall->text()) : std::nullopt;
    if (operators) symbols.push_back({{Setting{.operators = *operators}}, *hall});
  }
  const std::optional<cif::Field> code = block.find({"_space_group_IT_coordinate_system_code"});
  for (const char* tag : {"_space_group_name_H-M_alt", "_symmetry_space_group_name_H-M", "_space_group_name_H-M_full",
                          "_space_group_IT_number", "_symmetry_Int_Tables_number"}) {
    const std::optional<cif::Field> name = block.find({tag});
    if (name) symbols.push_back({settings_named(name->text(), code ? lower_case(code->text()) : ""), *name});
  }
  return symbols;
}

std::optional<StatedSymmetry> read_list(const cif::BlockReader& block, const bloch::Cell& cell) {
  for (const char* tag : {"_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz"}) {
    const cif::Column column = block.column(tag);
    if (column.empty() || column.front().is_null()) continue;
    return StatedSymmetry{{Setting{.operators = listed_operators(block, column, cell)}}, column.front()};
  }
  return std::nullopt;
}

StatedSymmetry first_symbol(const cif::BlockReader& block, const std::vector<StatedSymmetry>& symbols,
                            const bloch::Cell& cell) {
  if (symbols.empty()) block.fail(block.line(), "the block has no symmetry operators, and names no space group");
  const auto& [settings, source] = symbols.front();
  if (settings.empty()) source.refuse("which is not a known space group; list the operators");
  StatedSymmetry chosen{fitting_cell(settings, cell, source), source};
  if (parse_number(source.text())) {
    block.warn(source.line(),
               fmt::format("only the number of the space group is stated, so its standard setting, {}, is used",
                           chosen.settings.front().name));
  }
  return chosen;
}

/// A symbol may be of other axes or another origin, but not of another group.
void check_agreement(const cif::BlockReader& block, const StatedSymmetry& used, const StatedSymmetry& symbol) {
  const Operators& operators = used.settings.front().operators;
  const auto is_on_these_axes = [&](const Setting& setting) {
    return differ_only_in_origin(setting.operators, operators);
  };
  if (symbol.settings.empty() || std::ranges::any_of(symbol.settings, is_on_these_axes)) return;
  const Operators& others = symbol.settings.front().operators;
  const std::optional<Setting> ours = identify(operators);
  const std::optional<Setting> theirs = identify(others);
  const std::string found =
      fmt::format("but the symmetry of line {} is {}", used.source.line(),
                  ours ? fmt::format("{} (number {})", ours->name, ours->number) : "of other operators");
  const bool agree = ours && theirs ? ours->number == theirs->number : have_same_point_group(operators, others);
  // Programs that know no names write P 1.
  if (!agree && others.size() > 1) symbol.source.refuse(found + "; correct or remove the one that is wrong");
  if (!agree || !parse_number(symbol.source.text())) block.warn(symbol.source, found + ", which is used");
}

}  // namespace

StatedSymmetry read_symmetry(const cif::BlockReader& block, const bloch::Cell& cell) {
  const std::vector<StatedSymmetry> symbols = read_symbols(block);
  const std::optional<StatedSymmetry> list = read_list(block, cell);
  const StatedSymmetry used = list ? *list : first_symbol(block, symbols, cell);
  for (const StatedSymmetry& symbol : symbols) check_agreement(block, used, symbol);
  return used;
}

}  // namespace wholestep::io
