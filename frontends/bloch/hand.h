#pragma once

#include <optional>
#include <span>

#include "frontends/bloch/scores.h"

// The absolute structure, after Klar and others, Nature Chemistry 15, 848 (2023).

namespace wholestep::bloch {

/// With the operators inverted too, which gives the partner of an enantiomorphic group, and keeps a group whose other
/// hand is about another point than the origin. It is an InputError if the structure has no hand.
[[nodiscard]] Structure inverted(Structure structure);

/// Of the reflections that two refinements both score.
struct HandTest {
  int reflections = 0;
  /// Those whose intensity the first fits better.
  int better = 0;
  std::optional<double> first_r_obs;
  std::optional<double> second_r_obs;

  [[nodiscard]] double z_score() const;
  /// That the first has the right hand.
  [[nodiscard]] double confidence() const;
  [[nodiscard]] HandTest reversed() const { return {reflections, reflections - better, second_r_obs, first_r_obs}; }
};

[[nodiscard]] HandTest compare_hands(std::span<const ScoredReflection> first, std::span<const ScoredReflection> second);

}  // namespace wholestep::bloch
