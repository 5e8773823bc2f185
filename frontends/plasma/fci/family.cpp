#include "frontends/plasma/fci/family.h"

#include <fmt/core.h>

namespace wholestep::plasma::fci {

System GeometryFamily::outline(const std::string& model, const std::vector<Parameter>& own, Parallel parallel,
                               const Targets& targets) const {
  System system{.title = fmt::format("{} ({}{})", model, targets.any() ? "open " : "", name), .parameters = parameters};
  system.parameters.insert(system.parameters.end(), own.begin(), own.end());
  const Grid& grid = chosen.grid;
  for (int axis = 0; axis < 3; ++axis) {
    system.domain.axes.push_back({std::string(1, "xyz"[axis]), grid.cells[axis], grid.length(axis), grid.origin[axis]});
  }
  // Coefficients that vary along z, with any field-line maps.
  if (!chosen.axisymmetric) system.reals_per_cell = parallel == Parallel::traced ? 36 : 12;
  system.check_shape = [member = member](const NamedTensors& values) { validate(member(values)); };
  return system;
}

}  // namespace wholestep::plasma::fci
