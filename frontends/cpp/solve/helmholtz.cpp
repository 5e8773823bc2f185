#include <wholestep/ops.h>
#include <wholestep/solve.h>

#include <numbers>

#include "frontends/cpp/promotion.h"
#include "ir/rules.h"

namespace wholestep {
namespace {

[[noreturn]] void refuse(std::string_view message) { detail::reject({}, "solve_helmholtz", message); }

void expect_coefficient(std::string_view name, const Tensor& value, const Shape& grid, int z_axis) {
  const Shape across = ir::with_extent(grid, z_axis, 1);
  if (!ir::is_complex(value.dtype()) && ir::broadcasts_to(value.shape(), across)) return;
  refuse(fmt::format("{} must be real and broadcast to {}, but it is {}", name, to_string(across),
                     to_string(value.state()->type)));
}

/// 0, 1, ... along one axis of an array of this rank.
Tensor indices(std::int64_t count, int axis, int rank) {
  return reshape(arange(count, DType::float64), ir::with_extent(Shape(rank, 1), axis, count));
}

/// The ghost cell, as a multiple of its neighbour.
double reflection(Helmholtz::Wall wall) { return wall == Helmholtz::Wall::zero_value ? -1 : 1; }

}  // namespace

Tensor solve_helmholtz(const Helmholtz& a, const Operand& b) {
  const CallSite site(b.where);
  const Label label("Helmholtz solve");
  const Shape& shape = b.tensor.shape();
  const int rank = b.tensor.ndim();
  const int x = detail::resolve_axis(a.x_axis, rank, "solve_helmholtz", b.where);
  const int z = detail::resolve_axis(a.z_axis, rank, "solve_helmholtz", b.where);
  if (x == z) refuse(fmt::format("x and z are both axis {}", x));
  if (ir::is_complex(b.tensor.dtype())) refuse("the right-hand side must be real");
  for (const auto& [name, value] :
       {std::pair{"dx", a.dx}, {"dz", a.dz}, {"xx", a.xx}, {"zz", a.zz}, {"constant", a.constant}}) {
    expect_coefficient(name, value, shape, z);
  }

  const Tensor wavenumber = indices(shape[z] / 2 + 1, z, rank) * (2 * std::numbers::pi / shape[z]) / a.dz;
  const Tensor cell = indices(shape[x], x, rank);
  const Tensor ghosts = where(cell == 0, reflection(a.low), 0) + where(cell == shape[x] - 1, reflection(a.high), 0);
  const Tensor beside = a.xx / square(a.dx);
  const Tensor diagonal = (ghosts - 2) * beside - a.zz * square(wavenumber) + a.constant;
  return irfft(solve_tridiagonal(beside, diagonal, beside, rfft(b, z), x), shape[z], z);
}

}  // namespace wholestep
