#include "frontends/bloch/comparison/residuals.h"

#include <cmath>
#include <numeric>

#include "frontends/bloch/comparison/view.h"

namespace wholestep::bloch {
namespace {

constexpr int grid_scales = 100;
constexpr double grid_step = 0.02;

double total_intensity(Observations observations) {
  double total = 0;
  for (const Observation& observation : observations) total += observation.intensity;
  return total;
}

double total_intensity(std::span<const double> intensities) {
  return std::accumulate(intensities.begin(), intensities.end(), 0.0);
}

/// Each residual is a weighted norm of observed - factor * calculated, over that of observed alone. The numbers are
/// intensities or amplitudes, and the norm is Euclid's or the sum of magnitudes.
class Comparison {
 public:
  Comparison(Residual kind, Observations observations, std::span<const double> intensities)
      : amplitudes_(kind != Residual::wr2), euclidean_(kind != Residual::robs) {
    for (std::size_t i = 0; i < observations.size(); ++i) {
      const Observation& observation = observations[i];
      terms_.push_back({.weight = euclidean_ ? weight(observation) : is_observed(observation),
                        .observed = amplitudes_ ? amplitude(observation) : observation.intensity,
                        .calculated = compared(intensities[i])});
    }
    size_ = distance(0);
  }

  [[nodiscard]] bool is_defined() const { return size_ != 0; }
  [[nodiscard]] Fit at(double scale) const { return {distance(compared(scale)) / size_, scale}; }

  /// For amplitudes in Euclid's norm.
  [[nodiscard]] double exact_scale() const {
    double overlap = 0;
    double square = 0;
    for (const auto& [weight, observed, calculated] : terms_) {
      overlap += weight * observed * calculated;
      square += weight * calculated * calculated;
    }
    return std::pow(overlap / square, 2);
  }

  /// By each intensity, at a fixed scale. It is 0 at the cusps of a perfect fit and of an amplitude that is 0.
  [[nodiscard]] std::vector<double> gradient(const Fit& fit) const {
    const double factor = compared(fit.scale);
    std::vector<double> result;
    for (const auto& [weight, observed, calculated] : terms_) {
      const double excess = factor * calculated - observed;
      const double norm = euclidean_ ? fit.residual * size_ : std::abs(excess);
      const double per_intensity = amplitudes_ ? 2 * calculated : 1;
      result.push_back(norm * per_intensity == 0 ? 0 : weight * factor * excess / (norm * size_ * per_intensity));
    }
    return result;
  }

 private:
  struct Term {
    double weight = 0;
    double observed = 0;
    double calculated = 0;
  };

  [[nodiscard]] double compared(double intensity) const { return amplitudes_ ? std::sqrt(intensity) : intensity; }

  [[nodiscard]] double distance(double factor) const {
    double total = 0;
    for (const auto& [weight, observed, calculated] : terms_) {
      const double gap = std::abs(observed - factor * calculated);
      total += weight * (euclidean_ ? gap * gap : gap);
    }
    return euclidean_ ? std::sqrt(total) : total;
  }

  bool amplitudes_;
  bool euclidean_;
  std::vector<Term> terms_;
  double size_ = 0;
};

}  // namespace

double amplitude(const Observation& observation) { return std::sqrt(std::max(observation.intensity, 0.0)); }

double weight(const Observation& observation) {
  const auto& [index, intensity, sigma] = observation;
  const double fo = std::sqrt(std::max(intensity, 1e-12));
  const double sigma_f = intensity < 0.01 * sigma ? 5 * std::sqrt(sigma) : sigma / (2 * fo);
  return 1 / (sigma_f * sigma_f + 0.01 * fo * 0.01 * fo);
}

bool is_observed(const Observation& observation) { return observation.intensity > 3 * observation.sigma; }

bool can_be_scored(Observations observations) { return observations.size() >= 2 && total_intensity(observations) > 0; }

std::optional<Fit> fit(Residual kind, Observations observations, std::span<const double> intensities) {
  if (!can_be_scored(observations) || total_intensity(intensities) == 0) return std::nullopt;
  const Comparison comparison(kind, observations, intensities);
  if (!comparison.is_defined()) return std::nullopt;
  if (kind == Residual::wr) return comparison.at(comparison.exact_scale());
  const double step = grid_step * total_intensity(observations) / total_intensity(intensities);
  Fit best = comparison.at(step);
  for (int i = 2; i <= grid_scales; ++i) {
    if (const Fit trial = comparison.at(i * step); trial.residual < best.residual) best = trial;
  }
  return best;
}

std::vector<double> fit_gradient(Residual kind, Observations observations, std::span<const double> intensities,
                                 const Fit& fit) {
  std::vector<double> gradient = Comparison(kind, observations, intensities).gradient(fit);
  // At an exact scale this part is zero, so the same formula serves.
  const double through_scale =
      std::inner_product(gradient.begin(), gradient.end(), intensities.begin(), 0.0) / total_intensity(intensities);
  for (double& entry : gradient) entry -= through_scale;
  return gradient;
}

std::optional<BestFit> best_fit(Residual kind, Observations observations, const Array& intensities) {
  std::optional<BestFit> best;
  for (std::size_t t = 0; t < intensities.shape()[0]; ++t) {
    const std::optional<Fit> own = fit(kind, observations, row_of(intensities, t));
    if (own && std::isfinite(own->residual) && (!best || own->residual < best->residual)) best = BestFit{*own, t};
  }
  return best;
}

}  // namespace wholestep::bloch
