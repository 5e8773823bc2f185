#pragma once

#include <wholestep/tensor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

// All that the commands know of a model. A new kind of deck supplies these and adds a line to kinds.cpp.

namespace wholestep::cli {

/// One tensor for each of a model's axes, fields, parameters or diagnostics, in the order that it lists them.
using Tensors = std::vector<Tensor>;

/// The physics, as functions that can be compiled and differentiated. A state holds one tensor for each field, in
/// whatever form suits the model; fields are real arrays on the grid.
class Equations {
 public:
  virtual ~Equations() = default;

  [[nodiscard]] virtual Tensors to_state(const Tensors& fields) const = 0;
  [[nodiscard]] virtual Tensors to_fields(const Tensors& state) const = 0;
  /// The state a time `dt` later. The commands own the loop, so that a study can add to it without nesting another.
  [[nodiscard]] virtual Tensors step(const Tensors& state, const Tensors& parameters, const Tensor& dt) const = 0;
  [[nodiscard]] virtual Tensors diagnostics(const Tensors& state, const Tensors& parameters) const = 0;

  [[nodiscard]] Tensors advance(const Tensors& state, const Tensors& parameters, const Tensor& dt,
                                const Tensor& steps) const;
};

/// Evenly spaced points at origin + i * length / size.
struct Axis {
  std::string name;
  std::int64_t size = 1;
  double length = 1;
  double origin = 0;

  [[nodiscard]] double spacing() const { return length / size; }
  [[nodiscard]] std::vector<double> points() const;
};

struct Quantity {
  std::string name;
  /// What plots and netCDF files call it.
  std::string long_name;
};

struct Parameter {
  std::string name;
  double default_value = 0;
};

/// A description that costs nothing to make, so that a grid can be refused before anything is allocated for it.
struct Model {
  std::string title;
  std::vector<Axis> axes;
  std::vector<Quantity> fields;
  std::vector<Parameter> parameters;
  std::vector<Quantity> diagnostics;
  /// An estimate of the peak memory of a run.
  int reals_per_cell = 0;
  std::function<std::shared_ptr<const Equations>(DType precision)> make_equations;

  [[nodiscard]] Shape shape() const;
};

template <class Named>
[[nodiscard]] std::vector<std::string> names_of(const std::vector<Named>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Named& item : items) names.push_back(item.name);
  return names;
}

}  // namespace wholestep::cli
