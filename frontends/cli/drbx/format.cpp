#include "frontends/cli/drbx/format.h"

#include <algorithm>

namespace wholestep::cli::drbx {
namespace {

/// The value at a place along an axis is `factor` times that of an interior cell.
struct Origin {
  std::int64_t cell = 0;
  int factor = 1;
};

std::int64_t wrapped(std::int64_t place, std::int64_t period) { return (place % period + period) % period; }

/// `place` counts from the first interior cell. There may be more guards than cells.
Origin origin_of(std::int64_t place, std::int64_t cells, Guards guards) {
  const std::int64_t nearest = std::clamp<std::int64_t>(place, 0, cells - 1);
  if (place == nearest) return {place};
  if (guards == Guards::periodic) return {wrapped(place, cells)};
  if (guards == Guards::mirror) return {std::min(wrapped(place, 2 * cells), wrapped(-1 - place, 2 * cells))};
  return {nearest, guards == Guards::odd && std::abs(place - nearest) > 1 ? 0 : -1};
}

std::vector<Origin> origins_along(std::int64_t cells, std::int64_t width, Guards guards) {
  std::vector<Origin> origins;
  for (std::int64_t place = -width; place < cells + width; ++place) origins.push_back(origin_of(place, cells, guards));
  return origins;
}

template <class Real>
void fill(Array& whole, const Array& interior, const std::vector<Origin>& xs, const std::vector<Origin>& ys) {
  const std::int64_t ny = interior.shape()[1];
  const std::int64_t nz = interior.shape()[2];
  const std::span<const Real> cells = interior.values<Real>();
  auto next = whole.values<Real>().begin();
  for (const Origin& x : xs) {
    for (const Origin& y : ys) {
      const int factor = x.factor * y.factor;
      for (const Real value : cells.subspan((x.cell * ny + y.cell) * nz, nz))
        *next++ = factor == 0 ? 0 : factor * value;
    }
  }
}

}  // namespace

Shape Format::shape_with_guards(const Shape& interior) const {
  return {interior[0] + 2 * x_guards, interior[1] + 2 * y_guards, interior[2]};
}

Array Format::with_guards(const Array& interior, std::size_t field) const {
  const Shape& shape = interior.shape();
  Array whole(interior.dtype(), shape_with_guards(shape));
  (interior.dtype() == DType::float32 ? fill<float> : fill<double>)(whole, interior,
                                                                    origins_along(shape[0], x_guards, guards[field].x),
                                                                    origins_along(shape[1], y_guards, guards[field].y));
  return whole;
}

Array Format::without_guards(const Array& whole) const {
  const Shape& shape = whole.shape();
  Array interior(whole.dtype(), {shape[0] - 2 * x_guards, shape[1] - 2 * y_guards, shape[2]});
  const std::size_t line = shape[2] * itemsize(whole.dtype());
  const std::size_t plane = interior.shape()[1] * line;
  for (std::int64_t i = 0; i < interior.shape()[0]; ++i) {
    const std::size_t first = ((i + x_guards) * shape[1] + y_guards) * line;
    std::ranges::copy(whole.bytes().subspan(first, plane), &interior.bytes()[i * plane]);
  }
  return interior;
}

}  // namespace wholestep::cli::drbx
