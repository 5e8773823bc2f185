#include "frontends/workflows/run/stability.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/common/storage.h"

namespace wholestep::workflows {
namespace {

constexpr double suspicious_growth = 100;
constexpr double suspicious_widening = 2;
/// Of a field's range or peak: the least error of one step that shows an instability.
constexpr double unstable_share = 1.0 / 3;
constexpr double inaccurate_share = 0.01;
/// Errors below these shares of the widest range, and of the peak, may be those of a solve or of rounding.
constexpr double negligible_share = 1e-3;
constexpr double rounding_share = 1e-5;

constexpr double seconds_for_advice = 10;
/// A run that only puts its end off is given this many steps more, or as many again as it had taken.
constexpr std::int64_t least_reprieve = 100;
/// An unstable method blows up in about as many steps whatever their length, and so much sooner with shorter ones.
constexpr double share_that_is_sooner = 0.6;

/// Of real elements, or the parts of complex ones. Zero times a finite number is zero, and times any other is NaN.
/// Separate sums let the loop run in vectors.
template <class Real>
bool is_all_finite(const Array& array) {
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
    case DType::complex64: return is_all_finite<float>(ranks::own_part(tensor));
    case DType::float64:
    case DType::complex128: return is_all_finite<double>(ranks::own_part(tensor));
    default: return true;
  }
}

struct Extremes {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();

  [[nodiscard]] double range() const { return most - least; }
  [[nodiscard]] double peak() const { return std::max(most, -least); }
};

/// Of a - b, or of a if `b` is null.
template <class Real>
Extremes extremes_here(const Array& a, const Array* b) {
  const std::span<const Real> from = a.values<Real>();
  const std::span<const Real> to = b != nullptr ? b->values<Real>() : std::span<const Real>();
  Extremes found;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const double value = from[i] - (to.empty() ? 0 : to[i]);
    found = {std::min(found.least, value), std::max(found.most, value)};
  }
  return found;
}

Extremes extremes_of(const Tensor& field, const Tensor* other = nullptr) {
  const auto here = field.dtype() == DType::float32 ? extremes_here<float> : extremes_here<double>;
  Extremes all;
  for (const Extremes& each :
       from_each_rank(here(ranks::own_part(field), other != nullptr ? &ranks::own_part(*other) : nullptr))) {
    all = {std::min(all.least, each.least), std::max(all.most, each.most)};
  }
  return all;
}

struct Sizes {
  /// The range and the peak of each field in turn. A mode that is uniform in space shows only in the latter.
  std::vector<double> extents;
  double range = 0;
  double peak = 0;
};

Sizes sizes_of(const Tensors& fields) {
  Sizes sizes;
  for (const Tensor& field : fields) {
    const Extremes extremes = extremes_of(field);
    sizes.extents.insert(sizes.extents.end(), {extremes.range(), extremes.peak()});
    sizes.range = std::max(sizes.range, extremes.range());
    sizes.peak = std::max(sizes.peak, extremes.peak());
  }
  return sizes;
}

/// Whether the step from `before` to `fields` is one of an unstable method.
bool is_unstable(const Simulation& simulation, const Tensors& before, const Tensors& fields, const Sizes& sizes) try {
  const Tensors finer = simulation.observe(simulation.advance(before, 2, 0.5)).fields;
  if (!are_finite(finer)) return true;
  const double negligible = negligible_share * sizes.range + rounding_share * sizes.peak;
  const auto is_much = [&](double error, double extent) {
    return error > std::max(unstable_share * extent, negligible);
  };
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Extremes error = extremes_of(fields[i], &finer[i]);
    if (is_much(error.range(), sizes.extents[2 * i]) || is_much(error.peak(), sizes.extents[2 * i + 1])) return true;
  }
  // At some lengths two unstable methods agree, but no field that has begun to move grows so fast of itself.
  if (sizes.peak <= suspicious_growth * sizes_of(simulation.observe(before).fields).peak) return false;
  const Tensors again = simulation.observe(simulation.advance(before, 2)).fields;
  return are_finite(again) && sizes_of(again).peak > suspicious_growth * sizes.peak;
} catch (const SolveError& error) {
  return !std::isfinite(error.status().residual);
}

struct Retrial {
  /// In the case's own steps, from where it began.
  std::int64_t survived = 0;
  bool blew_up = false;
};

