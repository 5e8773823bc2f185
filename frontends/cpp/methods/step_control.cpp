#include "frontends/cpp/methods/step_control.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "frontends/cpp/promotion.h"
#include "passes/analysis/dependence.h"

namespace wholestep::detail {
namespace {

constexpr double safety = 0.9;
constexpr double most_growth = 10;
constexpr double least_growth = 0.2;
/// The error of a derivative is left to follow the state's, as long as it is no more than this many times as large.
constexpr double derivative_slack = 1e3;
/// While it is far within what is allowed it has no say at all, and the steps are those of the state alone.
constexpr double least_claim = 0.3;
/// At a kink of the rate its derivative jumps, and no step is short enough to follow that closely.
constexpr double tolerance_at_kinks = 1e-3;

/// The 2-norm of the values, each in units of the error that is allowed at the larger of two states.
Tensor scaled_norm(const Leaves& values, const Leaves& a, const Leaves& b, const AdaptiveOptions& options) {
  Tensor squares = literal(0, DType::float64);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Tensor allowed = allowed_error(maximum(abs(a[i]), abs(b[i])), options);
    squares = squares + sum(square(astype(abs(values[i]) / allowed, DType::float64)));
  }
  return stop_gradient(sqrt(squares));
}

Tensor probe(const Tensor& x) { return apply(ir::Op::probe, {x}, {}, {}); }

/// Whether the rate switches between formulas as the state changes.
bool has_kinks(const Rate& rate, const Leaves& at, const Tensor& time) {
  const auto of_state = [&](const Leaves& state) { return rate(state, time); };
  const Closure closure = record(types_of(at), of_state, {});
  const ir::Mask state = ir::joined(ir::Mask(at.size(), true), ir::Mask(closure.captured.size()));
  const passes::Dependence moves(closure.graph, state, passes::Through::everything);
  return std::ranges::any_of(closure.graph.nodes, [&](const ir::Node& node) {
    using enum ir::Op;
    const bool switches = node.op == minimum || node.op == maximum || node.op == abs || node.op == floor ||
                          node.op == modulo || node.op == less || node.op == less_equal || node.is_control_flow() ||
                          (node.op == reduce && node.get<ir::Reduce>().combine != add);
    return switches && ir::any(moves.of(node.operands));
  });
}

}  // namespace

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

Leaves fitted_rates(const Leaves& state, const Leaves& rates, std::string_view integrator) {
  expect_rates_of(state, rates, integrator);
  return tree_map([](const Tensor& x, const Tensor& r) { return broadcast_to(astype(r, x.dtype()), x.shape()); }, state,
                  rates);
}

Rate with_fitted_rates(Rate rate, std::string_view integrator) {
  return [rate = std::move(rate), integrator](const Leaves& state, const Tensor& time) {
    return fitted_rates(state, rate(state, time), integrator);
  };
}

Tensor as_time(const Operand& time, std::string_view integrator) {
  if (time.tensor.ndim() == 0) return as(time, DType::float64);
  reject(time.where, integrator, "a time must be a scalar, not of shape " + to_string(time.tensor.shape()));
}

Tensor like(const Tensor& scalar, const Tensor& x) { return astype(scalar, ir::real_dtype(x.dtype())); }

Leaves change(const Tensor& length, std::span<const double> weights, const std::vector<Leaves>& rates) {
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

Tensor allowed_error(const Tensor& size, const AdaptiveOptions& options) {
  return like(options.absolute_tolerance, size) + like(options.relative_tolerance, size) * size;
}

// As in section II.4 of Hairer, Norsett and Wanner.
Tensor first_length(const Rate& rate, const Leaves& state, const Leaves& slope, const Tensor& time,
                    const AdaptiveOptions& options) {
  const auto norm = [&](const Leaves& values) { return scaled_norm(values, state, state, options); };
  const Tensor size = norm(state);
  const Tensor speed = norm(slope);
  const Tensor trial = where((size < 1e-5) | (speed < 1e-5), 1e-6, 0.01 * size / speed);
  const Leaves later = rate(plus(state, change(trial, std::array{1.0}, {slope})), time + trial);
  const Tensor bend = norm(change(1 / trial, std::array{1.0, -1.0}, {later, slope}));
  // The trial looks ahead, where a system that is to run backwards need not be defined.
  return where(isfinite(bend), minimum(100 * trial, pow(0.01 / maximum(speed, bend), 0.2)), trial);
}

Control::Control(const Rate& rate, const Leaves& at, const Tensor& time, const AdaptiveOptions& options)
    : state(options), derivatives(options) {
  if (!has_kinks(rate, at, time)) return;
  derivatives = {maximum(options.relative_tolerance, tolerance_at_kinks),
                 maximum(options.absolute_tolerance, tolerance_at_kinks)};
}

Tensor Control::error_of(const Leaves& estimate, const Leaves& start, const Leaves& end) const {
  std::int64_t count = 0;
  for (const Tensor& part : end) count += part.size();
  const double root = std::sqrt(std::max<double>(count, 1));
  const Tensor own = scaled_norm(estimate, start, end, state) / root;
  const Tensor of_derivatives =
      scaled_norm(ir::mapped(estimate, probe), ir::mapped(start, probe), ir::mapped(end, probe), derivatives) / root;
  const Tensor claim = of_derivatives / (1 + derivative_slack * own);
  return where(probe(isfinite(own)), where(isfinite(claim) & (claim > least_claim), maximum(own, claim), own), own);
}

Leaves with_probes(const Body& steps, const Leaves& start, Location where) {
  return apply_regions(ir::Op::probed, {}, start, {record(types_of(start), steps, where)}, where);
}

Tensor growth_after(const Tensor& error, double power) {
  const Tensor growth = clip(safety * pow(error, -1 / power), where(error < 1, 1, least_growth), most_growth);
  return where(isfinite(error), growth, least_growth);
}

}  // namespace wholestep::detail
