#pragma once

#include <wholestep/wholestep.h>

#include <functional>
#include <string>
#include <vector>

namespace wholestep::gpu_bundle {

using Tensors = std::vector<Tensor>;

struct Problem {
  std::function<Tensors(const Tensors&)> function;
  /// There may be none. If the last is "steps", it is varied to find the time of a step.
  std::vector<std::string> argument_names;
  Tensors arguments;
  /// Any more might not be stable.
  std::int64_t most_steps = 100'000;

  [[nodiscard]] bool has_steps() const { return !argument_names.empty() && argument_names.back() == "steps"; }
};

struct Case {
  std::string name;
  std::function<Problem()> make;
  /// For each result: the largest difference from the CPU's, over the CPU's largest magnitude.
  double tolerance = 0;
  std::int64_t checkpoint_bytes = 0;
};

/// Uniform in [-1, 1), so that every mode takes part.
[[nodiscard]] Tensor noise(const Shape& shape, DType dtype, unsigned seed);

[[nodiscard]] std::vector<Case> op_cases();
/// Those, and then some models.
[[nodiscard]] std::vector<Case> cases();
/// It is an InputError if there is none.
[[nodiscard]] Case case_named(const std::string& name);

}  // namespace wholestep::gpu_bundle
