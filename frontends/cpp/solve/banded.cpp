#include <wholestep/stiff.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "frontends/cpp/linalg/matrices.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/solve/implicit.h"

namespace wholestep {
namespace {

using Diagonals = std::vector<Tensor>;

/// A banded matrix along one axis. Its diagonals have one shape, and zeros where they would reach past an end.
struct Band {
  Diagonals diagonals;
  int axis = 0;

  [[nodiscard]] int reach() const { return static_cast<int>(diagonals.size() / 2); }

  [[nodiscard]] Tensor times(const Tensor& x) const {
    Tensor product = diagonals[0] * shift(x, -reach(), axis);
    for (int d = 1; d < diagonals.size(); ++d) product = product + diagonals[d] * shift(x, d - reach(), axis);
    return product;
  }

  [[nodiscard]] Band transposed() const {
    Band other{.axis = axis};
    for (int d = 0; d < diagonals.size(); ++d)
      other.diagonals.push_back(shift(diagonals.end()[-1 - d], d - reach(), axis));
    return other;
  }
};

/// One row of the factors of A = L U, where U has a unit diagonal; or all the rows.
struct Factors {
  /// The entries of L, from the nearest to the diagonal outwards, and likewise those of U.
  Diagonals lower;
  Tensor inverse_pivot;
  Diagonals upper;
};

/// Calls `step` with the results for the last `reach` rows, the nearest first, and with the index of the next row.
template <class Row, class Step>
Row row_by_row(const Row& blank_row, int reach, int axis, std::int64_t rows, bool backwards, const Step& step) {
  using State = std::pair<std::vector<Row>, Row>;
  const auto widen = [&](const Tensor& x) { return broadcast_to(x, ir::with_extent(x.shape(), axis, rows)); };
  const auto advance = [&](State state, const Tensor& count) {
    auto& [recent, all] = state;
    const Tensor i = backwards ? rows - 1 - count : count;
    const Row row = step(recent, i);
    all = tree_map(
        [&](const Tensor& whole, const Tensor& part) { return dynamic_update(whole, axis, i, part, Indices::clip); },
        all, row);
    recent.insert(recent.begin(), row);
    recent.pop_back();
    return state;
  };
  return scan(rows, State{std::vector(reach, blank_row), tree_map(widen, blank_row)}, advance).second;
}

// Crout's elimination. A pivot that has lost half its digits, to the terms that made it, is NaN.
Factors factorise_band(const Band& band) {
  const int reach = band.reach();
  const Tensor& middle = band.diagonals[reach];
  const double most_growth = 1 / std::sqrt(detail::epsilon_of(middle.dtype()));
  const auto eliminate = [&](const std::vector<Factors>& recent, const Tensor& i) {
    Diagonals row =
        ir::mapped(band.diagonals, [&](const Tensor& d) { return dynamic_slice(d, band.axis, i, 1, Indices::clip); });
    Tensor largest = abs(row[0]);
    for (const Tensor& entry : ir::after(row, 1)) largest = maximum(largest, abs(entry));
    for (int back = reach; back > 0; --back) {
      for (int k = 1; k <= reach; ++k) {
        row[reach - back + k] = row[reach - back + k] - row[reach - back] * recent[back - 1].upper[k - 1];
      }
    }
    const Tensor stable = abs(row[reach]) <= most_growth * largest;
    Factors next{.inverse_pivot = where(stable, 1 / row[reach], std::numeric_limits<double>::quiet_NaN())};
    for (int k = 1; k <= reach; ++k) {
      next.lower.push_back(row[reach - k]);
      next.upper.push_back(row[reach + k] * next.inverse_pivot);
    }
    return next;
  };
  const Tensor zero = zeros(ir::with_extent(middle.shape(), band.axis, 1), middle.dtype());
  const Factors blank_row{Diagonals(reach, zero), zero, Diagonals(reach, zero)};
  return row_by_row(blank_row, reach, band.axis, middle.shape()[band.axis], false, eliminate);
}

/// y[i] = x[i] - sum over k of entries[k - 1][i] y[i - k], or the same from the other end.
Tensor substitute(const Diagonals& entries, const Tensor& x, int axis, bool backwards) {
  if (entries.empty()) return x;
  if (entries.size() == 1) return linear_recurrence(-entries[0], x, axis, backwards);
  const auto solve_row = [&](const Diagonals& recent, const Tensor& i) {
    Tensor y = dynamic_slice(x, axis, i, 1, Indices::clip);
    for (std::size_t k = 0; const Tensor& entry : entries)
      y = y - dynamic_slice(entry, axis, i, 1, Indices::clip) * recent[k++];
    return y;
  };
  const Tensor zero = zeros(ir::with_extent(x.shape(), axis, 1), x.dtype());
  return row_by_row(zero, static_cast<int>(entries.size()), axis, x.shape()[axis], backwards, solve_row);
}

Tensor row_of(const Tensor& table, const Tensor& i) {
  return reshape(dynamic_slice(table, 0, i, 1, Indices::clip), {-1});
}

Tensor less_first(const Tensor& x, int axis) { return slice(x, axis, 1, x.shape()[axis]); }

/// From x to y[i] = scales[i] (x[i] - sum over k of entries[i, k - 1] y[i - k]). The rows are taken in blocks as long
/// as the reach, each of which is a matrix on the block of y before it and on its own of x.
LinearMap blocked_substitution(const Tensor& entries, const Tensor& scales) {
  const std::int64_t rows = scales.size();
  const std::int64_t reach = entries.shape()[1];
  const std::int64_t blocks = (rows + reach - 1) / reach;
  const auto in_blocks = [=](const Tensor& x) {
    return reshape(pad(x, 0, 0, blocks * reach - rows), {blocks, reach, -1});
  };
  const Tensor weights = expand_dims(flip(in_blocks(entries), 2), 3);
  const Tensor own = in_blocks(scales);
  const Tensor column = arange(2 * reach);
  const auto add_row = [&](const Tensor& recent, const Tensor& i) {
    const Tensor earlier = reshape(dynamic_slice(weights, 1, i, 1, Indices::clip), {blocks, reach, 1}) * recent;
    const Tensor row = dynamic_slice(own, 1, i, 1, Indices::clip) *
                       (astype(column == reach + i, scales.dtype()) - sum(earlier, 1, true));
    return concatenate({less_first(recent, 1), row}, 1);
  };
  const Tensor identity = astype(expand_dims(arange(reach), 1) == column, scales.dtype());
  const Tensor matrices = scan(reach, broadcast_to(identity, {blocks, reach, 2 * reach}), add_row);
  return [=, on_last = slice(matrices, 2, 0, reach), on_own = slice(matrices, 2, reach, 2 * reach)](const Tensor& x) {
    const Tensor given = sum(on_own * reshape(in_blocks(x), {blocks, 1, reach}), 2);
    const auto next_block = [&](const Tensor& last, const Tensor& k) {
      const Tensor y = row_of(given, k) + sum(reshape(row_of(on_last, k), {reach, reach}) * last, 1);
      return std::pair{y, y};
    };
    return slice(reshape(scan(blocks, zeros({reach}, x.dtype()), next_block).second, {-1}), 0, 0, rows);
  };
}

// The same factors for a single line, where `factorise_band` would move each of its reach^2 numbers on its own. The
// loop carries one matrix: what the rows so far take from the next block of rows and columns.
LinearMap inverse_of_line(const Band& band) {
  const int reach = band.reach();
  const Tensor rows = stack(ir::after(band.diagonals, reach), 1);
  const Tensor columns = stack(ir::after(band.transposed().diagonals, reach), 1);
  const auto eliminate = [&](const Tensor& taken, const Tensor& i) {
    const Tensor column = row_of(columns, i) - reshape(slice(taken, 1, 0, 1), {-1});
    const Tensor upper = less_first(row_of(rows, i) - reshape(slice(taken, 0, 0, 1), {-1}), 0) / slice(column, 0, 0, 1);
    const Tensor next = less_first(less_first(taken, 0), 1) + expand_dims(less_first(column, 0), 1) * upper;
    return std::pair{pad(pad(next, 0, 0, 1), 1, 0, 1), std::pair{column, upper}};
  };
  const auto [by_column, upper] = scan(rows.shape()[0], zeros({reach + 1, reach + 1}, rows.dtype()), eliminate).second;
  const auto below = [&, &by_column = by_column](int k) {
    return shift(reshape(slice(by_column, 1, k, k + 1), {-1}), -k, 0);
  };
  Diagonals lower;
  for (int k = 1; k <= reach; ++k) lower.push_back(below(k));
  const Tensor stable =
      abs(below(0)) <= max(abs(stack(band.diagonals)), 0) / std::sqrt(detail::epsilon_of(rows.dtype()));
  const Tensor inverse_pivot = where(stable, 1 / below(0), std::numeric_limits<double>::quiet_NaN());
  const LinearMap forwards = blocked_substitution(stack(lower, 1), inverse_pivot);
  const LinearMap backwards = blocked_substitution(flip(upper, 0), ones(inverse_pivot.shape(), rows.dtype()));
  return [=](const Tensor& b) {
    const Label label("banded solve");
    return flip(backwards(flip(forwards(b), 0)), 0);
  };
}

LinearMap inverse_of(const Band& band) {
  const Label label("banded solve");
  constexpr int widest_narrow_band = 3;
  if (band.diagonals[0].ndim() == 1 && band.reach() > widest_narrow_band) return inverse_of_line(band);
  const Factors factors = factorise_band(band);
  const Diagonals lower = ir::mapped(factors.lower, [&](const Tensor& entry) { return entry * factors.inverse_pivot; });
  return [=, axis = band.axis](const Tensor& b) {
    const Label label("banded solve");
    return substitute(factors.upper, substitute(lower, b * factors.inverse_pivot, axis, false), axis, true);
  };
}

Tensor interleaved(const Tensors& parts) { return reshape(stack(parts, 1), ir::with_extent(parts[0].shape(), 0, -1)); }

Tensors apart(const Tensor& rows, std::int64_t count) {
  Tensors parts;
  for (std::int64_t i = 0; i < count; ++i) parts.push_back(slice(rows, 0, i, rows.shape()[0], count));
  return parts;
}

/// The band of a stencil along the first axis, with the tensors' cells interleaved. No row reads two cells of one
/// colour, so a product for each colour shows every entry.
Band band_of(const TensorsMap& stencil, const Tensors& like, int reach) {
  const auto count = std::ssize(like);
  const Shape& shape = like[0].shape();
  const Shape rows = ir::with_extent(shape, 0, count * shape[0]);
  const auto index_along = [&](int axis) {
    return reshape(arange(rows[axis]), ir::with_extent(Shape(rows.size(), 1), axis, rows[axis]));
  };
  const std::int64_t period = count * std::min<std::int64_t>(2 * reach + 1, shape[0]);
  const std::int64_t width = std::min(count * (reach + 1), rows[0]) - 1;
  const Tensor row = index_along(0);
  Tensor first_of_line = zeros({}, DType::int64);
  std::int64_t colours = period;
  for (int axis = 1; axis < shape.size(); ++axis) {
    const std::int64_t lines = std::min<std::int64_t>(reach + 1, shape[axis]);
    first_of_line = first_of_line + colours * (index_along(axis) % lines);
    colours *= lines;
  }
  const auto read_colour = [&](Diagonals diagonals, const Tensor& colour) {
    const Tensor probe = broadcast_to(astype(first_of_line + row % period == colour, like[0].dtype()), rows);
    const Tensor image = interleaved(stencil(apart(probe, count)));
    for (std::int64_t d = -width; d <= width; ++d) {
      const Tensor column = row + d;
      const Tensor is_read =
          (column >= 0) & (column < rows[0]) & (abs(floor_divide(column, count) - floor_divide(row, count)) <= reach);
      diagonals[d + width] = where(is_read & (first_of_line + column % period == colour), image, diagonals[d + width]);
    }
    return diagonals;
  };
  return {scan(colours, Diagonals(2 * width + 1, zeros(rows, like[0].dtype())), read_colour)};
}

Tensor solve_real(const Band& band, const Tensor& b) {
  return detail::solve_implicitly(
      [&](const Tensor& x) { return band.times(x); },
      [&](const Tensor& x, const Tensor&) { return Tensors{inverse_of(band)(x)}; },
      [&](const Tensor& x, const Tensor&) { return Tensors{inverse_of(band.transposed())(x)}; }, b, zeros_like(b))[0];
}

}  // namespace

Tensor linear_recurrence(const Operand& factors, const Operand& x, int axis, bool backwards) {
  const DType dtype = detail::inexact(detail::common_dtype(std::array{factors, x}));
  const int rank = std::max(factors.tensor.ndim(), x.tensor.ndim());
  const auto aligned = [&](const Operand& operand) {
    const Shape& shape = operand.tensor.shape();
    return reshape(detail::as(operand, dtype), ir::joined(Shape(rank - shape.size(), 1), shape));
  };
  const ir::Recurrence order{detail::resolve_axis(axis, rank, "linear_recurrence", x.where), backwards};
  return detail::apply(ir::Op::recurrence, {aligned(factors), aligned(x)}, order, x.where);
}

Tensor solve_banded(const std::vector<Tensor>& diagonals, const Operand& b, int axis) {
  const CallSite site(b.where);
  const auto refuse = [](std::string_view message) { detail::reject({}, "solve_banded", message); };
  if (diagonals.size() % 2 == 0) refuse(fmt::format("takes an odd number of diagonals, not {}", diagonals.size()));
  const DType dtype = detail::inexact(b.tensor.dtype());
  const int rank = b.tensor.ndim();
  Band band{.axis = detail::resolve_axis(axis, rank, "solve_banded", b.where)};
  const std::int64_t rows = b.tensor.shape()[band.axis];
  if (b.tensor.size() == 0) return detail::as(b, dtype);

  // The diagonals are stretched only to one another, so that lines which share a matrix share its factors too.
  Tensor common = zeros(ir::with_extent(Shape(rank, 1), band.axis, rows), ir::real_dtype(dtype));
  const Tensor row = reshape(arange(rows), common.shape());
  for (const Tensor& diagonal : diagonals) {
    if (ir::is_complex(diagonal.dtype())) refuse("the diagonals must be real");
    common = common + astype(diagonal, common.dtype());
  }
  if ((common + b).shape() != b.tensor.shape()) {
    refuse(fmt::format("diagonals of shape {} do not broadcast to {}", to_string(common.shape()),
                       to_string(b.tensor.shape())));
  }
  for (std::int64_t d = 0, reach = std::ssize(diagonals) / 2; d < std::ssize(diagonals); ++d) {
    const Tensor inside = (row >= reach - d) & (row < rows + reach - d);
    band.diagonals.push_back(broadcast_to(where(inside, astype(diagonals[d], common.dtype()), 0), common.shape()));
  }
  if (ir::is_complex(dtype)) return complex(solve_real(band, real(b)), solve_real(band, imag(b)));
  return solve_real(band, detail::as(b, dtype));
}

TensorsMap line_inverse(const TensorsMap& stencil, const Tensors& like, int reach, Location where) {
  const CallSite site(where);
  const auto fits = [&](const Tensor& x) {
    return x.state()->type == like[0].state()->type && ir::is_float(x.dtype()) && x.ndim() > 0 && x.size() > 0;
  };
  if (like.empty() || !std::ranges::all_of(like, fits))
    detail::reject(where, "line_inverse", "the tensors must be real arrays of one shape and type");
  if (reach < 0) detail::reject(where, "line_inverse", fmt::format("the reach cannot be {}", reach));
  return [inverse = inverse_of(band_of(stencil, like, reach))](const Tensors& b) {
    return apart(inverse(interleaved(b)), std::ssize(b));
  };
}

Tensor solve_tridiagonal(const Tensor& lower, const Tensor& diagonal, const Tensor& upper, const Operand& b, int axis) {
  return solve_banded({lower, diagonal, upper}, b, axis);
}

}  // namespace wholestep
