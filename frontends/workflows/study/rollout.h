#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "frontends/workflows/study/substitution.h"

namespace wholestep::workflows {

struct Evaluation {
  /// A float64 vector.
  Tensor values;
  /// All those of the last state. They are reported, and never differentiated.
  Tensors diagnostics;
};

/// The same with each observable apart, in its own shape and precision.
struct Observed {
  Tensors values;
  Tensors diagnostics;
};

/// A function of a float64 vector, such as a Rollout.
using Response = std::function<Evaluation(const Tensor& point, const Conditions& conditions)>;

/// What a rollout may assume of the initial fields in its conditions.
enum class StartsFrom : std::uint8_t { deck, any_fields };

/// A whole run, as a function from some of its inputs to some of its observables, both packed. The other inputs come
/// from the conditions, where derivatives by the point do not reach and so cost nothing.
class Rollout {
 public:
  /// Throws an InputError if a time average would cover no steps.
  Rollout(const Setup& setup, std::vector<Input> inputs, std::vector<Observable> observables,
          StartsFrom start = StartsFrom::deck);

  [[nodiscard]] Evaluation operator()(const Tensor& point, const Conditions& conditions) const;
  /// `moved` is what the substitution makes of the conditions at that point.
  [[nodiscard]] Observed observe(const Tensor& point, const Conditions& moved) const;
  [[nodiscard]] Evolution evolution_at(const Tensor& point, const Conditions& moved) const;
  [[nodiscard]] const Substitution& substitution() const { return substitution_; }
  [[nodiscard]] std::int64_t output_count() const { return count_of(observables_); }

 private:
  struct Tally {
    Tensors state;
    /// Of the observables that are averaged, in float64 since there may be millions of terms.
    Tensors sums;
  };

  [[nodiscard]] Tally run(const Evolution& evolution, const Conditions& conditions) const;
  [[nodiscard]] Tensors sums_with(const Evolution& evolution, const Tensors& state, const Tensors& parameters,
                                  Tensors sums) const;

  Evolution evolution_;
  Substitution substitution_;
  std::vector<Observable> observables_;
  std::vector<Observable> averaged_;
  bool seeks_steady_state_;
  bool free_fields_;
};

}  // namespace wholestep::workflows
