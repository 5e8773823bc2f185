#include "frontends/cpp/solve/coarsening.h"

#include <wholestep/ops.h>

#include "ir/lists.h"

namespace wholestep::detail {

Coarsening::Coarsening(const GridMatrix& fine, int axis) : axis_(axis) {
  const std::int64_t cells = fine.shape[axis];
  const bool periodic = fine.is_periodic(axis);
  extent_ = periodic ? (cells + 1) / 2 : cells / 2 + 1;
  for (std::int64_t i = 0; i < cells; ++i) parents_.push_back({i / 2, (i + 1) / 2 % extent_});
  if (!periodic) parents_.back() = {extent_ - 1, extent_ - 1};
}

GridMatrix Coarsening::galerkin_product(const GridMatrix& fine) const {
  GridMatrix coarse{ir::with_extent(fine.shape, axis_, extent_), fine.sharding};
  const AxisLayout from(fine.shape, axis_);
  const AxisLayout to(coarse.shape, axis_);
  for (const auto& [offset, coefficients] : fine.terms) {
    const auto add_share = [&, &offset = offset, &coefficients = coefficients](std::int64_t i, std::int64_t row,
                                                                               std::int64_t column) {
      std::vector<double>& sums = coarse.term(ir::with_extent(offset, axis_, to.nearest(column - row)));
      for (std::int64_t line = 0; line < from.lines; ++line) {
        sums[to.cell(line, row)] += coefficients[from.cell(line, i)] / 4;
      }
    };
    for (std::int64_t i = 0; i < from.extent; ++i) {
      for (const std::int64_t row : parents_[i]) {
        for (const std::int64_t column : parents_[ir::floor_mod(i + offset[axis_], from.extent)])
          add_share(i, row, column);
      }
    }
  }
  coarse.drop_empty_terms();
  return coarse;
}

Tensor Coarsening::to_fine(const Tensor& coarse) const {
  const auto parent = [&](int which) {
    return take(coarse,
                Array({std::ssize(parents_)}, ir::mapped(parents_, [&](const auto& both) { return both[which]; })),
                axis_);
  };
  return 0.5 * (parent(0) + parent(1));
}

// As gathers, since a coarse cell has at most three children: the one that it lies on, and one to each side.
Tensor Coarsening::to_coarse(const Tensor& fine) const {
  constexpr int most_children = 3;
  std::vector children(most_children, std::vector<std::int64_t>(extent_));
  std::vector weights(most_children, std::vector<double>(extent_));
  for (std::int64_t i = 0; i < std::ssize(parents_); ++i) {
    for (const int which : {0, 1}) {
      const int child = parents_[i][0] == parents_[i][1] ? 2 : which;
      children[child][parents_[i][which]] = i;
      weights[child][parents_[i][which]] += 0.5;
    }
  }
  const Shape line = ir::with_extent(Shape(fine.ndim(), 1), axis_, extent_);
  const auto share = [&](int child) {
    return Array(line, weights[child]).astype(fine.dtype()) * take(fine, Array({extent_}, children[child]), axis_);
  };
  return share(0) + share(1) + share(2);
}

}  // namespace wholestep::detail
