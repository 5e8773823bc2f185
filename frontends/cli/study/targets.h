#pragma once

#include <functional>
#include <vector>

#include "frontends/cli/study/rollout.h"

namespace wholestep::cli {

/// Compiles a rollout, and returns what it observes at a point.
using Runner = std::function<Tensor(const Rollout& rollout, const Tensor& point, const Conditions& conditions)>;

inline constexpr const char* twin_purpose = "Twin of the case";

/// The value of each target of the deck's [fit], in float64. Files are read and twins are run here. A target that
/// cannot be used is an InputError.
[[nodiscard]] std::vector<Array> target_values(const Case& setup, const Runner& run);

}  // namespace wholestep::cli
