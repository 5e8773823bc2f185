#pragma once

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

}  // namespace wholestep::bloch
