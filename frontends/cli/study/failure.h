#pragma once

#include <string>
#include <vector>

#include "frontends/cli/study/jacobian.h"

// Numbers that are not finite, or not to be trusted. Each failure is an Error that names the cause.

namespace wholestep::cli {

/// Runs the deck's case again in chunks, to find the step at which it blows up.
[[noreturn]] void fail_with_value(const Study& study, const std::string& name);

[[noreturn]] void fail_with_derivative(const Study& study, const std::string& of, const std::string& by);

/// Diagnostics that have grown enormously may be those of an unstable run that has yet to overflow. If they have, this
/// runs the deck's case again in chunks to find out.
void expect_stable(const Study& study, const Tensors& diagnostics, const std::string& name);
/// The same for a run at another point, whose result is enormous beside the deck's. `name` says which.
void expect_stable_at(const Study& study, const Rollout& rollout, const Tensor& point, const std::string& name);
/// Whether a number has grown so.
[[nodiscard]] bool is_enormous_beside(double value, double usual);

/// Checks the values and the whole Jacobian at the deck's own point. `outputs` names each of the values.
void expect_sound(const Study& study, const Linearisation& found, const std::vector<std::string>& outputs,
                  const std::vector<Input>& inputs);

/// Throws an InputError if an input moves a step function across the grid, which has no slope to show it.
void expect_no_moving_step(const std::vector<Input>& inputs);

}  // namespace wholestep::cli
