#include "frontends/bloch/comparison/pool.h"

#include <cmath>

#include "frontends/bloch/comparison/residuals.h"

namespace wholestep::bloch {

void Pool::add(const Observation& observation, double scaled_intensity) {
  const double fo = amplitude(observation);
  const double difference = std::abs(fo - std::sqrt(scaled_intensity));
  ++counts_.reflections;
  all_.add(difference, fo);
  weighted_.add(weight(observation) * difference * difference, weight(observation) * fo * fo);
  if (!is_observed(observation)) return;
  ++counts_.observed;
  observed_.add(difference, fo);
}

PooledScore Pool::result() const {
  PooledScore pooled = counts_;
  pooled.r_obs = observed_.value();
  pooled.r_all = all_.value();
  if (const std::optional<double> square = weighted_.value()) pooled.wr_all = std::sqrt(*square);
  const int surplus = pooled.reflections - pooled.parameters;
  if (surplus > 0) pooled.goodness_of_fit = std::sqrt(weighted_.differences / surplus);
  return pooled;
}

void Pool::Ratio::add(double difference, double size) {
  differences += difference;
  sizes += size;
}

std::optional<double> Pool::Ratio::value() const {
  return sizes > 0 ? std::optional(differences / sizes) : std::nullopt;
}

}  // namespace wholestep::bloch
