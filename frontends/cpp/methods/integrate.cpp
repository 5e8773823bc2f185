// The pair is that of Dormand and Prince (1980), with the error estimate and the midpoint of Shampine (1986). The first
// step is chosen as in section II.4 of Hairer, Norsett and Wanner.

#include <wholestep/derivatives.h>
#include <wholestep/integrate.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "frontends/cpp/promotion.h"
#include "frontends/cpp/trace.h"
#include "frontends/cpp/verdict.h"
#include "passes/analysis/dependence.h"

namespace wholestep::detail {
namespace {

/// Throws a ModelError, which names the integrator, unless each rate can be added to its part of the state.
void expect_rates_of(const Leaves& state, const Leaves& rates, std::string_view integrator) {
  const auto refuse = [&](std::string_view message) { reject({}, integrator, message); };
  if (rates.size() != state.size()) {
    refuse(fmt::format("the state has {} tensors but its rate has {}", state.size(), rates.size()));
  }
  for (std::size_t i = 0; i < state.size(); ++i) {
    const DType dtype = state[i].dtype();
    if (!ir::is_float(ir::real_dtype(dtype))) {
      refuse(fmt::format("tensor {} of the state is {}, which cannot change smoothly", i + 1, to_string(dtype)));
    }
    const Tensor sum = state[i] + rates[i];
    if (sum.shape() != state[i].shape() || ir::is_complex(sum.dtype()) != ir::is_complex(dtype)) {
      refuse(fmt::format("tensor {} of the state is {} but its rate is {}", i + 1, to_string(state[i].state()->type),
                         to_string(rates[i].state()->type)));
    }
  }
}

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

constexpr double safety = 0.9;
constexpr double most_growth = 10;
constexpr double least_growth = 0.2;
/// The error of a derivative is left to follow the state's, as long as it is no more than this many times as large.
constexpr double derivative_slack = 1e3;
/// While it is far within what is allowed it has no say at all, and the steps are those of the state alone.
constexpr double least_claim = 0.3;
/// At a kink of the rate its derivative jumps, and no step is short enough to follow that closely.
constexpr double tolerance_at_kinks = 1e-3;

struct Control {
  AdaptiveOptions state;
  AdaptiveOptions derivatives;
};

Step as_step(const Leaves& leaves) {
  const Leaves state((leaves.size() - flatten(AdaptiveClock()).size()) / 5);
  return unflatten(Step{{}, state, state, state, state, state}, leaves);
}

Tensor as_time(const Operand& time) {
  if (time.tensor.ndim() == 0) return as(time, DType::float64);
  reject(time.where, "DormandPrince", "a time must be a scalar, not of shape " + to_string(time.tensor.shape()));
}

/// A real scalar in the precision of `x`.
Tensor like(const Tensor& scalar, const Tensor& x) { return astype(scalar, ir::real_dtype(x.dtype())); }

/// With the shapes and types of the state.
Leaves rate_at(const Rate& rate, const Leaves& state, const Tensor& time) {
  const Leaves rates = rate(state, time);
  expect_rates_of(state, rates, "DormandPrince");
  return tree_map([](const Tensor& x, const Tensor& r) { return broadcast_to(astype(r, x.dtype()), x.shape()); }, state,
                  rates);
}

/// length * sum of weights[s] rates[s]
Leaves change(const Tensor& length, const Weights& weights, const std::vector<Leaves>& rates) {
  Leaves sums = ir::mapped(rates[0], [&](const Tensor& rate) { return weights[0] * rate; });
  for (std::size_t s = 1; s < rates.size(); ++s) {
    if (weights[s] == 0) continue;
    sums = tree_map([&](const Tensor& sum, const Tensor& rate) { return sum + weights[s] * rate; }, sums, rates[s]);
  }
  return ir::mapped(sums, [&](const Tensor& sum) { return like(length, sum) * sum; });
}

Leaves plus(const Leaves& a, const Leaves& b) {
  return tree_map([](const Tensor& x, const Tensor& y) { return x + y; }, a, b);
}

/// The 2-norm of the values, each in units of the error that is allowed at the larger of two states.
Tensor scaled_norm(const Leaves& values, const Leaves& a, const Leaves& b, const AdaptiveOptions& options) {
  Tensor squares = literal(0, DType::float64);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Tensor allowed =
        like(options.absolute_tolerance, a[i]) + like(options.relative_tolerance, a[i]) * maximum(abs(a[i]), abs(b[i]));
    squares = squares + sum(square(astype(abs(values[i]) / allowed, DType::float64)));
  }
  return stop_gradient(sqrt(squares));
}

Tensor first_length(const Rate& rate, const Leaves& state, const Leaves& slope, const Tensor& time,
                    const AdaptiveOptions& options) {
  const auto norm = [&](const Leaves& values) { return scaled_norm(values, state, state, options); };
  const Tensor size = norm(state);
  const Tensor speed = norm(slope);
  const Tensor trial = where((size < 1e-5) | (speed < 1e-5), 1e-6, 0.01 * size / speed);
  const Leaves later = rate_at(rate, plus(state, change(trial, {1}, {slope})), time + trial);
  const Tensor bend = norm(change(1 / trial, {1, -1}, {later, slope}));
  // The trial looks ahead, where a system that is to run backwards need not be defined.
  return where(isfinite(bend), minimum(100 * trial, pow(0.01 / maximum(speed, bend), 0.2)), trial);
}

Tensor probe(const Tensor& x) { return apply(ir::Op::probe, {x}, {}, {}); }

/// The rms of the error of a step between two states, in units of what is allowed. Under differentiation that of the
/// derivatives counts too, since a state at rest has no error to show that the step is too long for them.
Tensor error_of(const Leaves& estimate, const Leaves& start, const Leaves& end, const Control& control) {
  std::int64_t count = 0;
  for (const Tensor& part : end) count += part.size();
  const double root = std::sqrt(std::max<double>(count, 1));
  const Tensor own = scaled_norm(estimate, start, end, control.state) / root;
  const Tensor of_derivatives =
      scaled_norm(ir::mapped(estimate, probe), ir::mapped(start, probe), ir::mapped(end, probe), control.derivatives) /
      root;
  const Tensor claim = of_derivatives / (1 + derivative_slack * own);
  return where(probe(isfinite(own)), where(isfinite(claim) & (claim > least_claim), maximum(own, claim), own), own);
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
    rates.push_back(rate_at(rate, state, clock.time + stage.time * length));
  }

