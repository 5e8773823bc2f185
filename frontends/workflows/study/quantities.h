#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "frontends/workflows/models/model.h"

// What a study may vary and what it may observe, by the names that decks and flags use.

namespace wholestep::workflows {

struct Input {
  /// A model takes its parameters and the time step as arguments. Any other number acts through expressions.
  enum class Kind { parameter, time_step, number, initial_field };

  std::string name;
  Kind kind = Kind::parameter;
  /// Among the model's parameters, the case's numbers, or the fields.
  std::size_t index = 0;
  Shape shape;
  /// Empty for a field.
  NamedNumber number;

  [[nodiscard]] bool is_field() const { return kind == Kind::initial_field; }
  [[nodiscard]] bool can_be_negative() const { return number.sign == Sign::any; }
  /// Identifies and orders inputs, whatever they are called.
  [[nodiscard]] std::pair<Kind, std::size_t> place() const { return {kind, index}; }
};

struct Observable {
  /// A field has a profile along one axis, and a system may have others of its own.
  enum class Kind { last_value, time_average, last_field, field_profile, last_profile, average_profile };

  std::string name;
  Kind kind = Kind::last_value;
  /// Among the model's diagnostics, its fields, or its profiles.
  std::size_t index = 0;
  Shape shape;
  std::vector<Axis> axes;

  [[nodiscard]] bool is_average() const { return kind == Kind::time_average || kind == Kind::average_profile; }
};

/// Each diagnostic at the last step, and then each as "average_<name>".
[[nodiscard]] std::vector<Observable> objectives_of(const Model& model);
/// The system's at the last step and as "average_<name>". Then each last field as "profile_<name>", which is its mean
/// over all axes but the first with more than one point.
[[nodiscard]] std::vector<Observable> profiles_of(const Model& model);
/// The objectives, the last fields and the profiles.
[[nodiscard]] std::vector<Observable> observables_of(const Model& model);

[[nodiscard]] bool shapes_geometry(const Input& input, const Model& model);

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
/// The float64 tensors of some inputs or observables, from such a vector.
[[nodiscard]] Tensors unpack(const Tensor& packed, const std::vector<Input>& inputs);
[[nodiscard]] Tensors unpack(const Tensor& packed, const std::vector<Observable>& observables);

/// The name of the observable that each element of such a vector belongs to.
[[nodiscard]] std::vector<std::string> element_names(const std::vector<Observable>& observables);

[[nodiscard]] bool all_finite(const Tensor& values);

/// The 2-norm. It overflows only if the result does.
[[nodiscard]] double norm_of(std::span<const double> values);

struct Setup;

/// The inputs of a case, by every name that a deck or a flag may give them. A name means the first of these that it
/// can: a field or a parameter of the model, a dotted key, "section:key", or the last part of a key.
class Catalogue {
 public:
  explicit Catalogue(const Setup& setup);

  /// All that a study can vary, in the order of their kinds, and each under its shortest name.
  [[nodiscard]] std::vector<Input> inputs() const;

  /// The input takes the name that it was found by. A name that could mean several numbers, or means one that cannot
  /// be varied, is an InputError that starts with `context`.
  [[nodiscard]] std::optional<Input> find(const std::string& name, const std::string& context) const;

 private:
  [[nodiscard]] std::string shortest_name(std::size_t entry) const;

  /// The numbers that cannot be varied are among them.
  std::vector<Input> entries_;
  std::map<std::string, std::vector<std::size_t>> meanings_;
};

}  // namespace wholestep::workflows
