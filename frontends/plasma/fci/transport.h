#pragma once

#include "frontends/plasma/fci/parallel.h"

// What finite volumes need of a geometry: flows through the faces of the cells, and the targets that lines end on.

namespace wholestep::plasma::fci {

/// Gives J v^a on the faces across each axis a. Nothing passes a wall or a limiter, so a flow conserves whatever it
/// carries, and a model adds what leaves through a sheath.
struct FaceFlows {
  /// The weights of the differences of a potential along each face.
  std::array<Vector, 3> across;
  Vector curl;
  /// For z, y, and x if the field has that component.
  std::vector<Tensor> along;

  /// Of v = b x grad(potential) / B. `between_rows` is the potential on the faces across x. If it is constant on a
  /// wall, the flow along that compresses nothing.
  [[nodiscard]] Tensor electric(const Tensor& potential, const Tensor& between_rows, int axis) const;
  /// Of v = energy curl(b / B), the drift of a unit charge by the curvature and the gradient of the field.
  [[nodiscard]] Tensor magnetic(const Tensor& energy, int axis) const;
  /// Of v = speed b. There is none across the surfaces of a field that lies in them.
  [[nodiscard]] std::optional<Tensor> parallel(const Tensor& speed, int axis) const;
};

[[nodiscard]] FaceFlows face_flows(const Geometry& geometry, const Targets& targets);

/// Each is zero but in the last cell before a target.
struct TargetCells {
  /// The area that the target shows to the field, over the volume of the cell.
  Tensor area;
  /// 1 where b points into the target, and -1 where it points out.
  Tensor side;
  /// The sine of the angle between the field and the target.
  Tensor incidence;
};

/// They are where the derivatives of that method stop: at a wall, the last row, or if traced the share of each cell's
/// flux tube that meets it before the next plane.
[[nodiscard]] TargetCells target_cells(const Geometry& geometry, const Targets& targets, Parallel method);

}  // namespace wholestep::plasma::fci
