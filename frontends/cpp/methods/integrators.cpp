#include <fmt/core.h>
#include <wholestep/ops.h>

#include <limits>

#include "frontends/cpp/methods/system.h"

namespace wholestep {
namespace {

constexpr double unlimited_reach = std::numeric_limits<double>::infinity();

void expect_of(const System& system, bool holds, std::string_view integrator, std::string_view need) {
  if (!holds) throw ModelError(fmt::format("{} cannot step the system '{}': it {}", integrator, system.title, need));
}

std::vector<Quantity> carried_by_rk4(const System& system) {
  if (system.constrained_field.empty()) return {};
  return {{system.constrained_field, ""}, {"iterations", "solver iterations"}, {"residual", "solver residual"}};
}

NamedTensors begin_rk4(const System& system, const Equations& /*equations*/, const NamedTensors& now) {
  if (system.constrained_field.empty()) return {};
  return {names_of(carried_by_rk4(system)), {zeros_like(now[system.fields.front().name]), 0.0, 0.0}};
}

/// The time is one more unknown, with a rate of 1.
NamedTensors step_by_rk4(const System& system, const Equations& equations, const NamedTensors& now, const Tensor& dt) {
  expect_of(system, equations.rates != nullptr, "RK4", "needs Equations::rates");
  const std::vector<std::string> fields = detail::evolving_fields(system);
  std::vector<std::string> unknowns = fields;
  if (system.depends_on_time) unknowns.push_back(detail::time_name);
  const auto rates = [&](const NamedTensors& at) {
    Tensors all = detail::exactly(equations.rates(at), fields, "rates");
    if (system.depends_on_time) all.emplace_back(1.0);
    return all;
  };
  const auto at = [&](const Tensors& stage) { return now.with({unknowns, stage}); };
  const std::string& constrained = system.constrained_field;
  if (constrained.empty()) {
    return {unknowns, rk4([&](const Tensors& stage) { return rates(at(stage)); }, now.in_order(unknowns), dt)};
  }
  const auto [next, solution, iterations, residual] = rk4_with_solve(
      [&](const Tensors& stage, const Tensor& guess) { return equations.constraint(at(stage), guess); },
      [&](const Tensors& stage, const Tensor& solved) { return rates(at(stage).with({{constrained, solved}})); },
      now.in_order(unknowns), now[constrained], dt);
  return NamedTensors(unknowns, next).with({names_of(carried_by_rk4(system)), {solution, iterations, residual}});
}

NamedTensors substep_by_rk4(std::int64_t least, std::int64_t most, const System& system, const Equations& equations,
                            const NamedTensors& now, const Tensor& dt) {
  expect_of(system, equations.time_scale != nullptr, "RK4 with substeps", "needs Equations::time_scale");
  const Tensor needed = floor(dt / (2 * equations.time_scale(detail::constrained(system, equations, now)))) + 1;
  const Tensor steps = astype(where(needed > least, minimum(needed, Tensor(most)), least), DType::int64);
  const Tensor length = dt / steps;
  std::vector<std::string> names = detail::evolving_fields(system);
  if (system.depends_on_time) names.push_back(detail::time_name);
  for (const Quantity& part : carried_by_rk4(system)) names.push_back(part.name);
  return {names, scan(steps, now.in_order(names), [&](const Tensors& state) {
            return step_by_rk4(system, equations, now.with({names, state}), length).in_order(names);
          })};
}

/// The leaves of an AdaptiveStep, in order.
std::vector<Quantity> carried_by_adaptive(const System& system) {
  std::vector<Quantity> parts{{"step_end", ""},
                              {"step_length", ""},
                              {"next_step_length", ""},
                              {"accepted_steps", "accepted steps"},
                              {"rejected_steps", "rejected steps"}};
  const std::vector<std::string> fields = detail::evolving_fields(system);
  for (const std::string place : {"step_start_", "step_middle_", "step_end_"}) {
    for (const std::string& field : fields) parts.push_back({place + field, ""});
  }
  for (const std::string place : {"step_start_rate", "step_end_rate"}) {
    for (const std::string& field : fields)
      parts.push_back({fields.size() == 1 ? place : fmt::format("{}_{}", place, field), ""});
  }
  return parts;
}

auto dormand_prince_for(const AdaptiveOptions& options, const System& system, const Equations& equations,
                        const NamedTensors& now) {
  expect_of(system, equations.rates != nullptr, "Dormand-Prince", "needs Equations::rates");
  expect_of(system, !equations.after_step, "Dormand-Prince", "runs ahead of the fields, so nothing can follow a step");
  const auto rates = [&, fields = detail::evolving_fields(system)](const Tensors& stage, const Tensor& time) {
    const NamedTensors at = now.with({fields, stage}).with({{detail::time_name, time}});
    return detail::exactly(equations.rates(detail::constrained(system, equations, at)), fields, "rates");
  };
  return DormandPrince(rates, options);
}

NamedTensors begin_adaptively(const AdaptiveOptions& options, const System& system, const Equations& equations,
                              const NamedTensors& now) {
  const Tensors fields = now.in_order(detail::evolving_fields(system));
  const auto method = dormand_prince_for(options, system, equations, now);
  return {names_of(carried_by_adaptive(system)), detail::flatten(method.begin(fields, now[detail::time_name]))};
}

NamedTensors step_adaptively(const AdaptiveOptions& options, const System& system, const Equations& equations,
                             const NamedTensors& now, const Tensor& dt) {
  const std::vector<std::string> fields = detail::evolving_fields(system);
  const std::vector<std::string> carried = names_of(carried_by_adaptive(system));
  const Tensors form(fields.size());
  const auto last = detail::unflatten(AdaptiveStep<Tensors>{{}, form, form, form, form, form}, now.in_order(carried));
  const auto method = dormand_prince_for(options, system, equations, now);
  const Tensor time = now[detail::time_name] + dt;
  const AdaptiveStep<Tensors> covering = method.advance(last, time);
  return NamedTensors(fields, method.state_at(covering, time)).with({carried, detail::flatten(covering)});
}

NamedTensors step_exactly(const System& system, const Equations& equations, const NamedTensors& now, const Tensor& dt) {
  expect_of(system, equations.exact_step != nullptr, "exact_steps", "needs Equations::exact_step");
  const std::vector<std::string> fields = detail::evolving_fields(system);
  return detail::like(now, {fields, detail::exactly(equations.exact_step(now, dt), fields, "exact_step")});
}

}  // namespace

Integrator rk4_steps() {
  return {.name = "rk4", .reach = rk4_reach, .carried = carried_by_rk4, .begin = begin_rk4, .step = step_by_rk4};
}

Integrator rk4_substeps(std::int64_t least, std::int64_t most) {
  if (least < 1 || most < least) throw InputError(fmt::format("rk4_substeps cannot take from {} to {}", least, most));
  return {.name = fmt::format("rk4, {} to {} substeps", least, most),
          .reach = rk4_reach * static_cast<double>(most),
          .carried = carried_by_rk4,
          .begin = begin_rk4,
          .step = std::bind_front(substep_by_rk4, least, most)};
}

Integrator adaptive_steps(const AdaptiveOptions& options) {
  return {.name = "dormand-prince",
          .reach = unlimited_reach,
          .is_adaptive = true,
          .carried = carried_by_adaptive,
          .begin = std::bind_front(begin_adaptively, options),
          .step = std::bind_front(step_adaptively, options)};
}

Integrator exact_steps() { return {.name = "exact", .reach = unlimited_reach, .step = step_exactly}; }

}  // namespace wholestep
