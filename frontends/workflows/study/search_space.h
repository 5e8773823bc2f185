#pragma once

#include <wholestep/ops.h>
#include <wholestep/optimise.h>

#include <vector>

#include "frontends/workflows/study/rollout.h"

namespace wholestep::workflows {

/// The coordinates that a fit searches in: each unknown over its typical size. A viscosity of 1e-3 and a drive of 1
/// then move by like fractions, where a search in their own units would wreck the first before it touched the second.
class SearchSpace {
 public:
  /// Throws an InputError if the deck starts an unknown outside its bounds.
  SearchSpace(const FitPlan& plan, const Conditions& conditions);

  [[nodiscard]] const Tensor& start() const { return start_; }
  [[nodiscard]] Bounds<Tensor> bounds() const { return {lower_ / scales_, upper_ / scales_}; }

  [[nodiscard]] const Tensor& scales() const { return scales_; }
  [[nodiscard]] double scale(std::size_t coordinate) const { return scales_.array().values<double>()[coordinate]; }

  /// The response as a function of these coordinates.
  [[nodiscard]] Response rescaled(const Response& response) const;
  /// The values of the unknowns, packed. One that the search holds at a bound has exactly that value.
  [[nodiscard]] Tensor point_at(const Tensor& coordinates) const;
  [[nodiscard]] Tensor coordinates_of(const Tensor& point) const { return point / scales_; }

 private:
  Tensor scales_;
  Tensor start_;
  Tensor lower_;
  Tensor upper_;
};

}  // namespace wholestep::workflows
