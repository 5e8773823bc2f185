#pragma once

#include <wholestep/derivatives.h>

#include <cstdint>
#include <functional>
#include <string>

#include "frontends/cli/study/rollout.h"

namespace wholestep::cli {

struct Linearisation {
  Evaluation evaluation;
  Tensor derivatives;
};

/// Takes a point and directions, a row each. For the Jacobian J at that point, each row of the derivatives is J v in
/// forward mode, and v J in reverse mode.
using Lineariser = std::function<Linearisation(const Tensor& point, const Tensor& directions, const Conditions&)>;

[[nodiscard]] Lineariser lineariser_of(const Response& response, Mode mode);

/// How a whole Jacobian is covered: by so many unit directions, a batch at a time.
struct Sweep {
  Mode mode = Mode::forward;
  std::int64_t directions = 0;
  std::int64_t batch = 0;

  [[nodiscard]] std::int64_t batches() const { return (directions + batch - 1) / batch; }
  /// The batch that starts with this direction. Any rows beyond the last direction are zero.
  [[nodiscard]] Array batch_from(std::int64_t first) const;
};

/// `request` is "auto", "forward" or "reverse".
[[nodiscard]] Sweep plan_sweep(const std::string& request, std::int64_t inputs, std::int64_t outputs);

[[nodiscard]] std::string name_of(Mode mode);
/// What reports call a lineariser's program.
[[nodiscard]] std::string purpose_of(Mode mode);

}  // namespace wholestep::cli
