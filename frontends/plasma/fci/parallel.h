#pragma once

#include <cstdint>
#include <vector>

#include "frontends/plasma/fci/field_lines.h"

namespace wholestep::plasma::fci {

/// How derivatives along the field are taken. Either way, at a limiter the gradient sees no slope and the divergence no
/// flux. Traced ones stop at a wall too.
enum class Parallel : std::uint8_t {
  /// By centred differences along the axes of the grid.
  centred,
  /// Between the points where each field line meets the next planes, with cubic interpolation there.
  traced,
};

/// Derivatives along the field, as a tree of coefficients.
struct ParallelDerivatives {
  /// The share of the gradient that comes from one neighbouring plane: Σ weights (f[neighbours] - f).
  struct Leg {
    /// Indices i ny + j, of shape [points of the interpolation, nx, ny, nz or 1].
    Tensor neighbours;
    Tensor weights;
  };

  Tensor jacobian;
  Tensor inverse_jacobian;
  /// If centred: b^a / (2 h_a) for z, y, and x if the field has that component.
  std::vector<Tensor> direction;
  /// If centred and limited: whether each cell is cut off from the next plane, and from the one before.
  std::vector<Tensor> limited;
  /// Likewise for the next row and the one before, if the walls are closed.
  std::vector<Tensor> walled;
  /// If traced: forward and backward.
  std::vector<Leg> legs;

  /// The same, but centred ones stop at the walls as they do at a limiter. The divergence then conserves.
  [[nodiscard]] ParallelDerivatives between_walls(const Grid& grid) const;

  /// b . grad(f).
  [[nodiscard]] Tensor gradient(const Tensor& f) const;
  /// div(f b). If traced, it is minus the adjoint of the gradient in the inner product Σ J f h.
  [[nodiscard]] Tensor divergence(const Tensor& f) const;
  /// A bound on |gradient(f)| at each centre, for waves of unit amplitude.
  [[nodiscard]] Tensor largest_wavenumber() const;
};

[[nodiscard]] ParallelDerivatives parallel_derivatives(const Geometry& geometry, Parallel method = Parallel::centred,
                                                       const Targets& targets = {}, Scheme scheme = Scheme::corrected);

}  // namespace wholestep::plasma::fci
