#pragma once

#include <wholestep/compile.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "frontends/io/config/config.h"
#include "frontends/io/plot.h"

// All that the commands know of a model. A new kind of deck supplies these and adds a line to kinds.cpp.

namespace wholestep::cli {

using namespace config;

/// One tensor for each of a model's axes, fields, parameters or diagnostics, in the order that it lists them.
using Tensors = std::vector<Tensor>;

/// What a study or an export may change of a case. The tensors may be under differentiation.
struct Variation {
  Tensors parameters;
  /// Whether any of those that differ from the deck's shapes the geometry.
  bool reshapes = false;
  /// The deck's own numbers that differ.
  Numbers numbers;
  Tensor dt;
  /// Whether an initial field may be other than what its function gives for those numbers.
  bool free_fields = false;
};

/// The physics, as functions that can be compiled and differentiated. A state holds one tensor for each field, in
/// whatever form suits the model, and then any that it carries besides; fields are real arrays on the grid.
class Equations {
 public:
  virtual ~Equations() = default;

  [[nodiscard]] virtual Tensors to_state(const Tensors& fields) const = 0;
  [[nodiscard]] virtual Tensors to_fields(const Tensors& state) const = 0;
  /// The state a time `dt` later. The commands own the loop, so that a study can add to it without nesting another.
  [[nodiscard]] virtual Tensors step(const Tensors& state, const Tensors& parameters, const Tensor& dt) const = 0;
  [[nodiscard]] virtual Tensors diagnostics(const Tensors& state, const Tensors& parameters) const = 0;

  [[nodiscard]] virtual Tensors derived_fields(const Tensors& /*state*/) const { return {}; }
  /// `state`, with any parts that no step changes taken from `start`. A loop that reads them so need not carry them.
  [[nodiscard]] virtual Tensors with_fixed_parts(Tensors state, const Tensors& /*start*/) const { return state; }
  /// Roughly the longest time step that is stable at this state; empty if the model cannot tell.
  [[nodiscard]] virtual Tensors stable_step(const Tensors& /*state*/, const Tensors& /*parameters*/) const {
    return {};
  }
  /// Whether a step is exact or chooses inner steps for itself, so that no length makes it unstable.
  [[nodiscard]] virtual bool is_always_stable() const { return false; }
  /// Whether a step repeats something until a test is met, as an iterative solve or an adaptive integration does.
  [[nodiscard]] virtual bool iterates() const { return false; }
  /// Equations may fold in a geometry, the deck's numbers or its dt when they are made, and then ignore the arguments
  /// that stand for those. This folds them again for other values. Null if these equations serve as they are.
  [[nodiscard]] virtual std::shared_ptr<const Equations> refolded(const Variation& /*variation*/) const {
    return nullptr;
  }

  /// The fields, and then those that are derived.
  [[nodiscard]] Tensors all_fields(const Tensors& state) const;
  [[nodiscard]] Tensors advance(const Tensors& state, const Tensors& parameters, const Tensor& dt,
                                const Tensor& steps) const;
};

/// The equations to use under a variation, which may be the same ones.
[[nodiscard]] std::shared_ptr<const Equations> varied(const std::shared_ptr<const Equations>& equations,
                                                      const Variation& variation);

/// Evenly spaced points at origin + (i + shift) * length / size.
struct Axis {
  std::string name;
  std::int64_t size = 1;
  double length = 1;
  double origin = 0;
  double shift = 0;

  [[nodiscard]] double spacing() const { return length / size; }
  [[nodiscard]] std::vector<double> points() const;
};

struct Quantity {
  std::string name;
  /// What plots and netCDF files call it.
  std::string long_name;
};

struct Field {
  std::string name;
  std::string long_name;
  /// Where the deck leaves it out.
  double default_value = 0;
  bool positive = false;
};

struct Parameter {
  std::string name;
  double default_value = 0;
  Sign sign = Sign::any;
  /// Whether it belongs to [geometry], and not to [parameters].
  bool shapes_geometry = false;

  [[nodiscard]] std::string table() const { return shapes_geometry ? "geometry" : "parameters"; }
  [[nodiscard]] std::string key() const { return table() + "." + name; }
};

[[nodiscard]] std::vector<double> read_parameters(Config& deck, const std::vector<Parameter>& parameters);

/// How a grid of three axes is cut for pictures. The sections come without fields.
struct Cuts {
  /// For each section, its index along the last axis.
  std::vector<std::int64_t> planes;
  io::SectionPlot plot;
};

/// How the ranks of an MPI job may share a model's grid.
struct Cutting {
  /// The names of the axes that may be cut.
  std::vector<std::string> axes;
  /// Why the others may not, to follow "since".
  std::string reason;
};

/// How a run begins, for equations that fold some of it in.
struct Onset {
  DType precision = DType::float64;
  double dt = 0;
  double time = 0;
  /// Collective. They may be scattered.
  std::function<Tensors()> fields;
  /// For folding, which is done on the host. It has the sharding of the case.
  CompileOptions options;
};

/// A description that costs nothing to make, so that a grid can be refused before anything is allocated for it.
struct Model {
  std::string title;
  std::vector<Axis> axes;
  Cutting cutting;
  std::vector<Field> fields;
  /// Results on the grid that follow from the fields, such as a potential.
  std::vector<Field> derived_fields;
  /// The names of what a state holds after the fields, such as the first guess of its next solve.
  std::vector<std::string> carried;
  std::vector<Parameter> parameters;
  std::vector<Quantity> diagnostics;
  /// An estimate of the peak memory of a run.
  int reals_per_cell = 0;
  /// A geometry that cannot be used is an InputError.
  std::function<std::shared_ptr<const Equations>(const Onset&)> make_equations;
  /// Throws the same InputError for other values of the parameters. Empty if none of them shapes the geometry.
  std::function<void(const Tensors& parameters)> check_shape;
  /// Whether the first release gave other results for these parameters. Empty if it never did.
  std::function<bool(const std::vector<double>& parameters)> was_corrected;
  /// Both are empty for a grid of two axes. The second is also empty if there are no field lines to follow.
  std::function<Cuts()> make_cuts;
  std::function<io::SectionPlot()> make_poincare_plot;

  [[nodiscard]] Shape shape() const;
  /// For expressions: the points of each axis, shaped to broadcast against the others, and t = 0.
  [[nodiscard]] Variables coordinates() const;
  /// The fields, and then those that are derived.
  [[nodiscard]] std::vector<Field> all_fields() const;
  [[nodiscard]] std::vector<std::string> state_names() const;
};

template <class Item>
[[nodiscard]] std::vector<Item> joined(std::vector<Item> first, const std::vector<Item>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace wholestep::cli
