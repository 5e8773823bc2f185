#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <wholestep/compile.h>
#include <wholestep/integrate.h>
#include <wholestep/solve.h>
#include <wholestep/spectral.h>
#include <wholestep/stiff.h>

// A model as a physicist would put it on the board, and apart from it, the ways to step it in time.

namespace wholestep {

class NamedTensors {
 public:
  using Map = std::map<std::string, Tensor>;

  NamedTensors() = default;
  NamedTensors(std::initializer_list<Map::value_type> entries) : entries_(entries) {}
  NamedTensors(const std::vector<std::string>& names, const Tensors& tensors);

  /// A name that is not here is a ModelError, which lists those that are.
  [[nodiscard]] const Tensor& operator[](const std::string& name) const;
  [[nodiscard]] Tensors in_order(const std::vector<std::string>& names) const;
  /// These, with `others` added or in their place.
  [[nodiscard]] NamedTensors with(NamedTensors others) const;
  [[nodiscard]] const Map& entries() const { return entries_; }

 private:
  Map entries_;
};

template <class Named>
[[nodiscard]] std::vector<std::string> names_of(const std::vector<Named>& items) {
  std::vector<std::string> names;
  for (const Named& item : items) names.push_back(item.name);
  return names;
}

/// Evenly spaced points at origin + (i + shift) * length / size.
struct Axis {
  std::string name;
  std::int64_t size = 1;
  double length = 1;
  double origin = 0;
  double shift = 0;

  [[nodiscard]] double spacing() const { return length / static_cast<double>(size); }
  [[nodiscard]] std::vector<double> points() const;
};

struct Profile;

struct Domain {
  // Were it an aggregate, g++ 12 would destroy the axes twice if a later initialiser of a System threw.
  Domain(std::vector<Axis> axes = {}, std::vector<std::string> whole_axes = {}, std::string why_whole = {})
      : axes(std::move(axes)), whole_axes(std::move(whole_axes)), why_whole(std::move(why_whole)) {}

  std::vector<Axis> axes;
  /// The axes that the ranks of an MPI job may not cut, and the reason, in words that follow "since".
  std::vector<std::string> whole_axes;
  std::string why_whole;

  [[nodiscard]] Shape shape() const;
  [[nodiscard]] Shape shape_of(const Profile& profile) const;
  /// The points of each axis, shaped to broadcast against the others.
  [[nodiscard]] NamedTensors coordinates() const;
  /// For a domain that is periodic along every axis.
  [[nodiscard]] SpectralGrid spectral_grid(DType precision) const;
};

/// A real array on the domain.
struct Field {
  std::string name;
  /// What plots and netCDF files call it.
  std::string long_name = name;
  /// Where a case gives it no initial value.
  double default_value = 0;
  bool positive = false;
  /// A field that does not, such as a background, has no rate.
  bool evolves = true;
};

enum class Sign : std::uint8_t { any, not_negative, positive };

/// A number that is an argument of compiled code: a new value never recompiles, and results can be differentiated by
/// it.
struct Parameter {
  std::string name;
  double default_value = 0;
  Sign sign = Sign::any;
  /// Whether the equations fold it into their coefficients.
  bool shapes_geometry = false;
};

/// A result other than the state: a diagnostic, or a derived field.
struct Quantity {
  std::string name;
  std::string long_name = name;
};

/// A result that varies along some of the axes, such as a mean over the others.
struct Profile {
  std::string name;
  /// In the order of the domain's.
  std::vector<std::string> axes;
};

/// What is settled for a whole run, so that equations may fold it into their coefficients.
struct RunConstants {
  DType precision = DType::float64;
  double dt = 0;
  double start_time = 0;
  /// Their values as the run starts.
  NamedTensors parameters;
  /// Collective. They may be scattered.
  std::function<Tensors()> initial_fields;
  /// For compiling the folding, which is done on the host. It has the sharding of the run.
  CompileOptions options;
};

/// What a study or an export changes of those. The tensors may be under differentiation.
struct Variation {
  NamedTensors parameters;
  /// Whether any parameter that differs shapes the geometry.
  bool reshapes = false;
  /// The other numbers of a configuration that differ, by the path of their keys.
  std::map<std::vector<std::string>, Tensor> numbers;
  Tensor dt;
  /// Whether an initial field may be other than what the configuration gives for those numbers.
  bool free_fields = false;
};

/// Functions that can be compiled and differentiated. Each is given, by name, the fields, the parameters in the run's
/// precision, the constrained field if there is one, and "time" if the system depends on it. Only `rates` is needed.
struct Equations {
  using Function = std::function<NamedTensors(const NamedTensors& at)>;
  using Step = std::function<NamedTensors(const NamedTensors& at, const Tensor& dt)>;
  /// Gives an approximate inverse of 1 - step J, for the fields that evolve in their order.
  using Inverse = std::function<TensorsMap(const NamedTensors& at, const Tensor& step)>;

