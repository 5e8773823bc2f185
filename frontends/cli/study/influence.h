#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "frontends/cli/study/conditions.h"

namespace wholestep::cli {

/// What some inputs do to a case. As with --set, a number carries into every expression that uses it, and one that is
/// itself an input no longer follows its own.
class Influence {
 public:
  Influence(const Case& setup, std::vector<Input> inputs);

  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }
  /// The other numbers, parameters included, whose expressions use the inputs.
  [[nodiscard]] const std::vector<Input>& followers() const { return followers_; }
  /// Whether the geometry changes.
  [[nodiscard]] bool reshapes() const { return static_cast<bool>(check_shape_); }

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
  std::function<void(const Tensors& parameters)> check_shape_;
};

}  // namespace wholestep::cli
