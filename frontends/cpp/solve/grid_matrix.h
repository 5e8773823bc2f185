#pragma once

#include <wholestep/solve.h>

#include <map>
#include <vector>

#include "ir/type.h"

namespace wholestep::detail {

/// How the cells of a grid, in row-major order, lie along one of its axes.
struct AxisLayout {
  std::int64_t extent = 1;
  std::int64_t stride = 1;
  std::int64_t lines = 1;

  AxisLayout(const Shape& shape, int axis)
      : extent(shape[axis]), stride(ir::strides_of(shape)[axis]), lines(ir::element_count(shape) / extent) {}

  /// Entry i of a line.
  [[nodiscard]] std::int64_t cell(std::int64_t line, std::int64_t i) const {
    return (line / stride * extent + i) * stride + line % stride;
  }
  [[nodiscard]] std::int64_t position(std::int64_t cell) const { return cell / stride % extent; }
  /// Of all the offsets that lead to one cell, the nearest to zero.
  [[nodiscard]] std::int64_t nearest(std::int64_t offset) const {
    return ir::floor_mod(offset + (extent - 1) / 2, extent) - (extent - 1) / 2;
  }
};

/// The matrix of a stencil, in host memory: (A x)[p] is the sum of terms[offset][p] x[p + offset], where every axis
/// wraps around.
///
/// If its sharding scatters, this is one rank's part of the last axis, along which nothing is coupled. What is asked of
/// its structure is then answered for all the parts, collectively, so that every rank records the same program.
struct GridMatrix {
  Shape shape;
  Sharding sharding;
  std::map<Shape, std::vector<double>> terms;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] std::int64_t size() const { return ir::element_count(shape); }
  /// The coefficients for an offset, which are zeros at first.
  std::vector<double>& term(const Shape& offset) { return terms.try_emplace(offset, size()).first->second; }
  void drop_empty_terms();
  [[nodiscard]] std::int64_t neighbour(std::int64_t cell, const Shape& offset) const;
  /// Whether the two ends of an axis are coupled.
  [[nodiscard]] bool is_periodic(int axis) const;
  [[nodiscard]] std::int64_t reach(int axis) const;

  /// Of an array whose last axis is the matrix's, with the parts of all the ranks.
  [[nodiscard]] Shape whole_shape(Shape own) const;
  [[nodiscard]] Tensor as_tensor(Array own) const;
  /// The numbers of all the ranks, one after another.
  [[nodiscard]] std::vector<std::int64_t> from_all_parts(const std::vector<std::int64_t>& own) const;
};

/// Reads the matrix of `a`, less its couplings along the independent axes, from its images of a few arrays of ones and
/// zeros. Throws a ModelError if it is not a linear stencil of the given reach.
[[nodiscard]] GridMatrix probe(const LinearMap& a, const Shape& shape, const MultigridOptions& options);

/// The product with a matrix, in the given precision.
[[nodiscard]] LinearMap as_linear_map(const GridMatrix& matrix, DType precision);

}  // namespace wholestep::detail