  /// The rates as a sum of two parts, for `etdrk4_steps` and `imex_steps`. The first is linear in the fields that
  /// evolve, and is given as a coupling of those or else as a function.
  struct Split {
    std::function<ModeCoupling(const NamedTensors& at)> coupling;
    Function linear;
    Inverse precondition;
    Function rest;
  };

  /// For fields that are held in another form than on the grid, such as Fourier modes. All the other functions take and
  /// give them in that form.
  std::function<Tensor(const Tensor&)> from_grid;
  std::function<Tensor(const Tensor&)> to_grid;
  /// Solves for the constrained field.
  std::function<Solution(const NamedTensors& at, const Tensor& guess)> constraint;
  /// The time derivative of each field that evolves.
  Function rates;
  /// A scalar for each diagnostic.
  Function diagnostics;
  /// Each profile, on the grid and with only its own axes.
  Function profiles;
  /// Each of those but the constrained one. Where fields are held as complex modes, a real one is on the grid already.
  Function derived_fields;
  /// For each floating field, a pair: the rms of the part of its source that has no solution, and that of the whole.
  Function left_out;
  /// A term that is split from the rates, such as the loss to a sheath: new values of some fields, after each step.
  Step after_step;
  /// The fields a time dt later, for equations that can be solved without stepping. See `exact_steps`.
  Step exact_step;
  /// Roughly 1 / |eigenvalue| for the fastest mode of the rates.
  std::function<Tensor(const NamedTensors& at)> time_scale;
  Split split;
  /// For `implicit_steps` and steady states, where J is the Jacobian of the rates. By default it is made of any
  /// coupling.
  Inverse precondition;
  /// Whether any of these repeats something until a test is met, as an iterative solve does.
  bool iterates = false;
  /// For equations that have folded something in: those for other values, or nothing if these still serve.
  std::function<std::optional<Equations>(const Variation&)> refolded;
};

/// It costs nothing to make, so that a grid can be refused before anything is allocated for it.
struct System {
  std::string title;
  Domain domain;
  std::vector<Field> fields;
  std::vector<Parameter> parameters;
  std::vector<Quantity> diagnostics;
  std::vector<Profile> profiles;
  /// Results on the grid that follow from the fields, such as a potential.
  std::vector<Quantity> derived_fields;
  /// The name of the one among those that the rates need, and that Equations::constraint solves for.
  std::string constrained_field;
  /// Those among them whose constraints leave a constant free.
  std::vector<std::string> floating_fields;
  bool depends_on_time = false;
  /// Roughly the peak memory of a run.
  int reals_per_cell = 15 * static_cast<int>(fields.size());
  /// Throws an InputError for parameters that give a geometry which cannot be used.
  std::function<void(const NamedTensors& parameters)> check_shape;
  std::function<Equations(const RunConstants&)> equations;

