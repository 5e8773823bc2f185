#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "frontends/cli/case.h"
#include "frontends/cli/study/quantities.h"

namespace wholestep::cli {

/// The values that set a run going. They are an argument of compiled code, so that new ones never recompile.
struct Conditions {
  Tensors parameters;
  Tensors fields;
  Tensor dt;
  Tensor steps;
  Tensor average_after;
};

[[nodiscard]] Conditions conditions_of(const Case& setup);

/// The values of some inputs, packed.
[[nodiscard]] Tensor point_of(const Conditions& conditions, const std::vector<Input>& inputs);
/// The conditions with other values of those inputs.
[[nodiscard]] Conditions moved_to(const Tensor& point, Conditions conditions, const std::vector<Input>& inputs);

struct Evaluation {
  /// A float64 vector.
  Tensor values;
  /// All those of the last state. They are reported, and never differentiated.
  Tensors diagnostics;
};

/// A function of a float64 vector, such as a Rollout.
using Response = std::function<Evaluation(const Tensor& point, const Conditions& conditions)>;

/// A whole run, as a function from some of its inputs to some of its observables, both packed. The other inputs come
/// from the conditions, where derivatives by the point do not reach and so cost nothing.
class Rollout {
 public:
  /// Throws an InputError if a time average would cover no steps.
  Rollout(const Case& setup, std::vector<Input> inputs, std::vector<Observable> observables);

  [[nodiscard]] Evaluation operator()(const Tensor& point, const Conditions& conditions) const;

 private:
  struct Tally {
    Tensors state;
    /// Of the averaged diagnostics, in float64 since there may be millions of terms.
    Tensors sums;
  };

  [[nodiscard]] Tally run(const Equations& equations, const Conditions& conditions) const;
  [[nodiscard]] Tensors sums_with(const Tensors& diagnostics, Tensors sums) const;

  std::shared_ptr<const Equations> equations_;
  std::vector<Input> inputs_;
  std::vector<Observable> observables_;
  /// The index of each diagnostic that is averaged.
  std::vector<std::size_t> averaged_;
  /// Whether an input shapes the geometry, which is then folded ahead of the steps.
  bool reshapes_;
};

}  // namespace wholestep::cli
