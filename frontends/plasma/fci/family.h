#pragma once

#include <wholestep/system.h>

#include "frontends/plasma/fci/parallel.h"

namespace wholestep::plasma::fci {

/// Geometries on one grid that differ in a few numbers, so that results can be differentiated by the shape.
struct GeometryFamily {
  /// Such as "slab".
  std::string name;
  std::vector<Parameter> parameters;
  std::function<Geometry(const NamedTensors& parameters)> member;
  /// The one that is to be run.
  Geometry chosen;

  /// A system with its title, its domain, the memory of its geometry, and these parameters after those of the shape.
  [[nodiscard]] System outline(const std::string& model, const std::vector<Parameter>& own, Parallel parallel,
                               const Targets& targets = {}) const;
};

}  // namespace wholestep::plasma::fci