  /// The fields, and then those that are derived.
  [[nodiscard]] std::vector<Quantity> all_fields() const;
  /// Throws a ModelError if something that every system needs is missing, or if a name has two meanings or is not
  /// plain. "time", "t" and "step" are reserved.
  void validate() const;
};

/// Turns a system into a step. Its functions are given the state and the parameters by name.
struct Integrator {
  /// Saved results know it by this.
  std::string name;
  /// The longest stable step, in units of Equations::time_scale. It is infinite if no length is unstable.
  double reach = 0;
  /// Whether that limit is set by Equations::Split::rest alone.
  bool splits = false;
  /// Whether it takes steps of its own, which may end beyond the time that was asked for. It takes
  /// Equations::after_step as one more rate.
  bool is_adaptive = false;
  /// What it keeps in the state besides the fields. Those with a long name are reported as diagnostics.
  std::function<std::vector<Quantity>(const System&)> carried;
  /// Their first values.
  std::function<NamedTensors(const System&, const Equations&, const NamedTensors& now)> begin;
  /// The evolving fields and what it carries, a time dt later.
  std::function<NamedTensors(const System&, const Equations&, const NamedTensors& now, const Tensor& dt)> step;
};

/// One step of the classical Runge-Kutta method.
[[nodiscard]] Integrator rk4_steps();
/// Equal steps of that method, from `least` to `most` of them, and so many that each is within two time scales.
[[nodiscard]] Integrator rk4_substeps(std::int64_t least, std::int64_t most);
/// One step of `ssprk3`, `etdrk4` or `imex`. Rates that have no Equations::split are explicit throughout, as are those
/// of `etdrk4_steps` if it has no coupling.
[[nodiscard]] Integrator ssprk3_steps();
[[nodiscard]] Integrator etdrk4_steps();
[[nodiscard]] Integrator imex_steps();
/// Steps of Esdirk.
[[nodiscard]] Integrator implicit_steps(const AdaptiveOptions& options = {});
/// Steps of DormandPrince, whose dense output gives the fields.
[[nodiscard]] Integrator adaptive_steps(const AdaptiveOptions& options = {});
/// Equations::exact_step.
[[nodiscard]] Integrator exact_steps();

/// The parts of a state: the fields, the time if it is needed, and what the integrator carries.
[[nodiscard]] std::vector<std::string> state_names(const System& system, const Integrator& integrator);
/// The system's, and then the integrator's.
[[nodiscard]] std::vector<Quantity> all_diagnostics(const System& system, const Integrator& integrator);

/// A system under an integrator, as functions to compile and differentiate. States, fields, parameters and diagnostics
/// are lists in the order of their names. Copies are cheap.
class Evolution {
 public:
  Evolution(System system, Integrator integrator, const RunConstants& constants = {});

  /// From fields on the grid.
  [[nodiscard]] Tensors start(const Tensors& fields, const Tensors& parameters) const;
  /// The same fields at this time, with the integrator begun afresh.
  [[nodiscard]] Tensors restart(const Tensors& state, const Tensors& parameters, const Tensor& time) const;
  [[nodiscard]] Tensors step(const Tensors& state, const Tensors& parameters, const Tensor& dt) const;
  [[nodiscard]] Tensors advance(const Tensors& state, const Tensors& parameters, const Tensor& dt,
                                const Tensor& steps) const;
  /// `state`, with the fields that do not evolve taken from `start`. A loop that reads them so need not carry them.
  [[nodiscard]] Tensors with_fixed_fields(Tensors state, const Tensors& start) const;

  /// On the grid, with those that are derived.
  [[nodiscard]] Tensors fields(const Tensors& state, const Tensors& parameters) const;
  [[nodiscard]] Tensors diagnostics(const Tensors& state, const Tensors& parameters) const;
  [[nodiscard]] Tensors profiles(const Tensors& state, const Tensors& parameters) const;
  [[nodiscard]] Tensors left_out(const Tensors& state, const Tensors& parameters) const;
  /// Roughly the longest step that is stable at this state, if the equations can tell and there is one.
  [[nodiscard]] std::optional<Tensor> stable_step(const Tensors& state, const Tensors& parameters) const;

  /// The time derivatives of the fields that evolve, on the grid. Equations::after_step counts as one more rate.
  [[nodiscard]] Tensors rates(const Tensors& state, const Tensors& parameters) const;
  /// The largest |eigenvalue| of the Jacobian of the rates that the integrator treats explicitly, by power iteration.
  /// It is usually a few percent low.
  [[nodiscard]] Tensor fastest_rate(const Tensors& state, const Tensors& parameters) const;
  /// `steady_state` of those rates, at the time of this state.
  [[nodiscard]] Steady<Tensors> steady(const Tensors& state, const Tensors& parameters,
                                       SteadyOptions options = {}) const;

  [[nodiscard]] const Equations& equations() const { return *equations_; }
  [[nodiscard]] Evolution under(Integrator integrator) const;
  [[nodiscard]] bool is_always_stable() const;
  /// Whether a step repeats something until a test is met.
  [[nodiscard]] bool iterates() const;
  [[nodiscard]] Evolution varied(const Variation& variation) const;

 private:
  struct Description;

  [[nodiscard]] NamedTensors named(const Tensors& state, const Tensors& parameters) const;
  [[nodiscard]] Tensors begun(const NamedTensors& now) const;

  std::shared_ptr<const Description> description_;
  std::shared_ptr<const Equations> equations_;
};

}  // namespace wholestep