  const Label label("Dormand-Prince control");
  const Tensor error = error_of(change(2.0 / 3 * length, error_weights, rates), last.end, state, control);
  const Tensor growth = clip(safety * pow(error, -0.2), where(error < 1, 1, least_growth), most_growth);

  const Step taken{.clock = {clock.time + length, length, length, clock.accepted + 1, clock.rejected},
                   .start = last.end,
                   .middle = plus(last.end, change(0.5 * length, middle_weights, rates)),
                   .end = state,
                   .start_rate = rates.front(),
                   .end_rate = rates.back()};
  Step retry = last;
  retry.clock.rejected = clock.rejected + 1;
  Step next = tree_map([&](const Tensor& a, const Tensor& b) { return where(error <= 1, a, b); }, taken, retry);
  next.clock.next_step = clock.next_step * where(isfinite(error), growth, least_growth);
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
  step.end_rate = custom_jvp(carried, recomputed)(Both{step.end_rate, rate_at(rate, step.end, step.clock.time)});
  return step;
}

/// Whether the rate switches between formulas as the state changes.
bool has_kinks(const Rate& rate, const Step& step) {
  const auto of_state = [&](const Leaves& state) { return rate(state, step.clock.time); };
  const Closure closure = record(types_of(step.end), of_state, {});
  const ir::Mask state = ir::joined(ir::Mask(step.end.size(), true), ir::Mask(closure.captured.size()));
  const passes::Dependence moves(closure.graph, state, passes::Through::everything);
  return std::ranges::any_of(closure.graph.nodes, [&](const ir::Node& node) {
    using enum ir::Op;
    const bool switches = node.op == minimum || node.op == maximum || node.op == abs || node.op == floor ||
                          node.op == modulo || node.op == less || node.op == less_equal || node.is_control_flow() ||
                          (node.op == reduce && node.get<ir::Reduce>().combine != add);
    return switches && ir::any(moves.of(node.operands));
  });
}

Control control_for(const Rate& rate, const Step& step, const AdaptiveOptions& options) {
  if (!has_kinks(rate, step)) return {options, options};
  return {options,
          {maximum(options.relative_tolerance, tolerance_at_kinks),
           maximum(options.absolute_tolerance, tolerance_at_kinks)}};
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
  const Control control = control_for(rate, first, options);
  const auto next = [&](const Step& now) { return attempt(rate, now, direction, control); };
  const Step last = wholestep::while_loop(goes_on, next, with_consistent_rate(rate, first));
  const Tensor arrived = direction * last.clock.time >= direction * end;
  const Tensor passed = verdict(arrived, ir::Attempt::integration, last.clock.time, attempts(last));
  return tree_map([&](const Tensor& x) { return where(passed, x, 0); }, last);
}

}  // namespace

Leaves add_rate(const Leaves& state, double fraction, const Operand& dt, const Leaves& rate) {
  const CallSite site(dt.where);
  expect_rates_of(state, rate, "rk4");
  Leaves next;
  for (std::size_t i = 0; i < state.size(); ++i) {
    const DType dtype = state[i].dtype();
    next.push_back(astype(state[i] + astype(fraction * dt, ir::real_dtype(dtype)) * rate[i], dtype));
  }
  return next;
}

Leaves begin_adaptive(const Rate& rate, const Leaves& state, const Operand& time, const AdaptiveOptions& options) {
  const CallSite site(time.where);
  const Tensor start = as_time(time);
  const Leaves slope = rate_at(rate, state, start);
  const Tensor none = literal(0, DType::int64);
  const AdaptiveClock clock{start, literal(0, DType::float64), first_length(rate, state, slope, start, options), none,
                            none};
  return flatten(Step{clock, state, state, state, slope, slope});
}

Leaves advance_adaptive(const Rate& rate, const Leaves& step, const Operand& until, const AdaptiveOptions& options) {
  const CallSite site(until.where);
  const Tensor end = as_time(until);
  const auto body = [&](const Leaves& in) { return flatten(step_until(rate, as_step(in), end, options)); };
  return apply_regions(ir::Op::probed, {}, step, {record(types_of(step), body, until.where)}, until.where);
}

// The quartic is expanded about the end of the step, where it then gives the solution itself. s runs from -1 to 0.
Leaves interpolate_adaptive(const Leaves& step, const Operand& time) {
  const CallSite site(time.where);
  const Label label("dense output");
  const Step known = as_step(step);
  const Tensor& length = known.clock.step;
  const Tensor wanted = as_time(time);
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
