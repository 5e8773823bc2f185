#include "frontends/bloch/hand.h"

#include <wholestep/error.h>

#include <cmath>
#include <map>
#include <numbers>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/comparison/scoring.h"
#include "frontends/bloch/crystal/symmetry.h"

namespace wholestep::bloch {

Structure inverted(Structure structure) {
  if (inversion_centre(structure.operators))
    throw InputError("the structure is centrosymmetric, so it has no hand to determine");
  for (Site& site : structure.sites) site.position = minus({1, 1, 1}, site.position);
  for (SymmetryOperator& op : structure.operators) {
    for (double& shift : op.translation) shift = std::ceil(shift - 1e-9) - shift + 0.0;
  }
  return structure;
}

double HandTest::z_score() const { return reflections > 0 ? (2 * better - reflections) / std::sqrt(reflections) : 0; }

double HandTest::confidence() const { return std::erfc(-z_score() / std::numbers::sqrt2) / 2; }

HandTest compare_hands(std::span<const ScoredReflection> first, std::span<const ScoredReflection> second) {
  std::map<std::pair<int, Miller>, double> others;
  for (const ScoredReflection& each : second) others[{each.rotation, each.index}] = each.calculated;
  HandTest test;
  Pool of_first(0);
  Pool of_second(0);
  for (const auto& [rotation, index, observed, sigma, calculated] : first) {
    const auto other = others.find({rotation, index});
    // One that both hands fit alike is evidence for neither.
    if (other == others.end() || other->second == calculated) continue;
    ++test.reflections;
    test.better += std::abs(observed - calculated) < std::abs(observed - other->second) ? 1 : 0;
    of_first.add({index, observed, sigma}, calculated);
    of_second.add({index, observed, sigma}, other->second);
  }
  test.first_r_obs = of_first.result().r_obs;
  test.second_r_obs = of_second.result().r_obs;
  return test;
}

}  // namespace wholestep::bloch
