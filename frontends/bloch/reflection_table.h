#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "frontends/bloch/rocking.h"

namespace wholestep::bloch {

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
  /// 2i for reflection i, 2i + 1 for its opposite, and -1 for any other.
  [[nodiscard]] std::int32_t entry(std::int64_t key) const { return entries_[entries_.size() / 2 + key]; }

 private:
  void reserve(const Miller& reach);
  void add(const Miller& h);

  std::vector<Vector3> centrings_;
  std::array<std::int64_t, 3> extents_{};
  std::vector<std::int32_t> entries_;
  std::vector<Miller> reflections_;
};

}  // namespace wholestep::bloch
