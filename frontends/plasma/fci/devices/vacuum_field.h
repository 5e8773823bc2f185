#pragma once

#include "frontends/plasma/fci/devices/real_space.h"

namespace wholestep::plasma::fci {

/// The field of coils, which comes with no surfaces.
struct VacuumField {
  CylindricalField field;
  int periods = 1;
  /// A circle in the plane phi = 0, within which to look for the axis.
  Place centre;
  double size = 0;
  /// For a field that is dear: a cheap copy of it near an axis that is given at each plane.
  std::function<CylindricalField(const Places& axis)> near_axis;

  /// The steps in which a line crosses one period.
  [[nodiscard]] std::int64_t planes() const { return periods == 1 ? 128 : 48; }
  [[nodiscard]] double dphi() const { return 2 * std::numbers::pi / (periods * planes()); }

  /// At each plane: the line that closes after one period, and that its neighbours circle. Having none is an
  /// InputError.
  [[nodiscard]] Places find_axis() const;
};

/// By the Biot-Savart law, which is exact for each side of a polygon. Coils that lack the symmetry which they claim
/// have one period.
[[nodiscard]] VacuumField vacuum_field(const Coils& coils);
/// By cubic splines.
[[nodiscard]] VacuumField vacuum_field(const FieldGrid& samples);

}  // namespace wholestep::plasma::fci
