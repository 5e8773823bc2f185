#pragma once

#include <wholestep/array.h>

#include <functional>
#include <limits>
#include <vector>

namespace wholestep::gpu_bundle {

using Arrays = std::vector<Array>;
/// From the host's memory to the host's memory.
using Call = std::function<Arrays(const Arrays&)>;

/// The worst over the results of the largest difference, over the largest that is expected. It is infinite if any
/// element is not finite.
[[nodiscard]] double worst_error(const Arrays& actual, const Arrays& expected);

[[nodiscard]] double call_seconds(const Call& program, const Arrays& arguments);

/// What one more step costs, where the last argument counts them.
[[nodiscard]] double step_seconds(const Call& program, Arrays arguments,
                                  std::int64_t most_steps = std::numeric_limits<std::int32_t>::max());

}  // namespace wholestep::gpu_bundle
