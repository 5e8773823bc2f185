// Pseudo-transient continuation (Kelley and Keyes 1998): steps of backward Euler with one iteration each. They lengthen
// for as long as the linearisation predicts the next rate, and so turn into steps of Newton's method.

#include "frontends/cpp/methods/newton.h"
#include "frontends/cpp/methods/step_control.h"
#include "frontends/cpp/solve/krylov.h"
#include "frontends/cpp/verdict.h"

namespace wholestep::detail {
namespace {

constexpr int settling_iterations = 16;
constexpr int measured_iterations = 6;

/// Krylov vectors are kept up to this many, or this many elements in all.
constexpr std::int64_t most_vectors = 400;
constexpr std::int64_t least_vectors = 30;
constexpr std::int64_t most_basis_elements = std::int64_t{1} << 26;
constexpr double steady_forcing = 1e-7;
/// A step is long enough if it leaves this share of the rate. One far longer would magnify the errors in what is
/// conserved.
constexpr double least_left = 0.01;
constexpr int tangent_steps = 3;

Tensor norm_of(const Tensor& x) {
  const Tensor largest = max(abs(x));
  return where(largest == 0, 0, largest * sqrt(sum(square(x * (1 / largest)))));
}

Tensor power_iteration(const LinearMap& rate, const Tensor& x, const Tensor& direction) {
  using Iterate = std::pair<Tensor, Tensor>;
  const auto apply = [&](const Iterate& now, const Tensor& count) {
    const Tensor image = wholestep::jvp(rate, x, now.first).second;
    const Tensor size = norm_of(image);
    return Iterate{image * where(size == 0, 0, 1 / size),
                   now.second + where(count < settling_iterations, 0, log(size))};
  };
  const Iterate first{direction, zeros({}, x.dtype())};
  return exp(wholestep::scan(settling_iterations + measured_iterations, first, apply).second / measured_iterations);
}

LinearMap in_units(LinearMap map, const Tensor& units) {
  return [map = std::move(map), units](const Tensor& x) { return map(x * units) / units; };
}

struct Search {
  Tensor x;
  Tensor rate;
  /// In the pseudo-time.
  Tensor step;
  /// The largest that each tensor has been, as a vector.
  Tensor peaks;
  Tensor iterations;
  Tensor converged;
};

class Continuation {
 public:
  Continuation(const Body& rate, const Leaves& state, const SteadyOptions& options)
      : rate_(with_fitted_rates([rate](const Leaves& at, const Tensor& /*time*/) { return rate(at); }, "steady_state")),
        packing_(state),
        options_(options),
        start_(packing_.pack(state)),
        live_(packing_.packed([this](const Leaves& at) { return rate_(at, time_); })),
        fixed_(frozen(live_, start_)),
        epsilon_(epsilon_of(start_.dtype())),
        tolerance_(like(options.tolerance.value_or(literal(epsilon_ > 1e-10 ? 1e-4 : 1e-10, DType::float64)), start_)),
        vectors_(static_cast<int>(std::clamp(most_basis_elements / start_.size(), least_vectors, most_vectors))) {}

  [[nodiscard]] Steady<Leaves> run() const {
    const auto goes_on = [&](const Search& now) {
      return (!now.converged) & (now.iterations < options_.max_iterations) & isfinite(now.step) & (now.step > 0);
    };
    const Search last = wholestep::while_loop(goes_on, [&](const Search& now) { return next(now); }, first());
    const Tensor residual = astype(max(abs(last.rate)), DType::float64);
    const Tensor passed = verdict(last.converged, ir::Attempt::newton, residual, last.iterations);
    const Tensor x = differentiable(where(passed, last.x, 0), last.step);
    return {packing_.unpack(x), where(passed, last.iterations, 0), where(passed, residual, 0)};
  }

 private:
  [[nodiscard]] Tensor peaks_of(const Tensor& x) const {
    return stack(ir::mapped(packing_.unpack(x), [&](const Tensor& part) { return like(max(abs(part)), x); }));
  }

  /// Tensors that are larger than 1 count in units of their peaks, so that a density of 1e19 does not drown the rest.
  [[nodiscard]] Tensor units_for(const Tensor& peaks) const {
    if (peaks.size() == 1) return like(1, peaks);
    Leaves units = packing_.unpack(stop_gradient(start_));
    for (std::int64_t i = 0; Tensor & part : units) {
      const Tensor unit = maximum(reshape(slice(peaks, 0, i, i + 1), {}), 1);
      part = broadcast_to(ir::is_complex(part.dtype()) ? complex(unit, unit) : unit, part.shape());
      ++i;
    }
    return packing_.pack(units);
  }

  [[nodiscard]] Tensor fastest_rate(const Tensor& x) const { return power_iteration(fixed_, x, irregular_like(x)); }

