#include <array>
#include <limits>

#include "frontends/cpp/methods/newton.h"
#include "frontends/cpp/methods/step_control.h"
#include "frontends/cpp/verdict.h"

namespace wholestep::detail {
namespace {

constexpr std::string_view esdirk = "Esdirk";
constexpr int implicit_stages = 5;
constexpr double diagonal = 0.25;
using Row = std::array<double, implicit_stages + 1>;

/// For each stage after the first, the weights of the earlier rates and then its time. The last is the solution.
constexpr std::array<Row, implicit_stages> tableau{{
    {0.25, 0, 0, 0, 0, 0.5},
    {8611.0 / 62500, -1743.0 / 31250, 0, 0, 0, 0.332},
    {5012029.0 / 34652500, -654441.0 / 2922500, 174375.0 / 388108, 0, 0, 0.62},
    {15267082809.0 / 155376265600, -71443401.0 / 120774400, 730878875.0 / 902184768, 2285395.0 / 8070912, 0, 0.85},
    {82889.0 / 524892, 0, 15625.0 / 83664, 69875.0 / 102672, -2260.0 / 8211, 1},
}};
/// The solution of third order.
constexpr Row embedded{4586570599.0 / 29645900160, 0,
                       178811875.0 / 945068544,    814220225.0 / 1159782912,
                       -3700637.0 / 11593932,      61727.0 / 225920};

/// A stage has converged with a correction of this share of the error that a step is allowed.
constexpr double converged_share = 1e-2;
constexpr int most_newton_iterations = 10;
constexpr double newton_forcing = 1e-4;
constexpr int most_krylov_iterations = 60;

struct NewtonIterate {
  Tensor x;
  /// Of the last correction, in units of one that has converged. It is NaN once the iteration has failed.
  Tensor size;
  Tensor count;
};

/// The x for which x = base + step rate(x), or NaN if Newton's method does not find it.
Tensor solve_stage(const LinearMap& rate, const Tensor& base, const Tensor& guess, const Tensor& step,
                   const LinearMap& preconditioner, const AdaptiveOptions& options) {
  const Tensor failed = literal(std::numeric_limits<double>::quiet_NaN(), base.dtype());
  const Tensor unit_step = literal(1, base.dtype());
  const LinearMap image = [&](const Tensor& x) { return base + like(step, x) * rate(x); };
  const LinearMap fixed_image = frozen(image, base);
  const auto improve = [&](const NewtonIterate& now) {
    const Tensor scale = stop_gradient(converged_share * allowed_error(abs(now.x), options)) +
                         16 * epsilon_of(base.dtype()) * abs(now.x);
    const auto [correction, remainder] =
        solve_inexactly(shifted_jacobian(fixed_image, now.x, unit_step), preconditioner, fixed_image(now.x) - now.x,
                        {newton_forcing, most_krylov_iterations, square(min(scale) / scale)});
    const Tensor size = sqrt(mean(square(correction / scale)));
    return NewtonIterate{now.x + correction, where((remainder < 0.1) & (size < 2 * now.size), size, failed),
                         now.count + 1};
  };
  const auto goes_on = [](const NewtonIterate& now) { return (now.size > 1) & (now.count < most_newton_iterations); };
  const NewtonIterate first{stop_gradient(guess), literal(HUGE_VAL, base.dtype()), literal(0, DType::int64)};
  const NewtonIterate last = wholestep::while_loop(goes_on, improve, first);
  const auto tangent = [&](const LinearMap& map, const Tensor& x, const Tensor& push, const Tensor& /*shift*/) {
    return solve_closely(shifted_jacobian(map, x, unit_step), preconditioner, push, most_krylov_iterations);
  };
  return with_implicit_derivative(where(last.size <= 1, last.x, failed), image, base, tangent);
}

struct Stages {
  Tensor latest;
  /// Those that are not known yet are zero.
  Leaves rates;
};

class Attempts {
 public:
  Attempts(const Rate& rate, const ImplicitStep<Leaves>& first, const AdaptiveOptions& options,
           const JacobianOptions& jacobian)
      : rate_(with_fitted_rates(rate, esdirk)),
        packing_(first.state),
        control_(rate_, first.state, first.time, options),
        jacobian_(jacobian) {}

