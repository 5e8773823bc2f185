#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "frontends/cli/models/initial_field.h"

// A deck in DRBX's format names no kind. Its components select one of three models, which are called lanes.

namespace wholestep::cli::drbx {

/// What a file holds beyond a wall. A model's own fields are the interior alone.
enum class Guards : std::uint8_t {
  mirror,        ///< Guard g is cell g, both counted from the wall.
  odd,           ///< The first is minus its neighbour, and the others are 0.
  odd_repeated,  ///< The first is minus its neighbour, and the others copy the first.
  periodic,
};

/// Those in x are filled first, and then those in y, for every x.
struct FieldGuards {
  Guards x = Guards::mirror;
  Guards y = Guards::mirror;
};

struct LaneSettings {
  /// What a restart file must share with the deck: the components, the mesh, its metric and the normalisation.
  Settings structure;
  /// The other numbers that the steps depend on.
  Settings physics;
};

struct Lane {
  /// Its axes are x, y and z, without guards. It has no parameters: studies vary the deck's own numbers.
  Model model;
  std::vector<InitialField> fields;
  /// MXG and MYG.
  std::int64_t x_guards = 0;
  std::int64_t y_guards = 0;
  /// For each of the model's fields, and then each that is derived.
  std::vector<FieldGuards> guards;
  std::vector<std::string> component_labels;
  /// Nnorm, Tnorm, Bnorm, Cs0, Omega_ci and rho_s0.
  std::vector<std::pair<std::string, double>> normalisation;
  /// Evaluates the metric and the coefficients on the mesh, so call it once the deck is finished and known to fit in
  /// memory. A value out of range is an InputError. It warns of keys that have no effect.
  std::function<LaneSettings()> check;
};

/// Reads MXG and MYG, [mesh], [model], [solver], and the tables of the components and their fields.
[[nodiscard]] Lane read_lane(Config& deck);

}  // namespace wholestep::cli::drbx