  // The first step would change the state by a fraction of itself, so it is long already if the state is nearly steady.
  [[nodiscard]] Search first() const {
    const Tensor x = stop_gradient(start_);
    const Tensor rate = fixed_(x);
    const Tensor shortest = 1 / fastest_rate(x);
    const Tensor units = units_for(peaks_of(x));
    const Tensor step =
        clip(0.2 * norm_of(x / units) / norm_of(rate / units), shortest, shortest / std::sqrt(epsilon_));
    return {x,
            rate,
            where(isfinite(step) & (step > 0), step, 1),
            peaks_of(x),
            literal(0, DType::int64),
            literal(0, DType::boolean)};
  }

  [[nodiscard]] Search next(const Search& now) const {
    const Tensor units = units_for(now.peaks);
    const LinearMap inverse =
        in_units(preconditioner_for(options_.jacobian, rate_, packing_, now.x, time_, now.step), units);
    const Tensor old_rate = now.rate / units;
    const auto [mean_rate, remainder] = solve_inexactly(in_units(shifted_jacobian(fixed_, now.x, now.step), units),
                                                        inverse, old_rate, {steady_forcing, vectors_});
    const Label label("pseudo-time control");
    const Tensor change = now.step * mean_rate * units;
    const Tensor x = now.x + change;
    const Tensor rate = fixed_(x);
    const Tensor before = norm_of(old_rate);
    const Tensor after = norm_of(rate / units);
    // The linearisation predicts the mean rate. Its miss is weighed by the correction that it would call for.
    const Tensor miss = norm_of(inverse(rate / units - mean_rate)) / norm_of(inverse(old_rate));
    const Tensor left = norm_of(mean_rate) / before;
    const Tensor is_good = (remainder < 0.1) & (miss < 1);

    const Tensor rounding = 4 * epsilon_ * wholestep::jvp(fixed_, x, x * irregular_like(x)).second;
    const Tensor peaks = maximum(now.peaks, peaks_of(x));
    const Tensor sizes = maximum(peaks_of(x), 1e-3 * peaks);
    const Tensor is_still = peaks_of(change) <= tolerance_ * sizes;
    const Tensor has_settled = all(is_still) & (left < 0.5) & (remainder < 0.1);
    // A small field must not hide in the rounding of a large one, unless it is made of that.
    const Tensor is_rounding = is_still | (peaks_of(rate) <= 10 * peaks_of(rounding));
    const Tensor is_noise = (after <= norm_of(rounding / units)) & (after >= 0.5 * before) & all(is_rounding) &
                            all(peaks_of(change) <= sqrt(tolerance_) * maximum(sizes, minimum(max(sizes), 1)));
    const Tensor converged = (has_settled | is_noise) & isfinite(after);

    const Tensor growth = where((left > least_left) & (remainder < 1e-3), clip(0.5 / miss, 1, 10), 1);
    const Search taken{x, rate, now.step * growth, peaks, now.iterations + 1, converged};
    const Search retry{now.x, now.rate, now.step / 4, now.peaks, now.iterations + 1, before == 0};
    return tree_map([&](const Tensor& a, const Tensor& b) { return where(is_good | converged, a, b); }, taken, retry);
  }

  // The Jacobian is singular if anything is conserved. Very long steps of the linearised equations serve either way.
  [[nodiscard]] Tensor differentiable(const Tensor& root, const Tensor& last_step) const {
    const Tensor longest = std::pow(epsilon_, -0.6) / fastest_rate(root);
    const Tensor step = where(isfinite(longest), maximum(longest, 10 * last_step), 10 * last_step);
    const Tensor units = units_for(peaks_of(root));
    const LinearMap inverse =
        in_units(preconditioner_for(options_.jacobian, rate_, packing_, root, time_, step), units);
    const auto tangent = [&](const LinearMap& rate, const Tensor& x, const Tensor& push, const Tensor& shift) {
      return wholestep::scan(tangent_steps, shift, [&](const Tensor& now) {
        const Tensor drift = wholestep::jvp(rate, x, now).second + push;
        return now +
               step * units *
                   solve_closely(in_units(shifted_jacobian(rate, x, step), units), inverse, drift / units, vectors_);
      });
    };
    return with_implicit_derivative(root, live_, start_, tangent);
  }

  Tensor time_ = literal(0, DType::float64);
  Rate rate_;
  Packing packing_;
  const SteadyOptions& options_;
  Tensor start_;
  LinearMap live_;
  LinearMap fixed_;
  double epsilon_;
  Tensor tolerance_;
  int vectors_;
};

}  // namespace

Tensor spectral_radius(const Body& rate, const Leaves& state, const Leaves& direction) {
  const Label label("power iteration");
  const Packing packing(state);
  const LinearMap packed = packing.packed([&](const Leaves& at) { return fitted_rates(at, rate(at), "rates"); });
  return stop_gradient(astype(power_iteration(packed, packing.pack(state), packing.pack(direction)), DType::float64));
}

Steady<Leaves> find_steady_state(const Body& rate, const Leaves& state, const SteadyOptions& options, Location where) {
  const CallSite site(where);
  return Continuation(rate, state, options).run();
}

}  // namespace wholestep::detail
