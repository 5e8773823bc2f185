#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "frontends/cli/models/model.h"

// What a study may vary and what it may observe, by the names that decks and flags use.

namespace wholestep::cli {

struct Input {
  enum class Kind { parameter, initial_field };

  std::string name;
  Kind kind = Kind::parameter;
  /// Among the model's parameters, or its fields.
  std::size_t index = 0;
  Shape shape;
};

struct Observable {
  enum class Kind { last_value, time_average, last_field };

  std::string name;
  Kind kind = Kind::last_value;
  /// Among the model's diagnostics, or its fields.
  std::size_t index = 0;
  Shape shape;
};

/// The parameters, and then the initial fields.
[[nodiscard]] std::vector<Input> inputs_of(const Model& model);
/// Each diagnostic at the last step, and then each as "average_<name>".
[[nodiscard]] std::vector<Observable> objectives_of(const Model& model);
/// The objectives, and then the last fields.
[[nodiscard]] std::vector<Observable> observables_of(const Model& model);

[[nodiscard]] bool can_be_negative(const Input& input, const Model& model);
[[nodiscard]] bool vary_the_shape(const std::vector<Input>& inputs, const Model& model);

[[nodiscard]] std::int64_t count_of(const Shape& shape);

/// How many real numbers some inputs or observables hold.
template <class Item>
[[nodiscard]] std::int64_t count_of(const std::vector<Item>& items) {
  std::int64_t count = 0;
  for (const Item& item : items) count += count_of(item.shape);
  return count;
}

/// The elements of all the tensors as one float64 vector, which is the form that Jacobians and searches work on.
[[nodiscard]] Tensor pack(const Tensors& tensors);
/// The float64 tensors of the inputs, from such a vector.
[[nodiscard]] Tensors unpack(const Tensor& packed, const std::vector<Input>& inputs);

/// The 2-norm. It overflows only if the result does.
[[nodiscard]] double norm_of(std::span<const double> values);

}  // namespace wholestep::cli
