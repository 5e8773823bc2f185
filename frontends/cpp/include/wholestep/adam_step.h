#pragma once

#include <cstdint>
#include <span>

#include <wholestep/optimise.h>

namespace wholestep {

/// One iteration of `adamw`, for a loop of your own that can be saved and resumed; with no weight decay, one of `adam`.
/// `moments` has two numbers for each unknown, which start as zeros. `steps` is the number that were taken before.
void adam_step(std::span<double> x, std::span<const double> gradient, std::span<double> moments, std::int64_t steps,
               const AdamWOptions& options, Location where = {});

}  // namespace wholestep
