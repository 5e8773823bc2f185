#include <algorithm>
#include <numeric>

#include "codegen/routine_builder.h"

namespace wholestep::codegen {
using ir::Op;

std::optional<Cell> cell_of(const RoutineBuilder& builder, const Index& index, std::int64_t extent) {
  Cell cell{.size = extent, .within = index};
  for (const auto& [id, coefficient] : index.terms) {
    if (builder[id].varying) continue;
    cell.size = std::gcd(cell.size, coefficient);
    cell.within.terms.erase(id);
  }
  const std::int64_t low = builder.range(cell.within).low;
  cell.within = cell.within - (low - ir::floor_mod(low, cell.size));
  if (cell.within.terms.empty() || builder.range(cell.within).high >= cell.size) return std::nullopt;
  cell.number = index - cell.within;
  for (auto& term : cell.number.terms) term.second /= cell.size;
  cell.number.constant /= cell.size;
  return cell;
}

// Terms that the divisor goes into come out whole: (8 t + lane) / 8 is t.
Index quotient(RoutineBuilder& builder, const Index& index, std::int64_t divisor) {
  if (const auto cell = cell_of(builder, index, divisor)) return quotient(builder, cell->number, divisor / cell->size);
  Index whole;
  Index rest = index.constant;
  for (const auto& [id, coefficient] : index.terms) {
    if (coefficient % divisor == 0) {
      whole = whole + Index::of(id) * (coefficient / divisor);
    } else {
      rest = rest + Index::of(id) * coefficient;
    }
  }
  const std::int64_t low = builder.range(rest).low;
  const std::int64_t carried = (low - ir::floor_mod(low, divisor)) / divisor;
  rest = rest - carried * divisor;
  const std::int64_t most = builder.range(rest).high / divisor;
  if (most == 0) return whole + carried;
  const Id dividend = builder.value(rest);
  return whole + carried +
         builder.bounded(builder.compute(Op::divide, {dividend, builder.integer(divisor)}), {0, most});
}

Index remainder(RoutineBuilder& builder, const Index& index, std::int64_t divisor) {
  if (const auto cell = cell_of(builder, index, divisor))
    return remainder(builder, cell->number, divisor / cell->size) * cell->size + cell->within;
  Index rest = index - quotient(builder, index, divisor) * divisor;
  const Range range = builder.range(rest);
  if (range.low >= 0 && range.high < divisor) return rest;
  // Naming the difference keeps its true range, which the ranges of its terms do not show.
  return builder.bounded(builder.value(rest), {0, divisor - 1});
}

Index clamped(RoutineBuilder& builder, const Index& index, Range range) {
  const Range now = builder.range(index);
  if (now.low >= range.low && now.high <= range.high) return index;
  Id id = builder.value(index);
  if (now.low < range.low) id = builder.compute(Op::maximum, {id, builder.integer(range.low)});
  if (now.high > range.high) id = builder.compute(Op::minimum, {id, builder.integer(range.high)});
  return builder.bounded(id, {std::clamp(now.low, range.low, range.high), std::clamp(now.high, range.low, range.high)});
}

Id is_below(RoutineBuilder& builder, const Index& index, const Index& bound) {
  const Id left = builder.value(index);
  return builder.compute(Op::less, {left, builder.value(bound)});
}

}  // namespace wholestep::codegen
