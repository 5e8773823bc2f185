#include "frontends/cli/run/stability.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "frontends/cli/agreement.h"
#include "frontends/cli/run/interrupt.h"
#include "frontends/cli/stopwatch.h"

namespace wholestep::cli {
namespace {

constexpr double suspicious_growth = 10;
constexpr std::int64_t probing_steps = 8;
/// No explicit method follows so much growth in so few steps, even if it happens to agree with itself.
constexpr double unresolvable_growth = 1e6;

constexpr double seconds_for_advice = 10;
/// A run that only puts its end off is given this many steps more, or as many again as it had taken.
constexpr std::int64_t least_reprieve = 100;
/// An unstable method blows up in about as many steps whatever their length, and so much sooner with shorter ones.
constexpr double share_that_is_sooner = 0.6;

/// Of real elements, or the parts of complex ones. Zero times a finite number is zero, and times any other is NaN.
/// Separate sums let the loop run in vectors.
template <class Real>
bool all_finite(const Array& array) {
  const std::span values(reinterpret_cast<const Real*>(array.bytes().data()), array.bytes().size() / sizeof(Real));
  std::array<Real, 8> sums{};
  std::size_t i = 0;
  for (; i + sums.size() <= values.size(); i += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += 0 * values[i + lane];
  }
  for (; i < values.size(); ++i) sums[0] += 0 * values[i];
  return std::ranges::all_of(sums, [](Real sum) { return sum == 0; });
}

// On the host, which spares a compilation and costs little beside a chunk.
bool is_finite_here(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case DType::float32:
    case DType::complex64: return all_finite<float>(ranks::own_part(tensor));
    case DType::float64:
    case DType::complex128: return all_finite<double>(ranks::own_part(tensor));
    default: return true;
  }
}

/// The largest |a - b|, or the largest |a| if `b` is null.
template <class Real>
double distance_here(const Array& a, const Array* b) {
  const std::span<const Real> from = a.values<Real>();
  const std::span<const Real> to = b != nullptr ? b->values<Real>() : std::span<const Real>();
  Real largest = 0;
  for (std::size_t i = 0; i < from.size(); ++i)
    largest = std::max(largest, std::abs(from[i] - (to.empty() ? 0 : to[i])));
  return largest;
}

double distance(const Array& a, const Array* b) {
  const double mine = (a.dtype() == DType::float32 ? distance_here<float> : distance_here<double>)(a, b);
  return std::ranges::max(from_each_rank(mine));
}

double peak_among(const Tensors& fields) {
  double peak = 0;
  for (const Tensor& field : fields) peak = std::max(peak, peak_of(field));
  return peak;
}

/// The fields after some steps, each cut into `parts`; nothing if they are not finite.
std::optional<Tensors> fields_after(const Simulation& simulation, const Tensors& state, std::int64_t steps, int parts) {
  Tensors fields = simulation.observe(simulation.advance(state, steps * parts, 1.0 / parts)).fields;
  return are_finite(fields) ? std::optional(std::move(fields)) : std::nullopt;
}

enum class Growth : std::uint8_t { resolved, in_doubt, unstable };

Growth judge_growth(const Simulation& simulation, const Tensors& state, double peak) try {
  const std::optional<Tensors> coarse = fields_after(simulation, state, probing_steps, 1);
  const std::optional<Tensors> fine = fields_after(simulation, state, probing_steps, 2);
  if (!coarse) return Growth::unstable;
  const double later_peak = peak_among(*coarse);
  if (later_peak > unresolvable_growth * peak) return Growth::unstable;
  bool agree = fine.has_value();
  for (std::size_t i = 0; agree && i < coarse->size(); ++i) {
    const Array& other = ranks::own_part(fine->at(i));
    agree = distance(ranks::own_part(coarse->at(i)), &other) <= later_peak / 2;
  }
  if (agree) return Growth::resolved;
  return later_peak > peak ? Growth::unstable : Growth::in_doubt;
} catch (const SolveError& error) {
  return std::isfinite(error.status().residual) ? Growth::in_doubt : Growth::unstable;
}

struct Retrial {
  /// In the case's own steps, from where it began.
  std::int64_t survived = 0;
  bool blew_up = false;
};

Retrial retry(const Simulation& simulation, Tensors state, std::int64_t steps, int parts, const Stopwatch& spent) {
  Retrial retrial;
  while (retrial.survived < steps && !on_any_rank(spent.seconds() > seconds_for_advice || interrupt_requested())) {
    const std::int64_t stride = 1 + retrial.survived / 32;
    try {
      state = simulation.advance(state, stride * parts, 1.0 / parts);
      retrial.blew_up = !are_finite(state);
    } catch (const SolveError&) {
      retrial.blew_up = true;
    }
    if (retrial.blew_up) break;
    retrial.survived += stride;
  }
  return retrial;
}

}  // namespace

bool are_finite(const Tensors& tensors) { return on_every_rank(std::ranges::all_of(tensors, is_finite_here)); }

double peak_of(const Tensor& field) { return distance(ranks::own_part(field), nullptr); }

bool InstabilityWatch::finds(const Tensors& state, const Tensors& fields) {
  const double peak = peak_among(fields);
  trusted_peak_ = std::min(peak, trusted_peak_.value_or(peak));
  if (peak <= suspicious_growth * *trusted_peak_) return false;
  const Growth growth = judge_growth(simulation_, state, peak);
  if (growth == Growth::resolved) trusted_peak_ = peak;
  return growth == Growth::unstable;
}

std::string advice_on_blow_up(const Case& setup, const Simulation& simulation, const Snapshot& sound,
                              std::int64_t failed) {
  const std::string dt = to_toml(setup.dt_key);
  const std::int64_t window = failed - sound.step;
  const std::int64_t horizon = window + std::max(least_reprieve, failed - setup.first_step);
  const Stopwatch spent;
  std::string advice = fmt::format("either {} is too long, or the solution itself is unbounded", dt);
  for (const int parts : {4, 16}) {
    const auto [survived, blew_up] = retry(simulation, sound.state, horizon, parts, spent);
    if (!blew_up && survived < horizon && (parts > 4 || survived < window)) break;
    if (!blew_up || survived + 1 < share_that_is_sooner * window) return fmt::format("a smaller {} may help", dt);
    advice = fmt::format(
        "steps {} times shorter end in the same way, so the cause is not {}: look at the parameters, the sources and "
        "the initial fields",
        parts, dt);
  }
  return advice;
}

}  // namespace wholestep::cli
