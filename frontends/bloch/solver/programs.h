#pragma once

#include <wholestep/staged.h>

#include <functional>

#include "frontends/bloch/solver/linearisation.h"
#include "frontends/bloch/solver/propagation.h"

namespace wholestep::bloch {

/// The programs for one way to propagate. Each takes the values of the potential and the numbers of a mounting.
struct BlockPrograms {
  struct Item {
    BlockTensors block;
    /// int32 [reflections]: the beam of each, or -1.
    Tensor wanted;
  };
  /// With [tilts of the rotation, tilts of the block]: 1 where they are the same.
  using PlacedItem = std::pair<Item, Tensor>;

  /// [thicknesses, reflections]. Only the first has a derivative by the turn.
  staged::Piece<Item> turning;
  staged::Piece<Item> fixed;
  /// [thicknesses, tilts of the rotation, reflections].
  staged::Piece<PlacedItem> curves;
  Program<std::function<TiltDerivatives(const Tensor&, const Tensor&, const BlockTensors&, const Tensor& chosen)>>
      linearise;

  /// Intensities are propagated as `exact` says, and their derivatives as `how` does.
  BlockPrograms(const Propagation& exact, const Propagation& how, const CompileOptions& options);

  [[nodiscard]] std::vector<Report> reports() const;
};

}  // namespace wholestep::bloch
