#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/study/quantities.h"

namespace wholestep::workflows {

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

[[nodiscard]] Conditions conditions_of(const Setup& setup, const std::vector<Input>& inputs = {});
/// What Conditions::numbers is for the deck.
[[nodiscard]] Tensors numbers_among(const std::vector<Input>& inputs);

/// Where conditions that were made for these inputs hold each of them.
[[nodiscard]] std::vector<Tensor*> places_of(const std::vector<Input>& inputs, Conditions& conditions);
/// Their values, packed.
[[nodiscard]] Tensor point_of(Conditions conditions, const std::vector<Input>& inputs);

/// Puts new values of some inputs into a case. As with --set, a number carries into every expression that uses it, and
/// one that is itself an input no longer follows its own.
class Substitution {
 public:
  Substitution(const Setup& setup, std::vector<Input> inputs);

  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }
  /// The other numbers, parameters included, whose expressions use the inputs.
  [[nodiscard]] const std::vector<Input>& followers() const { return followers_; }
  /// Whether the geometry changes.
  [[nodiscard]] bool reshapes() const { return static_cast<bool>(check_shape_); }
  [[nodiscard]] NamedTensors named(const Tensors& parameters) const { return {parameter_names_, parameters}; }

  /// The inputs that are not fields, by their keys.
  [[nodiscard]] Numbers numbers_at(const Tensor& point) const;

  /// The conditions at another point. What follows the inputs is moved by as much as its expression changes, and not
  /// set to that, since an export's conditions need not be the deck's, and a field may be an input as well.
  [[nodiscard]] Conditions moved_to(const Tensor& point, const Conditions& conditions) const;

  /// What a deck with these values would be refused for, to complete a sentence about them.
  [[nodiscard]] std::optional<std::string> objection_to(const Tensor& point, const Conditions& conditions) const;

 private:
  struct Dependant {
    Input input;
    Formula formula;
  };

  std::vector<Input> inputs_;
  std::vector<Input> followers_;
  /// The parameters, the time step and the fields that follow the inputs.
  std::vector<Dependant> dependants_;
  /// The inputs and followers that cannot be negative.
  std::vector<Input> constrained_;
  Variables coordinates_;
  std::vector<std::string> parameter_names_;
  std::function<void(const NamedTensors& parameters)> check_shape_;
};

}  // namespace wholestep::workflows
