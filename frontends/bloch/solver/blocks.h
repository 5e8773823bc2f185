#pragma once

#include <complex>
#include <span>
#include <vector>

#include "frontends/bloch/solver/exposure.h"
#include "frontends/bloch/solver/linearisation.h"
#include "frontends/bloch/solver/propagation.h"
#include "frontends/bloch/solver/reflection_table.h"

namespace wholestep::bloch {

/// Successive tilts that are solved together, over every beam that any of them has. A beam is masked at the tilts whose
/// lists lack it, so both coupling modes are the same matrix products, and blocks need not end where segments do.
struct Block {
  int first_tilt = 0;
  int tilts = 0;
  /// Sorted, and without those that the centring forbids.
  std::vector<Miller> beams;
  /// Of a twin, from 0 for the first; and what the beams are called in that domain.
  int domain = 0;
  std::vector<Miller> own_indices;
};

/// The most tilts in any block of a rotation that has so many.
[[nodiscard]] int block_height(int tilts);

/// At most eight sizes to a doubling, each a whole number of vectors.
[[nodiscard]] std::int64_t padded_width(std::size_t beams);

/// Cuts each domain of a rotation into halves, as adaptive coupling does, until no piece has more than `height` tilts.
[[nodiscard]] std::vector<Block> cut_into_blocks(const Rocking& rocking, const ReflectionTable& table, int height);

/// Lays one block out in tensors of one of a few sizes, so that a dataset needs few programs, and takes results back to
/// the rotation's reflections and the potential's table.
class BlockProblem {
 public:
  BlockProblem(const Block& block, int height, const Exposure& exposure, const Potential& potential, DType precision);

  /// Whether any reflection that is wanted is among its beams.
  [[nodiscard]] bool matters() const { return !wanted_.empty(); }

  [[nodiscard]] BeamSet beam_set() const;
  [[nodiscard]] Specimen specimen() const;
  /// A bound on the phase that any Bloch wave gains or loses through the greatest thickness.
  [[nodiscard]] double greatest_phase() const;

  /// Adds a cotangent of the specimen's coupling to one of the potential.
  void add_couplings(const Array& couplings, Array& values) const;
  /// From [..., wanted reflections] to [..., beams], in the given shape.
  [[nodiscard]] Array by_beam(const Array& by_reflection, const Shape& shape) const;
  /// Adds [thicknesses..., tilts, beams] to [thicknesses, tilts of the rotation, wanted reflections], or to
  /// [thicknesses, wanted reflections].
  void add_by_reflection(const Array& by_beam, Array& by_reflection) const;

  /// For each reflection that is wanted here: its positions in the rotation's list, and among the beams.
  [[nodiscard]] std::span<const std::pair<std::int64_t, std::int64_t>> wanted() const { return wanted_; }
  /// int64 [beams]: their keys in the potential's table.
  [[nodiscard]] Array keys() const;
  /// The beams that are wanted, filled up to one of a few lengths.
  [[nodiscard]] Array chosen() const;
  /// Adds the derivatives of those.
  void add_derivatives(const TiltDerivatives& tilt, Linearisation& whole) const;

  /// Of the couplings.
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] int domain() const { return block_.domain; }
  [[nodiscard]] std::int64_t width() const { return width_; }

 private:
  /// Calls `visit` with each row and column of the coupling matrix, and their entry in the table.
  void for_each_pair(const auto& visit) const;

  [[nodiscard]] Array couplings() const;

  const Block& block_;
  const Exposure& exposure_;
  const Potential& potential_;
  std::int64_t height_;
  std::int64_t width_;
  DType dtype_;
  std::vector<std::int64_t> keys_;
  Tensor coupling_;
  std::vector<std::pair<std::int64_t, std::int64_t>> wanted_;
};

/// The greatest magnitude of 2 K S among a block's beams, each at the tilts that have it.
[[nodiscard]] double greatest_excitation(const Exposure& exposure, const Block& block);

}  // namespace wholestep::bloch
