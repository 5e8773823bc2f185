#pragma once

#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/measurement.h"
#include "frontends/bloch/scores.h"

namespace wholestep::bloch {

/// Adds up reflections into Jana's R factors.
class Pool {
 public:
  /// So many parameters were refined, besides those of single rotations.
  explicit Pool(int parameters) : counts_{.parameters = parameters} {}

  void add(const Observation& observation, double scaled_intensity);
  void count_parameters(int count) { counts_.parameters += count; }
  [[nodiscard]] PooledScore result() const;

 private:
  /// A sum of differences over a sum of sizes.
  struct Ratio {
    double differences = 0;
    double sizes = 0;

    void add(double difference, double size);
    [[nodiscard]] std::optional<double> value() const;
  };

  PooledScore counts_;
  Ratio observed_;
  Ratio all_;
  Ratio weighted_;
};

/// All the figures of a simulation, in the order of the rotations. So many parameters were refined, and so many were
/// searched for each rotation, besides its scale.
[[nodiscard]] Scores score(const Simulator& simulator, const Simulation& simulation, int refined_parameters,
                           int searched_parameters = 0);

}  // namespace wholestep::bloch
