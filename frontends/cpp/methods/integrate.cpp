// The pair is that of Dormand and Prince (1980), with the error estimate and the midpoint of Shampine (1986).

#include <wholestep/derivatives.h>
#include <wholestep/integrate.h>

#include <array>

#include "frontends/cpp/methods/step_control.h"
#include "frontends/cpp/verdict.h"

namespace wholestep::detail {
namespace {

constexpr std::string_view dormand_prince = "DormandPrince";

using Step = AdaptiveStep<Leaves>;
using Weights = std::array<double, 7>;

struct Stage {
  double time;
  Weights weights;
};

/// The last is the solution, so its rate is also the first of the next step.
constexpr std::array<Stage, 6> stages{{
    {1.0 / 5, {1.0 / 5}},
    {3.0 / 10, {3.0 / 40, 9.0 / 40}},
    {4.0 / 5, {44.0 / 45, -56.0 / 15, 32.0 / 9}},
    {8.0 / 9, {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729}},
    {1, {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656}},
    {1, {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84}},
}};

/// For two thirds of the step's length.
constexpr Weights error_weights{71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40};
/// For half of it.
constexpr Weights middle_weights{6025192743.0 / 30085553152,     0,
                                 51252292925.0 / 65400821598,    -2691868925.0 / 45128329728,
                                 187940372067.0 / 1594534317056, -1776094331.0 / 19743644256,
                                 11237099.0 / 235043384};

Step as_step(const Leaves& leaves) {
  const Leaves state((leaves.size() - flatten(AdaptiveClock()).size()) / 5);
  return unflatten(Step{{}, state, state, state, state, state}, leaves);
}

/// The step after `last` if its error is small enough, and otherwise `last` with a shorter one to try.
Step attempt(const Rate& rate, const Step& last, const Tensor& direction, const Control& control) {
  const AdaptiveClock& clock = last.clock;
  const Tensor length = direction * clock.next_step;
  std::vector<Leaves> rates{last.end_rate};
  Leaves state;
  for (const Stage& stage : stages) {
    {
      const Label label("Dormand-Prince stages");
      state = plus(last.end, change(length, stage.weights, rates));
    }
    rates.push_back(rate(state, clock.time + stage.time * length));
  }

  const Label label("Dormand-Prince control");
  const Tensor error = control.error_of(change(2.0 / 3 * length, error_weights, rates), last.end, state);

  const Step taken{.clock = {clock.time + length, length, length, clock.accepted + 1, clock.rejected},
                   .start = last.end,
                   .middle = plus(last.end, change(0.5 * length, middle_weights, rates)),
                   .end = state,
                   .start_rate = rates.front(),
                   .end_rate = rates.back()};
  Step retry = last;
  retry.clock.rejected = clock.rejected + 1;
  Step next = tree_map([&](const Tensor& a, const Tensor& b) { return where(error <= 1, a, b); }, taken, retry);
  next.clock.next_step = clock.next_step * growth_after(error, 5);
  return next;
}

/// To within the rounding of the times.
Tensor covers(const AdaptiveClock& clock, const Tensor& time) {
  const Tensor rounding = 4 * epsilon_of(DType::float64) * maximum(abs(clock.time), abs(clock.step));
  return ((time - clock.time) * clock.step <= 0) & (abs(time - clock.time) <= abs(clock.step) + rounding);
}

/// The same step. Its last rate has the derivative that follows from its end, whatever a probe makes of the two.
Step with_consistent_rate(const Rate& rate, Step step) {
  using Both = std::pair<Leaves, Leaves>;
  const auto carried = [](const Both& both) { return both.first; };
  const auto recomputed = [](const Both& /*both*/, const Leaves& /*result*/, const Both& change) {
    return change.second;
  };
  step.end_rate = custom_jvp(carried, recomputed)(Both{step.end_rate, rate(step.end, step.clock.time)});
  return step;
}

Step step_until(const Rate& rate, const Step& first, const Tensor& until, const AdaptiveOptions& options) {
  const Tensor end = where(covers(first.clock, until), first.clock.time, until);
  const Tensor direction = where(end < first.clock.time, -1.0, 1.0);
  const auto attempts = [&](const Step& now) {
    return (now.clock.accepted + now.clock.rejected) - (first.clock.accepted + first.clock.rejected);
  };
  const auto goes_on = [&](const Step& now) {
    const Tensor time = direction * now.clock.time;
    return (time < direction * end) & (time + now.clock.next_step > time) & (attempts(now) < options.max_attempts);
  };
  const Control control(rate, first.end, first.clock.time, options);
  const auto next = [&](const Step& now) { return attempt(rate, now, direction, control); };
  const Step last = wholestep::while_loop(goes_on, next, with_consistent_rate(rate, first));
  const Tensor arrived = direction * last.clock.time >= direction * end;
  const Tensor passed = verdict(arrived, ir::Attempt::integration, last.clock.time, attempts(last));
  return tree_map([&](const Tensor& x) { return where(passed, x, 0); }, last);
}

}  // namespace

Leaves add_rate(const Leaves& state, double fraction, const Operand& dt, const Leaves& rate,
                std::string_view integrator) {
  const CallSite site(dt.where);
  expect_rates_of(state, rate, integrator);
  Leaves next;
  for (std::size_t i = 0; i < state.size(); ++i) {
    const DType dtype = state[i].dtype();
    next.push_back(astype(state[i] + astype(fraction * dt, ir::real_dtype(dtype)) * rate[i], dtype));
  }
  return next;
}

Leaves begin_adaptive(const Rate& rate, const Leaves& state, const Operand& time, const AdaptiveOptions& options) {
  const CallSite site(time.where);
  const Rate fitted = with_fitted_rates(rate, dormand_prince);
  const Tensor start = as_time(time, dormand_prince);
  const Leaves slope = fitted(state, start);
  const Tensor none = literal(0, DType::int64);
  const AdaptiveClock clock{start, literal(0, DType::float64), first_length(fitted, state, slope, start, options), none,
                            none};
  return flatten(Step{clock, state, state, state, slope, slope});
}

Leaves advance_adaptive(const Rate& rate, const Leaves& step, const Operand& until, const AdaptiveOptions& options) {
  const CallSite site(until.where);
  const Tensor end = as_time(until, dormand_prince);
  const auto body = [&](const Leaves& in) {
    return flatten(step_until(with_fitted_rates(rate, dormand_prince), as_step(in), end, options));
  };
  return with_probes(body, step, until.where);
}

// The quartic is expanded about the end of the step, where it then gives the solution itself. s runs from -1 to 0.
Leaves interpolate_adaptive(const Leaves& step, const Operand& time) {
  const CallSite site(time.where);
  const Label label("dense output");
  const Step known = as_step(step);
  const Tensor& length = known.clock.step;
  const Tensor wanted = as_time(time, dormand_prince);
  const Tensor inside = verdict(covers(known.clock, wanted), ir::Attempt::interpolation, known.clock.time, wanted);
  const Tensor offset = where(inside, wanted - known.clock.time, 0);
  const Tensor fraction = offset / where(length != 0, length, 1);
  const auto quartic = [&](const Tensor& start, const Tensor& middle, const Tensor& end, const Tensor& start_rate,
                           const Tensor& end_rate) {
    const Tensor h = like(length, end);
    const Tensor s = like(fraction, end);
    const Tensor a = (start - end) + h * end_rate;
    const Tensor b = h * (start_rate - end_rate);
    const Tensor c = 16 * (middle - end) + 8 * h * end_rate;
    const Tensor bend = (c - 5 * a - b) + s * ((2 * c - 14 * a - 3 * b) + s * (c - 8 * a - 2 * b));
    return end + (like(offset, end) * end_rate + s * s * bend);
  };
  return tree_map(quartic, known.start, known.middle, known.end, known.start_rate, known.end_rate);
}

}  // namespace wholestep::detail
