#include "frontends/workflows/drbx/layout.h"

#include <algorithm>

#include "frontends/workflows/common/ranks.h"

namespace wholestep::workflows::drbx {
namespace {

/// The value at a place along an axis is `factor` times that of an interior cell.
struct Source {
  std::int64_t cell = 0;
  int factor = 1;
};

std::int64_t wrapped(std::int64_t place, std::int64_t period) { return (place % period + period) % period; }

/// `place` counts from the first interior cell. There may be more guards than cells.
Source source_of(std::int64_t place, std::int64_t cells, Guards guards) {
  const std::int64_t nearest = std::clamp<std::int64_t>(place, 0, cells - 1);
  if (place == nearest) return {place};
  if (guards == Guards::periodic) return {wrapped(place, cells)};
  if (guards == Guards::mirror) return {std::min(wrapped(place, 2 * cells), wrapped(-1 - place, 2 * cells))};
  return {nearest, guards == Guards::odd && std::abs(place - nearest) > 1 ? 0 : -1};
}

std::vector<Source> sources_along(std::int64_t cells, std::int64_t width, Guards guards) {
  std::vector<Source> sources;
  for (std::int64_t place = -width; place < cells + width; ++place) sources.push_back(source_of(place, cells, guards));
  return sources;
}

/// `cells` holds the rows of the interior from `first` on.
template <class Real>
void fill(Array& rows, const Array& cells, std::int64_t first, std::span<const Source> xs, std::span<const Source> ys) {
  const std::int64_t ny = cells.shape()[1];
  const std::int64_t nz = cells.shape()[2];
  const std::span<const Real> values = cells.values<Real>();
  auto next = rows.values<Real>().begin();
  for (const Source& x : xs) {
    for (const Source& y : ys) {
      const int factor = x.factor * y.factor;
      for (const Real value : values.subspan(((x.cell - first) * ny + y.cell) * nz, nz))
        *next++ = factor == 0 ? 0 : factor * value;
    }
  }
}

Array rows_with_guards(const io::LazyArray& interior, std::span<const Source> xs, std::span<const Source> ys) {
  const auto [lowest, highest] = std::ranges::minmax(xs, {}, &Source::cell);
  const Array cells = interior.rows(lowest.cell, highest.cell + 1 - lowest.cell);
  Array rows(cells.dtype(), {std::ssize(xs), std::ssize(ys), cells.shape()[2]});
  (cells.dtype() == DType::float32 ? fill<float> : fill<double>)(rows, cells, lowest.cell, xs, ys);
  return rows;
}

}  // namespace

Shape Layout::shape_with_guards(const Shape& interior) const {
  return {interior[0] + 2 * x_guards, interior[1] + 2 * y_guards, interior[2]};
}

io::LazyArray Layout::with_guards(const io::LazyArray& interior, std::size_t field) const {
  const std::vector<Source> xs = sources_along(interior.shape()[0], x_guards, guards[field].x);
  const std::vector<Source> ys = sources_along(interior.shape()[1], y_guards, guards[field].y);
  const auto rows = [=](std::int64_t first, std::int64_t count) {
    return rows_with_guards(interior, std::span(xs).subspan(first, count), ys);
  };
  return {interior.dtype(), shape_with_guards(interior.shape()), rows};
}

io::LazyArray Layout::without_guards(const io::LazyArray& whole) const {
  const Shape shape{whole.shape()[0] - 2 * x_guards, whole.shape()[1] - 2 * y_guards, whole.shape()[2]};
  const auto rows = [whole, shape, x = x_guards, y = y_guards](std::int64_t first, std::int64_t count) {
    return read_box(whole, {{x + first, y, 0}, io::shape_of_rows(shape, count)});
  };
  return {whole.dtype(), shape, rows};
}

}  // namespace wholestep::workflows::drbx
