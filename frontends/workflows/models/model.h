#pragma once

#include <wholestep/wholestep.h>

#include "frontends/io/config/config.h"
#include "frontends/io/history.h"
#include "frontends/io/plot.h"
#include "frontends/workflows/common/claim.h"

// The models that a deck can name. A new one is a function like these, and a line of the table in model.cpp.

namespace wholestep::equations {
struct FieldLines;
}

namespace wholestep::workflows {

using namespace config;

/// How a grid of three axes is cut for pictures. The sections come without fields.
struct Cuts {
  /// For each section, its index along the last axis.
  std::vector<std::int64_t> planes;
  io::SectionPlot plot;
};

/// A system, with the way to step it and to draw it.
struct Model {
  /// What decides its method, besides what can be measured.
  struct Character {
    /// A shipped model keeps its own method unless the deck names one.
    bool is_written = false;
    /// These two are those of equations::WrittenSystem.
    bool may_stiffen = false;
    bool is_limited = false;
  };

  System system;
  Integrator integrator = rk4_steps();
  /// Whether the first release gave other results for these parameters. Empty if it never did.
  std::function<bool(const NamedTensors& parameters)> was_corrected;
  /// Both are empty unless the grid follows a magnetic field. The second is also empty if that has no lines to follow.
  std::function<Cuts()> make_cuts;
  std::function<io::SectionPlot()> make_poincare_plot;
  /// Where the cells of such a grid lie in space, and the field there, for the history.
  std::function<std::vector<io::FixedField>()> make_real_space;
  /// For a line whose cells are packed towards one end: the field that is the distance from there.
  std::optional<Quantity> distance;
  /// The files that its geometry comes from.
  std::vector<InputFile> inputs;
  /// By the system's names, for a deck that has keys of its own for them.
  std::map<std::string, Path> parameter_keys;
  /// Whether each step finds a steady state, so that Newton's method has nothing to add.
  bool steps_are_steady = false;

  // Only written equations have the rest.
  Character character;
  /// Of a grid, along every axis.
  bool is_periodic = false;
  /// For the user, as a run starts.
  std::vector<std::string> notes;
  /// Each is two fields of the system, whose names end in _real and _imag.
  std::vector<std::string> complex_fields;
  /// The parameters and definitions that no equation uses.
  std::vector<Path> unused;
  /// Throws an InputError for a fault that is found only by recording, so it is for a mesh of a possible size.
  std::function<void()> check = [] {};

  [[nodiscard]] const std::vector<Axis>& axes() const { return system.domain.axes; }
  [[nodiscard]] bool is_ordinary() const { return character.is_written && shape() == Shape{1}; }
  [[nodiscard]] Shape shape() const { return system.domain.shape(); }
  [[nodiscard]] std::vector<Quantity> diagnostics() const { return all_diagnostics(system, integrator); }
  [[nodiscard]] std::vector<std::string> state_names() const { return wholestep::state_names(system, integrator); }
  /// Such as "parameters.alpha" or "geometry.R0".
  [[nodiscard]] std::string key_of(const Parameter& parameter) const;
};

/// Reads `model.kind`, and through one of the following the keys that fix that model's equations and mesh.
[[nodiscard]] Model read_model(Config& deck);
[[nodiscard]] Model read_hasegawa_wakatani(Config& deck);
[[nodiscard]] Model read_two_field(Config& deck);
[[nodiscard]] Model read_four_field(Config& deck);
[[nodiscard]] Model read_flux_tube(Config& deck);
[[nodiscard]] Model read_recycling(Config& deck);
[[nodiscard]] Model read_detachment(Config& deck);
/// The fields are in this order if it is given, and otherwise in that of the alphabet.
[[nodiscard]] Model read_equations(Config& deck, const std::vector<std::string>& field_order = {});
/// For those: reads the mesh and the geometry, and gives a model that has only its pictures.
[[nodiscard]] Model read_field_lines(Config& deck, equations::FieldLines& lines);

/// The table [solver], of a model whose solves iterate.
[[nodiscard]] SolveOptions read_solver(const Key& table, double usual_tolerance = 1e-10);

[[nodiscard]] std::vector<double> read_parameters(Config& deck, const std::vector<Parameter>& parameters);

/// For expressions: the domain's, and t = 0.
[[nodiscard]] Variables coordinates_of(const Domain& domain);

template <class Item>
[[nodiscard]] std::vector<Item> joined(std::vector<Item> first, const std::vector<Item>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace wholestep::workflows