Retrial retry(const Simulation& simulation, Tensors state, std::int64_t steps, int parts,
              const std::function<bool()>& gives_up) {
  Retrial retrial;
  while (retrial.survived < steps && !on_any_rank(gives_up())) {
    const std::int64_t stride = std::min(1 + retrial.survived / 32, steps - retrial.survived);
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

double peak_of(const Tensor& field) { return extremes_of(field).peak(); }

bool InstabilityWatch::finds(const Tensors& fields, const std::function<Tensors()>& before, bool is_last) {
  const Sizes sizes = sizes_of(fields);
  if (least_extents_.empty()) {
    least_extents_ = sizes.extents;
    trusted_peak_ = sizes.peak;
  }
  bool has_widened = false;
  for (std::size_t i = 0; i < sizes.extents.size(); ++i) {
    has_widened |= sizes.extents[i] > suspicious_widening * least_extents_[i];
    least_extents_[i] = std::min(least_extents_[i], sizes.extents[i]);
  }
  trusted_peak_ = std::min(trusted_peak_, sizes.peak);
  if (sizes.peak <= suspicious_growth * trusted_peak_ && !(is_last && has_widened)) return false;
  if (is_unstable(simulation_, before(), fields, sizes)) return true;
  trusted_peak_ = sizes.peak;
  return false;
}

Rehearsal rehearse(Simulation& simulation, const Tensors& fields, std::int64_t steps, std::int64_t compared) try {
  const Tensors start = simulation.to_state(fields);
  const Tensors middle = simulation.advance(start, compared);
  const Tensors first = simulation.observe(start).fields;
  const Tensors coarse = simulation.observe(middle).fields;
  const Tensors last =
      steps > compared ? simulation.observe(simulation.advance(middle, steps - compared)).fields : coarse;
  if (!are_finite(last)) return Rehearsal::unstable;
  if (const Sizes sizes = sizes_of(last);
      sizes.peak > suspicious_growth * sizes_of(coarse).peak &&
      is_unstable(simulation, simulation.advance(middle, steps - compared - 1), last, sizes))
    return Rehearsal::unstable;

  const Tensors fine = simulation.observe(simulation.advance(start, 2 * compared, 0.5)).fields;
  if (!are_finite(fine)) return Rehearsal::unstable;
  const double rounding = rounding_share * sizes_of({fine.begin(), fine.begin() + std::ssize(fields)}).peak;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const double extent = std::max(extremes_of(fine[i]).range(), extremes_of(fine[i], &first[i]).peak());
    if (extremes_of(coarse[i], &fine[i]).peak() > std::max(inaccurate_share * extent, rounding))
      return Rehearsal::inaccurate;
  }
  return Rehearsal::sound;
} catch (const SolveError& error) {
  // A solve that fails for another reason would do so under any method.
  return std::isfinite(error.status().residual) ? Rehearsal::sound : Rehearsal::unstable;
}

std::string advice_on_blow_up(const Setup& setup, const Simulation& simulation, const Snapshot& sound,
                              std::int64_t failed, const Reporter& reporter) {
  const std::string dt = to_toml(setup.dt_key);
  std::string elsewhere =
      fmt::format("the cause is not {}: look at the parameters, the sources and the initial fields", dt);
  if (setup.evolution->is_always_stable()) return elsewhere;
  const double limit = setup.evolution->equations().rates ? stability_limit(setup, sound.state) : setup.dt;
  const std::int64_t window = failed - sound.step;
  const std::int64_t horizon =
      window + std::min(std::max(least_reprieve, failed - setup.first_step), setup.last_step() - failed);
  const Stopwatch spent;
  const auto gives_up = [&] { return spent.seconds() > seconds_for_advice || reporter.observer().wants_stop(); };
  std::string advice = fmt::format("either {} is too long, or the solution itself is unbounded", dt);
  for (const int parts : {4, 16}) {
    const auto [survived, blew_up] = retry(simulation, sound.state, horizon, parts, gives_up);
    if (!blew_up && survived < horizon && (parts > 4 || survived < window)) break;
    if (!blew_up || survived + 1 < share_that_is_sooner * window) {
      const std::string smaller = fmt::format(
          "a smaller {} may help{}", dt,
          setup.model.character.is_written ? ", or a new run with time.method = \"adaptive\" or \"implicit\"" : "");
      if (setup.dt > limit) return fmt::format("{}\nat step {}, {}", smaller, sound.step, too_long_text(setup, limit));
      return blew_up ? smaller
                     : fmt::format("{}\nthe step is unstable; {} = {:g} gets past this point", smaller, dt,
                                   setup.dt / parts);
    }
    advice = fmt::format("steps {} times shorter end in the same way, so {}", parts, elsewhere);
  }
  return advice;
}

}  // namespace wholestep::workflows
