#pragma once

#include "frontends/equations/grid.h"
#include "frontends/plasma/fci/family.h"
#include "frontends/plasma/fci/laplacian.h"
#include "frontends/plasma/fci/operators.h"
#include "frontends/plasma/fci/parallel_diffusion.h"
#include "frontends/plasma/fci/transport.h"

namespace wholestep::equations {

/// A magnetic geometry, and how derivatives are taken in it.
struct FieldLines {
  plasma::fci::GeometryFamily family;
  plasma::fci::Parallel parallel = plasma::fci::Parallel::centred;
  plasma::fci::Scheme scheme = plasma::fci::Scheme::corrected;
  plasma::fci::Targets targets;
};

inline constexpr std::array<std::string_view, 7> geometry_names{
    "B", "R", "Z", "psi_n", "target_area", "target_side", "target_incidence"};

/// All that the equations know of a geometry, as a tree. An operator that they do not use is an empty vector.
struct GeometryCoefficients {
  /// In the order of `geometry_names`. One that goes unused is a scalar.
  Tensors quantities;
  Tensor jacobian;
  /// J |grad x| on the faces across x.
  Tensor face_area;
  std::vector<plasma::fci::Bracket> bracket;
  std::vector<plasma::fci::DirectionalDerivative> curvature;
  std::vector<plasma::fci::ParallelDerivatives> parallel;
  std::vector<plasma::fci::Laplacian> across;
  std::vector<plasma::fci::Laplacian> along;
  std::vector<plasma::fci::ParallelDiffusion> between_targets;
  std::vector<plasma::fci::FaceFlows> flows;
};

/// Folded in float64, and then rounded.
[[nodiscard]] GeometryCoefficients fold(const Problem& problem, const FieldLines& lines,
                                        const plasma::fci::Geometry& geometry, DType precision);

/// A grid with walls in x, and with the operators of the plasma models.
class FieldLineSpace : public GridSpace {
 public:
  FieldLineSpace(std::shared_ptr<const Problem> problem, DType precision, FieldLines lines,
                 std::function<GeometryCoefficients()> coefficients)
      : GridSpace(std::move(problem), precision), lines_(std::move(lines)), coefficients_(std::move(coefficients)) {}

  /// Another shape keeps the preconditioners, which change how soon a solve ends and not where.
  [[nodiscard]] std::shared_ptr<const Space> reshaped(const NamedTensors& parameters,
                                                      const std::shared_ptr<const Problem>& problem) const;

  [[nodiscard]] std::unique_ptr<GridInstant> grid_instant(const NamedTensors& at) const override;
  [[nodiscard]] Solver solver_for(const Equation& constraint) const override;

 private:
  [[nodiscard]] MultigridOptions multigrid_options(const Equation& constraint) const override;
  [[nodiscard]] TensorsMap mean_inverse(const std::vector<Term>& /*rates*/, const NamedTensors& /*at*/,
                                        const Tensor& /*step*/) const override {
    return {};
  }

  FieldLines lines_;
  std::function<GeometryCoefficients()> coefficients_;
};

}  // namespace wholestep::equations
