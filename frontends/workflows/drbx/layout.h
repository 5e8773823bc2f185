#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "frontends/io/lazy_array.h"

namespace wholestep::workflows::drbx {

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

/// What DRBX's files tell of a case beyond what ours do.
struct Layout {
  /// MXG and MYG.
  std::int64_t x_guards = 0;
  std::int64_t y_guards = 0;
  /// For each of the system's fields, and then each that is derived.
  std::vector<FieldGuards> guards;
  std::vector<std::string> component_labels;
  /// Nnorm, Tnorm, Bnorm, Cs0, Omega_ci and rho_s0.
  std::vector<std::pair<std::string, double>> normalisation;
  /// As the deck has it, even where restart.resume_steps takes its place.
  std::int64_t nout = 0;

  [[nodiscard]] Shape shape_with_guards(const Shape& interior) const;
  /// `field` counts the model's fields, and then those that are derived. These two keep the type of the array.
  [[nodiscard]] io::LazyArray with_guards(const io::LazyArray& interior, std::size_t field) const;
  [[nodiscard]] io::LazyArray without_guards(const io::LazyArray& whole) const;
};

}  // namespace wholestep::workflows::drbx
