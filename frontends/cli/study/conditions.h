#pragma once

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
  /// Only those of the deck's other numbers that are inputs, so that the rest have no bearing on the code.
  Tensors numbers;
};

[[nodiscard]] Conditions conditions_of(const Case& setup, const std::vector<Input>& inputs = {});
/// What Conditions::numbers is for the deck.
[[nodiscard]] Tensors numbers_among(const std::vector<Input>& inputs);

/// Where conditions that were made for these inputs hold each of them.
[[nodiscard]] std::vector<Tensor*> places_of(const std::vector<Input>& inputs, Conditions& conditions);
/// Their values, packed.
[[nodiscard]] Tensor point_of(Conditions conditions, const std::vector<Input>& inputs);

}  // namespace wholestep::cli
