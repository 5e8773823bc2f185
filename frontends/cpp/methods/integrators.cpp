#include <fmt/core.h>
#include <wholestep/ops.h>

#include <limits>

#include "frontends/cpp/methods/system.h"
#include "ir/lists.h"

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
  return DormandPrince(detail::rate_from(detail::whole_rates(system, equations), system, equations, now), options);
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

/// For the methods that know no time, which is then one more tensor of the state with a rate of 1.
template <class Method>
NamedTensors step_with_clock(const Method& method, const Equations::Function& rates, const System& system,
                             const Equations& equations, const NamedTensors& now) {
  const detail::Rate rate = detail::rate_from(rates, system, equations, now);
  const std::vector<std::string> fields = detail::evolving_fields(system);
  const auto with_clock = [&](const Tensors& state) {
    return ir::joined(rate(ir::first(state, fields.size()), state.back()), Tensors{1.0});
  };
  const Tensors next = method(with_clock, ir::joined(now.in_order(fields), Tensors{detail::time_of(now)}));
  return {fields, ir::first(next, fields.size())};
}

NamedTensors step_by_ssprk3(const System& system, const Equations& equations, const NamedTensors& now,
                            const Tensor& dt) {
  const auto method = [&](const auto& rates, const Tensors& state) { return ssprk3(rates, state, dt); };
  return step_with_clock(method, equations.rates, system, equations, now);
}

NamedTensors step_by_etdrk4(const System& system, const Equations& equations, const NamedTensors& now,
                            const Tensor& dt) {
  const Equations::Split& split = equations.split;
  const ModeCoupling coupling = split.coupling ? split.coupling(now) : ModeCoupling();
  const auto method = [&](const auto& rest, const Tensors& state) { return etdrk4(coupling, rest, state, dt); };
  return step_with_clock(method, split.coupling ? split.rest : equations.rates, system, equations, now);
}

NamedTensors step_by_imex(const System& system, const Equations& equations, const NamedTensors& now, const Tensor& dt) {
  const Equations::Split& split = equations.split;
  const std::vector<std::string> fields = detail::evolving_fields(system);
  const detail::Rate rest = detail::rate_from(split.rest ? split.rest : equations.rates, system, equations, now);
  const Tensors state = now.in_order(fields);
  const Tensor time = detail::time_of(now);
  if (!split.linear)
    return {fields, imex(split.coupling ? split.coupling(now) : ModeCoupling(), rest, state, dt, time)};
  return {fields, imex(detail::rate_from(split.linear, system, equations, now), rest, state, dt, time,
                       {.precondition = detail::preconditioning_from(split.precondition, system, equations, now)})};
}

std::vector<Quantity> carried_by_esdirk(const System& /*system*/) {
  return {{"next_step_length", ""}, {"accepted_steps", "accepted steps"}, {"rejected_steps", "rejected steps"}};
}

auto esdirk_for(const AdaptiveOptions& options, const System& system, const Equations& equations,
                const NamedTensors& now) {
  return Esdirk(detail::rate_from(detail::whole_rates(system, equations), system, equations, now), options,
                detail::jacobian_options(system, equations, now));
}

NamedTensors parts_of(const ImplicitStep<Tensors>& step, const System& system) {
  return NamedTensors(detail::evolving_fields(system), step.state)
      .with({names_of(carried_by_esdirk(system)), {step.next_step, step.accepted, step.rejected}});
}

NamedTensors begin_implicitly(const AdaptiveOptions& options, const System& system, const Equations& equations,
                              const NamedTensors& now) {
  const Tensors fields = now.in_order(detail::evolving_fields(system));
  return parts_of(esdirk_for(options, system, equations, now).begin(fields, now[detail::time_name]), system);
}

NamedTensors step_implicitly(const AdaptiveOptions& options, const System& system, const Equations& equations,
                             const NamedTensors& now, const Tensor& dt) {
  const Tensors carried = now.in_order(names_of(carried_by_esdirk(system)));
  const ImplicitStep<Tensors> last{now.in_order(detail::evolving_fields(system)), now[detail::time_name], carried[0],
                                   carried[1], carried[2]};
  return parts_of(esdirk_for(options, system, equations, now).advance(last, last.time + dt), system);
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

Integrator ssprk3_steps() { return {.name = "ssprk3", .reach = ssprk3_reach, .step = step_by_ssprk3}; }

Integrator etdrk4_steps() { return {.name = "etdrk4", .reach = rk4_reach, .splits = true, .step = step_by_etdrk4}; }

Integrator imex_steps() { return {.name = "imex", .reach = imex_reach, .splits = true, .step = step_by_imex}; }

Integrator implicit_steps(const AdaptiveOptions& options) {
  return {.name = "implicit",
          .reach = unlimited_reach,
          .is_adaptive = true,
          .carried = carried_by_esdirk,
          .begin = std::bind_front(begin_implicitly, options),
          .step = std::bind_front(step_implicitly, options)};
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
