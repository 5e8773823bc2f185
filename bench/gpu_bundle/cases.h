#pragma once

#include <wholestep/wholestep.h>

#include <functional>
#include <string>
#include <vector>

namespace wholestep::gpu_bundle {

using Tensors = std::vector<Tensor>;

struct Problem {
  std::function<Tensors(const Tensors&)> function;
  /// If one is "steps", the runner varies it to find the time of a step.
  std::vector<std::string> argument_names;
  Tensors arguments;
};

struct Case {
  std::string name;
  std::function<Problem()> make;
  /// For each result: the largest difference from the CPU's, over the CPU's largest magnitude.
  double tolerance = 0;
  std::int64_t checkpoint_bytes = 0;
};

[[nodiscard]] std::vector<Case> cases();

}  // namespace wholestep::gpu_bundle
