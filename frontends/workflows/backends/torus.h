#pragma once

#include "frontends/equations/field_lines.h"
#include "frontends/workflows/backends/translation.h"

namespace wholestep::workflows::backends {

/// A geometry of DRBX's as one of ours, in the scheme that has its defects.
struct Torus {
  /// Where the deck gives it.
  std::string table;
  equations::FieldLines lines;
  /// It has only its pictures.
  Model model;
  /// The deck's key for each parameter of the shape.
  std::map<std::string, Path> keys;

  /// Makes a system in this geometry the model of the case.
  void use(System system, Translation& translation) const;
};

/// With no usual shape, the deck must give one.
[[nodiscard]] Torus read_shifted_torus(Translation& translation, const std::string& table, double usual_shear,
                                       const std::vector<double>& usual_shape = {});
[[nodiscard]] Torus read_rotating_ellipse(Translation& translation);
[[nodiscard]] Torus read_island_divertor(Translation& translation);

/// As an expression: half a sine wave from the first row to the last.
[[nodiscard]] std::string radial_envelope(const plasma::fci::Grid& grid);

}  // namespace wholestep::workflows::backends
