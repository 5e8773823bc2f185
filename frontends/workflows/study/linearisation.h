#pragma once

#include <wholestep/derivatives.h>

#include <cstdint>
#include <functional>
#include <string>

#include "frontends/workflows/study/rollout.h"

namespace wholestep::workflows {

struct Linearisation {
  Evaluation evaluation;
  Tensor derivatives;
};

/// Takes a point and directions, a row each. For the Jacobian J at that point, each row of the derivatives is J v in
/// forward mode, and v J in reverse mode.
using Lineariser = std::function<Linearisation(const Tensor& point, const Tensor& directions, const Conditions&)>;

[[nodiscard]] Lineariser lineariser_of(const Response& response, Mode mode);

/// The unit directions that cover a whole Jacobian, a batch at a time.
struct Seeds {
  Mode mode = Mode::forward;
  std::int64_t directions = 0;
  std::int64_t batch = 0;

  [[nodiscard]] std::int64_t batches() const { return (directions + batch - 1) / batch; }
  /// The batch that starts with this direction. Any rows beyond the last direction are zero.
  [[nodiscard]] Array batch_from(std::int64_t first) const;
};

/// With no request, it takes the cheaper mode.
[[nodiscard]] Seeds plan_seeds(std::optional<Mode> request, std::int64_t inputs, std::int64_t outputs);

[[nodiscard]] std::string name_of(Mode mode);
/// What reports call a lineariser's program.
[[nodiscard]] std::string purpose_of(Mode mode);

}  // namespace wholestep::workflows
