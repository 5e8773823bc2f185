#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "frontends/plasma/fci/geometry.h"
#include "frontends/plasma/fci/scheme.h"

// Following the field, by classical RK4 in z. Call these inside `compile`: they are slow outside it.

namespace wholestep::plasma::fci {

/// Towards larger z, and then towards smaller.
template <class T>
using BothWays = std::array<T, 2>;

/// Where the line through each centre meets the next plane, or else the wall.
struct FieldLineMap {
  /// With y and z in the period that starts at the first face.
  Vector end;
  Tensor length;
  /// Of type bool.
  Tensor hits_wall;
};

inline constexpr int usual_substeps = 8;

[[nodiscard]] BothWays<FieldLineMap> field_line_maps(const Geometry& geometry, Scheme scheme = Scheme::corrected,
                                                     int substeps = usual_substeps);

struct KeptMaps {
  /// Spells out all that the embedding and the field depend on.
  std::string key;
  Grid grid;
  Scheme scheme = Scheme::corrected;
  /// x, y, z, the length and whether it stopped, for the lines both ways from each centre.
  std::optional<Tensor> traces;
};

/// Fills the geometry's `kept_maps` from the cache, tracing them first if no earlier process has, so that
/// `field_line_maps` need not. Call it outside compiled code.
void keep_field_line_maps(const Geometry& geometry, Scheme scheme = Scheme::corrected);

/// How far the line through each centre runs before it reaches the outer wall. It slides along the inner one.
struct Connection {
  /// In periods of z, at most `max_turns`, to within a step of 1/64.
  Tensor turns;
  /// Of type bool: whether it does reach the wall.
  Tensor open;
};

[[nodiscard]] BothWays<Connection> connection_lengths(const Geometry& geometry, int max_turns = 30);

/// What field lines end on. With neither, the plasma is closed.
struct Targets {
  /// A plate between the last plane and the first, over the rows with x above this. Below the inner wall, as for the
  /// ends of a slab, it covers them all.
  std::optional<double> limiter;
  /// Whether the outer wall is a target for the lines that a radial field takes there.
  bool wall = false;
  /// How far Scheme::drbx looks for that wall.
  int max_turns = 30;

  [[nodiscard]] bool any() const { return limiter || wall; }
};

/// Of type bool, and broadcasting against a field: the cells that are the last before a target.
[[nodiscard]] BothWays<Tensor> end_masks(const Geometry& geometry, const Targets& targets,
                                         Scheme scheme = Scheme::corrected);

/// Where lines cross the plane that they start in. Each tensor has shape [turns, lines].
struct Punctures {
  /// As in Geometry::cross_section.
  std::array<Tensor, 2> position;
  /// Of type bool. It is false once the line has met a wall, and the position then means nothing.
  Tensor inside;
};

/// The points of a Poincaré plot. The components of `start` broadcast to [lines].
[[nodiscard]] Punctures poincare(const Geometry& geometry, const Vector& start, std::int64_t turns);

}  // namespace wholestep::plasma::fci
