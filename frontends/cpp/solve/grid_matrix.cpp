#include "frontends/cpp/solve/grid_matrix.h"

#include <wholestep/ops.h>

#include "ir/lists.h"

namespace wholestep::detail {
namespace {

/// The coefficients of one offset, in the rows of the first axis that have any.
struct StoredTerm {
  Shape offset;
  std::int64_t first_row = 0;
  Tensor coefficients;

  [[nodiscard]] Tensor times(const Tensor& x) const {
    Tensor neighbours = x;
    for (int axis = 0; axis < offset.size(); ++axis) neighbours = roll(neighbours, -offset[axis], axis);
    const std::int64_t end_row = first_row + coefficients.shape()[0];
    return pad(coefficients * slice(neighbours, 0, first_row, end_row), 0, first_row, x.shape()[0] - end_row);
  }
};

bool couples_ends(const GridMatrix& matrix, int axis) {
  const AxisLayout along(matrix.shape, axis);
  for (const auto& [offset, coefficients] : matrix.terms) {
    const std::int64_t end = offset[axis] < 0 ? 0 : along.extent - 1;
    for (std::int64_t line = 0; offset[axis] != 0 && line < along.lines; ++line) {
      if (coefficients[along.cell(line, end)] != 0) return true;
    }
  }
  return false;
}

}  // namespace

void GridMatrix::drop_empty_terms() {
  std::erase_if(terms, [](const auto& term) { return std::ranges::count(term.second, 0) == term.second.size(); });
  std::vector<std::int64_t> offsets;
  for (const auto& term : terms) offsets = ir::joined(offsets, term.first);
  offsets = from_all_parts(offsets);
  for (auto offset = offsets.begin(); offset != offsets.end(); offset += rank()) term(Shape(offset, offset + rank()));
}

std::int64_t GridMatrix::neighbour(std::int64_t cell, const Shape& offset) const {
  std::int64_t found = 0;
  std::int64_t stride = 1;
  for (int axis = rank(); axis-- > 0; cell /= shape[axis], stride *= shape[axis]) {
    found += ir::floor_mod(cell + offset[axis], shape[axis]) * stride;
  }
  return found;
}

bool GridMatrix::is_periodic(int axis) const {
  return std::ranges::max(from_all_parts({couples_ends(*this, axis) ? 1 : 0})) == 1;
}

std::int64_t GridMatrix::reach(int axis) const {
  std::int64_t furthest = 0;
  for (const auto& term : terms) furthest = std::max(furthest, std::abs(term.first[axis]));
  return furthest;
}

Shape GridMatrix::whole_shape(Shape own) const {
  if (sharding.scatters) own.back() = sharding.grid.back();
  return own;
}

Tensor GridMatrix::as_tensor(Array own) const {
  const Shape whole = whole_shape(own.shape());
  return ranks::scatter(sharding.scatters ? sharding : Sharding{}, whole, std::move(own));
}

std::vector<std::int64_t> GridMatrix::from_all_parts(const std::vector<std::int64_t>& own) const {
  if (!sharding.scatters) return own;
  std::vector<std::int64_t> all;
  for (const Array& part : ranks::all_gather(Array({std::ssize(own)}, own))) {
    std::ranges::copy(part.values<std::int64_t>(), std::back_inserter(all));
  }
  return all;
}

LinearMap as_linear_map(const GridMatrix& matrix, DType precision) {
  const std::int64_t row_size = matrix.size() / matrix.shape[0];
  const auto is_used = [](double coefficient) { return coefficient != 0; };
  std::vector<StoredTerm> terms;
  for (const auto& [offset, all] : matrix.terms) {
    const std::int64_t own_first = (std::ranges::find_if(all, is_used) - all.begin()) / row_size;
    const std::int64_t own_end = ir::ceil_div(all.rend() - std::find_if(all.rbegin(), all.rend(), is_used), row_size);
    const std::int64_t first = std::ranges::min(matrix.from_all_parts({own_first}));
    const std::int64_t end = std::ranges::max(matrix.from_all_parts({own_end}));
    if (first >= end) continue;
    const Array rows(ir::with_extent(matrix.shape, 0, end - first),
                     std::vector(all.begin() + first * row_size, all.begin() + end * row_size));
    terms.push_back({offset, first, matrix.as_tensor(rows.astype(precision))});
  }
  return [terms](const Tensor& x) {
    Tensor product = terms.at(0).times(x);
    for (const StoredTerm& term : ir::after(terms, 1)) product = product + term.times(x);
    return product;
  };
}

}  // namespace wholestep::detail