  /// The step after `last` if its error is small enough, and otherwise `last` with a shorter one to try.
  [[nodiscard]] ImplicitStep<Leaves> next(const ImplicitStep<Leaves>& last, const Tensor& end) const {
    const Tensor arrives = end - last.time <= 1.05 * last.next_step;
    const Tensor length = where(arrives, end - last.time, last.next_step);
    const Stages stages = stages_of(packing_.pack(last.state), last.time, length);

    const Label label("ESDIRK control");
    Row error_weights = tableau.back();
    error_weights.back() = diagonal;
    for (std::size_t s = 0; s < embedded.size(); ++s) error_weights.at(s) -= embedded.at(s);
    const auto rates = ir::mapped(stages.rates, [&](const Tensor& rate) { return packing_.unpack(rate); });
    const Leaves state = packing_.unpack(stages.latest);
    const Tensor error = control_.error_of(change(length, error_weights, rates), last.state, state);
    const Tensor proposal = stop_gradient(length * growth_after(error, 4));
    // A step that was cut short for the end says nothing against a longer one.
    const ImplicitStep<Leaves> taken{state, where(arrives, end, last.time + length),
                                     where(arrives, maximum(proposal, last.next_step), proposal), last.accepted + 1,
                                     last.rejected};
    const ImplicitStep<Leaves> retry{last.state, last.time, proposal, last.accepted, last.rejected + 1};
    return tree_map([&](const Tensor& a, const Tensor& b) { return where(error <= 1, a, b); }, taken, retry);
  }

 private:
  [[nodiscard]] LinearMap rate_at(const Tensor& time) const {
    return packing_.packed([this, time](const Leaves& state) { return rate_(state, time); });
  }

  // One loop serves all the stages, so that Newton's method is compiled once.
  [[nodiscard]] Stages stages_of(const Tensor& start, const Tensor& time, const Tensor& length) const {
    const Tensor step = diagonal * length;
    const LinearMap preconditioner = preconditioner_for(jacobian_, rate_, packing_, start, time, step);
    Stages first{start, Leaves(implicit_stages + 1, zeros_like(start))};
    first.rates[0] = rate_at(time)(start);
    return wholestep::scan(implicit_stages, first, [&](Stages stages, const Tensor& stage) {
      const Label label("ESDIRK stages");
      const auto entry = [&](std::size_t column) {
        Tensor value = literal(0, DType::float64);
        for (int s = 0; s < implicit_stages; ++s) value = where(stage == s, tableau.at(s).at(column), value);
        return value;
      };
      Tensor base = start;
      for (int s = 0; s < implicit_stages; ++s) base = base + like(length * entry(s), start) * stages.rates[s];
      stages.latest = solve_stage(rate_at(time + entry(implicit_stages) * length), base, stages.latest, step,
                                  preconditioner, control_.state);
      // To evaluate the rate again would magnify what Newton's method left, by the stiffness.
      const Tensor rate = (stages.latest - base) * like(1 / step, start);
      for (int s = 0; s < implicit_stages; ++s) stages.rates[s + 1] = where(stage == s, rate, stages.rates[s + 1]);
      return stages;
    });
  }

  Rate rate_;
  Packing packing_;
  Control control_;
  const JacobianOptions& jacobian_;
};

}  // namespace

ImplicitStep<Leaves> begin_implicit(const Rate& rate, const Leaves& state, const Operand& time,
                                    const AdaptiveOptions& options) {
  const CallSite site(time.where);
  const Rate fitted = with_fitted_rates(rate, esdirk);
  const Tensor start = as_time(time, esdirk);
  const Tensor none = literal(0, DType::int64);
  return {state, start, first_length(fitted, state, fitted(state, start), start, options), none, none};
}

ImplicitStep<Leaves> advance_implicit(const Rate& rate, const ImplicitStep<Leaves>& step, const Operand& until,
                                      const AdaptiveOptions& options, const JacobianOptions& jacobian) {
  const CallSite site(until.where);
  const Tensor end = as_time(until, esdirk);
  const auto steps = [&](const Leaves& leaves) {
    const ImplicitStep<Leaves> first = unflatten(step, leaves);
    const auto count = [&](const ImplicitStep<Leaves>& now) {
      return (now.accepted + now.rejected) - (first.accepted + first.rejected);
    };
    const auto goes_on = [&](const ImplicitStep<Leaves>& now) {
      return (now.time < end) & (now.time + now.next_step > now.time) & (count(now) < options.max_attempts);
    };
    const Attempts attempts(rate, first, options, jacobian);
    const auto last = wholestep::while_loop(goes_on, [&](const auto& now) { return attempts.next(now, end); }, first);
    const Tensor passed = verdict(last.time == end, ir::Attempt::integration, last.time, count(last));
    return flatten(tree_map([&](const Tensor& x) { return where(passed, x, 0); }, last));
  };
  return unflatten(step, with_probes(steps, flatten(step), until.where));
}

}  // namespace wholestep::detail
