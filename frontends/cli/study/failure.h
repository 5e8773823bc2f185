#pragma once

#include <string>
#include <vector>

#include "frontends/cli/study/jacobian.h"

// Numbers that are not finite, or not to be trusted. Each failure is an Error that names the cause.

namespace wholestep::cli {

/// Runs the deck's case again in chunks, to find the step at which it blows up.
[[noreturn]] void fail_with_value(const Study& study, const std::string& name);

[[noreturn]] void fail_with_derivative(const Study& study, const std::string& of, const std::string& by);

/// Checks the values and the whole Jacobian at the deck's own point. `outputs` names each of the values.
void expect_finite(const Study& study, const Linearisation& found, const std::vector<std::string>& outputs,
                   const std::vector<Input>& inputs);

}  // namespace wholestep::cli
