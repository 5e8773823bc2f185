#pragma once

#include <wholestep/tensor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "frontends/bloch/structure.h"

namespace wholestep::bloch {

/// Tilts that share a list of beams.
struct Segment {
  int first_tilt = 0;
  int last_tilt = 0;
  /// Sorted, and holding 000.
  std::vector<Miller> beams;
};

/// The geometry of one rotation: all that a simulation needs besides the potential and the thickness.
struct Rocking {
  /// W, which takes a Miller triple to its reciprocal vector at no tilt.
  Matrix3 orientation = identity3;
  std::vector<Matrix3> tilts;
  /// What each tilt's intensities count for in the sum.
  std::vector<double> weights;
  /// In order, covering every tilt once.
  std::vector<Segment> segments;
  /// The reflections whose intensities are asked for. They may repeat, and one that is in no list has none.
  std::vector<Miller> wanted;
  /// K, in the crystal.
  double wavenumber = 0;
  /// For each further domain of a twin: from these indices to its own. The domains add their intensities.
  std::vector<Matrix3> twin_laws;
};

/// Numbers the reflections at which the potential is needed: 000 first, and then one of each Friedel pair. Those that
/// the lattice centring forbids are left out.
class ReflectionTable {
 public:
  /// The differences of any two beams of one rotation that are solved together.
  /// `centrings` are the pure translations among the symmetry operators.
  ReflectionTable(std::span<const Rocking> rockings, std::vector<Vector3> centrings);
  /// Every h with |basis h| <= limit.
  ReflectionTable(const Matrix3& basis, double limit, std::vector<Vector3> centrings);

  [[nodiscard]] const std::vector<Miller>& reflections() const { return reflections_; }
  [[nodiscard]] bool allows(const Miller& h) const;

  /// Keys are linear in h, so the key of a difference is the difference of the keys.
  [[nodiscard]] std::int64_t key(const Miller& h) const { return (h[0] * extents_[1] + h[1]) * extents_[2] + h[2]; }
  /// Whether every difference of two of these beams has a key.
  [[nodiscard]] bool spans(std::span<const Miller> beams) const;
  /// int32: the entry of every key, with that of 000 in the middle. There are a power of two of them, so that tables of
  /// about one size share their programs.
  [[nodiscard]] const Tensor& entries() const { return tensor_; }
  /// 2i for reflection i, 2i + 1 for its opposite, and -1 for any other.
  [[nodiscard]] std::int32_t entry(std::int64_t key) const { return entries_[entries_.size() / 2 + key]; }

 private:
  void reserve(const Miller& reach);
  void add(const Miller& h);

  std::vector<Vector3> centrings_;
  std::array<std::int64_t, 3> extents_{};
  /// The elements of the tensor, which only a constructor writes.
  std::span<std::int32_t> entries_;
  Tensor tensor_;
  std::vector<Miller> reflections_;
};

}  // namespace wholestep::bloch
