#include <wholestep/compile.h>

#include "frontends/cpp/solve/block_lu.h"
#include "frontends/cpp/solve/coarsening.h"
#include "frontends/cpp/trace.h"

namespace wholestep {
namespace detail {
namespace {

/// Jacobi's iteration, by points or by lines, damps the upper half of the spectrum most evenly at this weight.
constexpr double jacobi_weight = 2.0 / 3;
constexpr std::int64_t least_coarsened_extent = 5;

Tensor reciprocals(std::vector<double> pivots, const GridMatrix& matrix, DType precision) {
  if (std::ranges::count(pivots, 0) > 0) reject({}, "multigrid", "the matrix has a zero on its diagonal");
  for (double& pivot : pivots) pivot = jacobi_weight / pivot;
  return matrix.as_tensor(Array(matrix.shape, pivots).astype(precision));
}

/// Two steps of Jacobi's iteration from zero.
LinearMap point_smoother(GridMatrix& matrix, const LinearMap& product, DType precision) {
  return [product, weights = reciprocals(matrix.term(Shape(matrix.rank())), matrix, precision)](const Tensor& b) {
    const Tensor x = weights * b;
    return x + weights * (b - product(x));
  };
}

/// The tridiagonal part along an axis. Couplings from further along it count as the nearest's, which keeps row sums.
std::array<std::vector<double>, 3> tridiagonal_part(const GridMatrix& matrix, int axis) {
  const AxisLayout along(matrix.shape, axis);
  std::array<std::vector<double>, 3> diagonals;
  diagonals.fill(std::vector<double>(matrix.size()));
  for (const auto& [offset, coefficients] : matrix.terms) {
    if (ir::with_extent(offset, axis, 0) != Shape(matrix.rank())) continue;
    std::vector<double>& diagonal = diagonals.at(1 + std::clamp<std::int64_t>(offset[axis], -1, 1));
    for (std::int64_t cell = 0; cell < matrix.size(); ++cell) {
      const std::int64_t neighbour = along.position(cell) + offset[axis];
      if (neighbour >= 0 && neighbour < along.extent) diagonal[cell] += coefficients[cell];
    }
  }
  return diagonals;
}

/// One step of Jacobi's iteration by lines, from zero.
LinearMap line_smoother(const GridMatrix& matrix, int axis, DType precision) {
  const AxisLayout along(matrix.shape, axis);
  auto [lower, pivots, upper] = tridiagonal_part(matrix, axis);
  for (std::int64_t cell = 0; cell < matrix.size(); ++cell) {
    if (along.position(cell) > 0) pivots[cell] += lower[cell] * upper[cell - along.stride];
    lower[cell] /= -pivots[cell];
    upper[cell] /= -pivots[cell];
  }
  const Tensor down = matrix.as_tensor(Array(matrix.shape, lower).astype(precision));
  const Tensor up = matrix.as_tensor(Array(matrix.shape, upper).astype(precision));
  return [=, weights = reciprocals(pivots, matrix, precision)](const Tensor& b) {
    return linear_recurrence(up, linear_recurrence(down, weights * b, axis, false), axis, true);
  };
}

LinearMap v_cycle(GridMatrix matrix, const MultigridOptions& options) {
  std::vector<int> axes;
  for (int axis = 0; axis < matrix.rank(); ++axis) {
    const bool kept = axis == options.lines || std::ranges::count(options.independent, axis) > 0;
    if (!kept && matrix.shape[axis] >= least_coarsened_extent) axes.push_back(axis);
  }
  if (const Sections sections(matrix, options.independent); sections.width <= options.coarsest_width || axes.empty()) {
    return block_inverse(matrix, sections.coalesced(), options.precision);
  }

  const LinearMap product = as_linear_map(matrix, options.precision);
  const LinearMap smooth = options.lines ? line_smoother(matrix, *options.lines, options.precision)
                                         : point_smoother(matrix, product, options.precision);
  std::vector<Coarsening> coarsenings;
  for (const int axis : axes) matrix = coarsenings.emplace_back(matrix, axis).galerkin_product(matrix);
  return [=, coarser = v_cycle(std::move(matrix), options)](const Tensor& b) {
    const Label label("multigrid");
    const Tensor rough = smooth(b);
    Tensor residual = b - product(rough);
    for (const Coarsening& coarsening : coarsenings) residual = coarsening.to_coarse(residual);
    Tensor correction = coarser(residual);
    for (const Coarsening& coarsening : coarsenings) correction = coarsening.to_fine(correction);
    const Tensor x = rough + correction;
    return x + smooth(b - product(x));
  };
}

/// Whether the ranks share the problems, and nothing else. The factors of the coarsest level have four axes, and could
/// not lie on a grid of more.
bool shares_problems(const MultigridOptions& options, const Shape& shape) {
  const int last = static_cast<int>(shape.size()) - 1;
  return ranks::count() > 1 && options.sharding.grid == shape && shape.size() <= 4 &&
         options.independent == std::vector{last} && ranks::parts_of(options.sharding).back() == ranks::count();
}

/// With each axis counted from the front, and a sharding that scatters only if the matrix is to be held in parts.
MultigridOptions checked(MultigridOptions options, const Shape& shape) {
  const auto refuse = [](std::string_view message) { reject({}, "multigrid", message); };
  if (is_recording()) refuse("it reads the matrix at once, so call it outside the function that is compiled");
  if (!ir::within_limits(shape) || ir::element_count(shape) == 0)
    refuse(fmt::format("shape {} has no cells", to_string(shape)));
  if (options.reach < 1) refuse(fmt::format("the reach must be at least 1, not {}", options.reach));
  if (!ir::is_float(options.precision)) refuse(fmt::format("the precision cannot be {}", to_string(options.precision)));

  ir::Mask named(shape.size());
  const auto resolve = [&](int& axis) {
    axis = resolve_axis(axis, static_cast<int>(shape.size()), "multigrid", {});
    if (named[axis]) refuse(fmt::format("axis {} is named twice among `independent` and `lines`", axis));
    named[axis] = true;
  };
  std::ranges::for_each(options.independent, resolve);
  if (options.independent.size() == shape.size()) refuse("at least one axis must not be independent");
  if (options.lines) resolve(*options.lines);
  options.sharding.scatters = shares_problems(options, shape);
  return options;
}

}  // namespace
}  // namespace detail

Preconditioner multigrid(const LinearMap& a, const Shape& shape, const MultigridOptions& options) {
  const MultigridOptions resolved = detail::checked(options, shape);
  const LinearMap cycle = detail::v_cycle(detail::probe(a, shape, resolved), resolved);
  return {[=](const Tensor& b) {
    if (b.shape() != shape) {
      detail::reject({}, "multigrid",
                     fmt::format("it was made for shape {}, not {}", to_string(shape), to_string(b.shape())));
    }
    return astype(cycle(astype(b, resolved.precision)), b.dtype());
  }};
}

}  // namespace wholestep
