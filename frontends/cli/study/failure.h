#pragma once

#include <string>
#include <vector>

#include "frontends/cli/study/jacobian.h"

// Numbers that are not finite, or not to be trusted. Each failure is an Error that names the cause.

namespace wholestep::cli {

[[nodiscard]] bool all_finite(const Tensor& values);

/// Runs the deck's case again in chunks, to find the step at which it blows up.
[[noreturn]] void fail_with_value(const Study& study, const std::string& name);

[[noreturn]] void fail_with_derivative(const Study& study, const std::string& of, const std::string& by);

/// For a point other than the deck's, which messages call `subject`: checks the geometry, if the inputs shape it.
void expect_valid_shape(const Study& study, const std::vector<Input>& inputs, const Tensor& point,
                        const std::string& subject);

/// Checks the values and the whole Jacobian of some objectives, at the deck's own point.
void expect_finite(const Study& study, const Linearisation& found, const std::vector<Observable>& objectives,
                   const std::vector<Input>& inputs);

}  // namespace wholestep::cli
