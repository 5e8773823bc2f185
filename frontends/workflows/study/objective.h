#pragma once

#include <wholestep/case.h>

#include <functional>
#include <string>
#include <vector>

#include "frontends/workflows/study/rollout.h"

namespace wholestep::workflows {

/// Compiles a rollout, and returns what it observes at a point.
using Runner = std::function<Tensor(const Rollout& rollout, const Tensor& point, const Conditions& conditions)>;

inline constexpr const char* twin_purpose = "Twin of the case";

/// The value of each target of the deck's [fit], in float64. Files are read and twins are run here. A target that
/// cannot be used is an InputError.
[[nodiscard]] std::vector<Array> target_values(const Setup& setup, const Runner& run);

/// How far a run is from the targets of a fit. The loss is half the sum over every value of every target of
/// weight * (observed - target)^2. With a sigma the weight is 1 / sigma^2, and the loss half of chi squared. By default
/// a weight is 1 / sum(target^2), so that neither units nor the size of the grid matter.
class Misfit {
 public:
  /// The rollout observes what the targets are of, and there is a value for each.
  Misfit(Rollout rollout, const std::vector<Target>& targets, const std::vector<Array>& values);

  /// The loss is half the sum of their squares.
  [[nodiscard]] Evaluation residuals(const Tensor& point, const Conditions& conditions) const;
  [[nodiscard]] Evaluation loss(const Tensor& point, const Conditions& conditions) const;
  [[nodiscard]] std::int64_t residual_count() const { return targets_.size(); }
  /// What turns each difference from a target into a residual.
  [[nodiscard]] const Tensor& factors() const { return factors_; }

 private:
  Rollout rollout_;
  // Packed like the observables. As tensors they are hidden arguments of compiled code, and no part of it.
  Tensor targets_;
  Tensor factors_;
};

/// What identifies the targets and the weights of the deck's [fit]. Any files are read for their checksums.
[[nodiscard]] Settings settings_of_targets(const Setup& setup);

inline constexpr const char* misfit_name = "misfit";

/// What a GradientRequest asks of a case.
struct GradientPlan {
  std::string objective;
  /// The objective itself, or what the misfit is made of.
  std::vector<Observable> observables;
  std::vector<Input> inputs;

  [[nodiscard]] bool averages() const;
};

/// A name that the case lacks, or that is repeated, is an InputError.
[[nodiscard]] GradientPlan plan_gradient(const GradientRequest& request, const Setup& setup);

/// The objective as a function of the inputs. `run` is for any twins among the targets of a misfit.
[[nodiscard]] Response response_to(const GradientPlan& plan, const Setup& setup, const Runner& run,
                                   StartsFrom start = StartsFrom::deck);

}  // namespace wholestep::workflows
