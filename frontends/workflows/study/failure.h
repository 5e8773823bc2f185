#pragma once

#include <string>
#include <vector>

#include "frontends/workflows/study/jacobian.h"
#include "frontends/workflows/study/objective.h"
#include "frontends/workflows/study/study.h"

// Numbers that are not finite, or not to be trusted. Each failure is an Error that names the cause.

namespace wholestep::workflows {

/// The value is sound, but its derivatives say nothing of it.
class UselessDerivatives : public Error {
 public:
  using Error::Error;
};

/// Runs the deck's case again in chunks, to find the step at which it blows up.
[[noreturn]] void fail_with_value(const Study& study, const std::string& name);

[[noreturn]] void fail_with_derivative(const Study& study, const std::string& of, const std::string& by);

/// Values that have grown enormously may be those of an unstable run that has yet to overflow.
[[nodiscard]] bool has_grown_enormously(std::span<const double> values, std::span<const double> usual);
/// For the last diagnostics of a run, beside those of the deck's start.
[[nodiscard]] bool has_grown_enormously(const Study& study, const Tensors& diagnostics);

/// If they have, this runs the deck's case again in chunks to find out.
void expect_stable(const Study& study, const Tensors& diagnostics, const std::string& name);
/// Does so in any case, for the run at another point. `name` says which that is.
void expect_stable_at(const Study& study, const Rollout& rollout, const Tensor& point, const std::string& name);

/// The stability limit of a method that the deck or `auto` chose, if the step at this point is up against it.
[[nodiscard]] std::optional<double> limit_that_is_reached(const Study& study, const Rollout& rollout,
                                                          const Tensor& point);

/// Checks the values and the whole Jacobian at the deck's own point. `outputs` names each of the values.
void expect_sound(const Study& study, const Linearisation& found, const std::vector<std::string>& outputs,
                  const std::vector<Input>& inputs);

/// Throws an InputError if an input moves a step function across the grid, which has no slope to show it.
void expect_no_moving_step(const std::vector<Input>& inputs);

/// In a chaotic run a derivative grows without bound, while the response to any finite change stays bounded. So where
/// a gradient foresees an enormous response to a change of 1%, this makes that change, and compares.
///
/// If the run responds far less, the gradient of a time average says nothing of the average, and one that would hold
/// only for changes near rounding says nothing at all: those are UselessDerivatives. Any other still describes this one
/// trajectory, so it draws a warning, and the result is true.
[[nodiscard]] bool check_for_chaos(Study& study, const Response& response, const GradientPlan& plan,
                                   const Tensor& point, const Linearisation& found);

}  // namespace wholestep::workflows
