#include <wholestep/ops.h>
#include <wholestep/stencil.h>

#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

using Kind = Boundary::Kind;

/// A setting that has its default value goes into the code, where it costs nothing.
Tensor converted(const Tensor& setting, DType dtype, double usual) {
  return setting.state()->elements == Array::scalar(usual) ? detail::literal(usual, dtype) : astype(setting, dtype);
}

/// A field along one axis of a grid.
class GridLine {
 public:
  GridLine(std::string_view function, const Operand& f, const GridAxis& along)
      : site_(f.where),
        function_(function),
        along_(along),
        f_(detail::as(f, detail::inexact(f.tensor.dtype()))),
        axis_(detail::resolve_axis(along.axis, f_.ndim(), function, f.where)),
        size_(f_.shape()[axis_]),
        spacing_(converted(along.spacing, ir::real_dtype(f_.dtype()), 1)) {
    if (is_periodic() != (along.high.kind == Kind::periodic)) reject("only one end of the axis is periodic");
    if (!is_periodic() && size_ < 3) reject(fmt::format("an axis between walls needs 3 cells, not {}", size_));
    if (spacing_.ndim() != 0) reject(fmt::format("the spacing must be a scalar, not {}", to_string(spacing_.shape())));
  }

  [[nodiscard]] bool is_periodic() const { return along_.low.kind == Kind::periodic; }
  [[nodiscard]] Tensor per_length(const Tensor& x, double cells) const { return x * (1 / (cells * spacing_)); }

  /// The values `offset` cells from each centre.
  [[nodiscard]] Tensor beside_centres(int offset) const {
    return is_periodic() ? roll(f_, -offset, axis_) : slice(with_ghosts(), axis_, 1 + offset, 1 + offset + size_);
  }

  /// The values in the cells below and above each face.
  [[nodiscard]] std::pair<Tensor, Tensor> beside_faces() const {
    if (is_periodic()) return {roll(f_, 1, axis_), f_};
    const Tensor cells = with_ghosts();
    return {slice(cells, axis_, 0, size_ + 1), slice(cells, axis_, 1, size_ + 2)};
  }

  /// For a field on faces: the values on those below and above each cell.
  [[nodiscard]] std::pair<Tensor, Tensor> around_cells() const {
    if (is_periodic()) return {f_, roll(f_, -1, axis_)};
    const auto on_wall = [&](const Boundary& wall, std::int64_t face) {
      return wall.kind == Kind::flux ? value_on(wall) : layer(face);
    };
    const Tensor inside = slice(f_, axis_, 1, size_ - 1);
    const Tensor faces = concatenate({on_wall(along_.low, 0), inside, on_wall(along_.high, size_ - 1)}, axis_);
    return {slice(faces, axis_, 0, size_ - 1), slice(faces, axis_, 1, size_)};
  }

 private:
  [[noreturn]] void reject(std::string_view message) const { detail::reject({}, function_, message); }
  [[nodiscard]] Tensor layer(std::int64_t i) const { return slice(f_, axis_, i, i + 1); }

  [[nodiscard]] Tensor value_on(const Boundary& wall) const {
    if (ir::is_complex(wall.value.dtype()) && !ir::is_complex(f_.dtype()))
      reject("a real field has a complex boundary");
    return broadcast_to(converted(wall.value, f_.dtype(), 0), ir::with_extent(f_.shape(), axis_, 1));
  }

  [[nodiscard]] Tensor ghost(const Boundary& wall, std::int64_t nearest, std::int64_t inward) const {
    const Tensor f0 = layer(nearest);
    const Tensor f1 = layer(nearest + inward);
    const Tensor f2 = layer(nearest + 2 * inward);
    // As differences, which leave a uniform field exactly so.
    if (wall.kind == Kind::dirichlet) return f0 + 3.2 * (value_on(wall) - f0) + (f1 - f0) - 0.2 * (f2 - f0);
    if (wall.kind == Kind::neumann)
      return f0 + (3 * (f1 - f0) - (f2 - f0) + 24 * spacing_ * value_on(wall)) * (1.0 / 23);
    return f2 + 3 * (f0 - f1);
  }

  [[nodiscard]] Tensor with_ghosts() const {
    return concatenate({ghost(along_.low, 0, 1), f_, ghost(along_.high, size_ - 1, -1)}, axis_);
  }

  CallSite site_;
  std::string_view function_;
  const GridAxis& along_;
  Tensor f_;
  int axis_;
  std::int64_t size_;
  Tensor spacing_;
};

}  // namespace

Tensor centred_difference(const Operand& f, const GridAxis& along) {
  const GridLine line("centred_difference", f, along);
  const Tensor below = line.beside_centres(-1);
  return line.per_length(line.beside_centres(1) - below, 2);
}

Tensor face_mean(const Operand& f, const GridAxis& along) {
  const GridLine line("face_mean", f, along);
  const auto [below, above] = line.beside_faces();
  return 0.5 * (below + above);
}

Tensor face_difference(const Operand& f, const GridAxis& along) {
  const GridLine line("face_difference", f, along);
  const auto [below, above] = line.beside_faces();
  return line.per_length(above - below, 1);
}

Tensor flux_divergence(const Operand& flux, const GridAxis& along) {
  const GridLine line("flux_divergence", flux, along);
  const auto [below, above] = line.around_cells();
  return line.per_length(above - below, 1);
}

}  // namespace wholestep
