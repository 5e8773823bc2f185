#pragma once

#include <functional>
#include <string>
#include <vector>

#include "frontends/cli/models/model.h"
#include "frontends/io/config/config.h"
#include "frontends/plasma/fci/parallel.h"

namespace wholestep::cli {

namespace fci = plasma::fci;

/// What the decks of three-dimensional models share: the scheme, the mesh and the geometry.
struct FciDomain {
  fci::Scheme scheme = fci::Scheme::corrected;
  fci::Parallel parallel = fci::Parallel::centred;
  /// The value of geometry.kind.
  std::string kind;
  /// Where the deck gives the geometry, to start messages with.
  std::string context;
  /// The keys of [geometry] that results can be differentiated by.
  std::vector<Parameter> shape_parameters;
  /// The geometry for a model's parameters, which start with those.
  std::function<fci::Geometry(const Tensors&)> reshape;
  /// As the deck has it.
  fci::Geometry geometry;
  int field_periods = 1;

  /// The deck's geometry, or an InputError if it folds over itself.
  [[nodiscard]] const fci::Geometry& checked_geometry(const CompileOptions& options) const;
  /// A model with its title, axes, pictures and the memory of its geometry, and these parameters after the shape's.
  [[nodiscard]] Model outline(const std::string& name, const std::vector<Parameter>& parameters,
                              const fci::Targets& targets) const;
  /// The parameters that follow those of the shape.
  [[nodiscard]] Tensors own_parameters(const Tensors& all) const;
};

[[nodiscard]] FciDomain read_fci_domain(Config& deck);

/// What field lines end on, for a model that has a sheath.
[[nodiscard]] fci::Targets read_sheath_targets(const Key& geometry, const FciDomain& domain);

}  // namespace wholestep::cli
