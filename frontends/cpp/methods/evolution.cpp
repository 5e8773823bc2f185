#include <fmt/ranges.h>
#include <wholestep/random.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "frontends/cpp/methods/step_control.h"
#include "frontends/cpp/methods/system.h"
#include "ir/lists.h"
#include "ir/type.h"

namespace wholestep {
namespace {

/// As a history can hold it.
void expect_result(const Tensor& value, std::string_view kind, const std::string& name, const Shape& shape) {
  if (value.shape() == shape && !ir::is_complex(value.dtype())) return;
  throw ModelError(fmt::format("the {} '{}' is {}{}, but must be real and of the shape {}", kind, name,
                               to_string(value.dtype()), to_string(value.shape()), to_string(shape)));
}

}  // namespace

struct Evolution::Description {
  System system;
  Integrator integrator;
  DType precision;
  double start_time;
  std::vector<std::string> state = state_names(system, integrator);
};

Evolution::Evolution(System system, Integrator integrator, const RunConstants& constants) {
  system.validate();
  if (!integrator.step) throw ModelError(fmt::format("the integrator '{}' has no step", integrator.name));
  equations_ = std::make_shared<const Equations>(system.equations(constants));
  if (!equations_->rates && !equations_->exact_step) {
    throw ModelError(fmt::format("the system '{}' has no Equations::rates", system.title));
  }
  if (system.constrained_field.empty() != (equations_->constraint == nullptr)) {
    throw ModelError(fmt::format("the system '{}' needs both a constrained_field and a constraint", system.title));
  }
  description_ = std::make_shared<const Description>(
      Description{std::move(system), std::move(integrator), constants.precision, constants.start_time});
  std::vector<std::string> arguments = description_->state;
  arguments = ir::joined(arguments, names_of(description_->system.parameters));
  detail::expect_distinct(description_->system.title, arguments);
}

NamedTensors Evolution::named(const Tensors& state, const Tensors& parameters) const {
  const auto rounded = [&](const Tensor& value) { return astype(value, description_->precision); };
  const std::vector<std::string>& names = description_->state;
  return NamedTensors({names.begin(), names.begin() + std::min(state.size(), names.size())}, state)
      .with({names_of(description_->system.parameters), tree_map(rounded, parameters)});
}

Tensors Evolution::begun(const NamedTensors& now) const {
  const auto& [system, integrator, precision, start_time, names] = *description_;
  return (integrator.begin ? now.with(integrator.begin(system, *equations_, now)) : now).in_order(names);
}

Tensors Evolution::start(const Tensors& fields, const Tensors& parameters) const {
  const std::vector<std::string> names = names_of(description_->system.fields);
  if (fields.size() != names.size()) throw ModelError(fmt::format("{} fields are given for {}", fields.size(), names));
  const Tensors held = equations_->from_grid ? tree_map(equations_->from_grid, fields) : fields;
  return restart(held, parameters, description_->start_time);
}

Tensors Evolution::restart(const Tensors& state, const Tensors& parameters, const Tensor& time) const {
  const NamedTensors now = named(state, parameters);
  return begun(detail::carries_time(description_->system, description_->integrator)
                   ? now.with({{detail::time_name, time}})
                   : now);
}

Tensors Evolution::step(const Tensors& state, const Tensors& parameters, const Tensor& dt) const {
  const auto& [system, integrator, precision, start_time, names] = *description_;
  const NamedTensors now = named(state, parameters);
  NamedTensors next = now.with(integrator.step(system, *equations_, now, dt));
  if (detail::carries_time(system, integrator)) next = next.with({{detail::time_name, now[detail::time_name] + dt}});
  if (!equations_->after_step || integrator.is_adaptive) return next.in_order(names);
  const NamedTensors changed = equations_->after_step(next, dt);
  const std::vector<std::string> evolving = detail::evolving_fields(system);
  for (const std::string& name : std::views::keys(changed.entries())) {
    if (std::ranges::count(evolving, name) > 0) continue;
    throw ModelError(
        fmt::format("Equations::after_step gives '{}', but the fields that evolve are {}", name, evolving));
  }
  return next.with(detail::like(now, changed)).in_order(names);
}

Tensors Evolution::advance(const Tensors& state, const Tensors& parameters, const Tensor& dt,
                           const Tensor& steps) const {
  const auto next = [&](const Tensors& now) { return step(with_fixed_fields(now, state), parameters, dt); };
  return with_fixed_fields(scan(steps, state, next), state);
}

Tensors Evolution::with_fixed_fields(Tensors state, const Tensors& start) const {
  for (std::size_t i = 0; const Field& field : description_->system.fields) {
    if (!field.evolves) state.at(i) = start.at(i);
    ++i;
  }
  return state;
}

Tensors Evolution::fields(const Tensors& state, const Tensors& parameters) const {
  const System& system = description_->system;
  const NamedTensors at = detail::constrained(system, *equations_, named(state, parameters));
  std::vector<std::string> derived = names_of(system.derived_fields);
  std::erase(derived, system.constrained_field);
  const NamedTensors given = equations_->derived_fields ? equations_->derived_fields(at) : NamedTensors();
  const NamedTensors held = at.with({derived, detail::exactly(given, derived, "derived_fields")});
  Tensors all;
  for (const Quantity& field : system.all_fields()) {
    const Tensor& value = held[field.name];
    const bool is_on_grid = ir::is_complex(at[system.fields.front().name].dtype()) && !ir::is_complex(value.dtype()) &&
                            value.shape() == system.domain.shape();
    const Tensor on_grid = equations_->to_grid && !is_on_grid ? equations_->to_grid(value) : value;
    expect_result(on_grid, "field", field.name, system.domain.shape());
    all.push_back(astype(on_grid, description_->precision));
  }
  return all;
}

Tensors Evolution::diagnostics(const Tensors& state, const Tensors& parameters) const {
  const System& system = description_->system;
  const NamedTensors now = named(state, parameters);
  const NamedTensors given =
      equations_->diagnostics ? equations_->diagnostics(detail::constrained(system, *equations_, now)) : NamedTensors();
  Tensors values = detail::exactly(given, names_of(system.diagnostics), "diagnostics");
  for (std::size_t i = 0; i < values.size(); ++i)
    expect_result(values[i], "diagnostic", system.diagnostics[i].name, {});
  const std::vector<Quantity> all = all_diagnostics(system, description_->integrator);
  for (std::size_t i = values.size(); i < all.size(); ++i) values.push_back(astype(now[all[i].name], DType::float64));
  return values;
}

Tensors Evolution::profiles(const Tensors& state, const Tensors& parameters) const {
  const System& system = description_->system;
  if (system.profiles.empty()) return {};
  const NamedTensors at = detail::constrained(system, *equations_, named(state, parameters));
  const NamedTensors given = equations_->profiles ? equations_->profiles(at) : NamedTensors();
  Tensors values = detail::exactly(given, names_of(system.profiles), "profiles");
  for (std::size_t i = 0; i < values.size(); ++i) {
    expect_result(values[i], "profile", system.profiles[i].name, system.domain.shape_of(system.profiles[i]));
    values[i] = astype(values[i], description_->precision);
  }
  return values;
}

Tensors Evolution::left_out(const Tensors& state, const Tensors& parameters) const {
  const System& system = description_->system;
  if (system.floating_fields.empty()) return {};
  const NamedTensors at = detail::constrained(system, *equations_, named(state, parameters));
  return detail::exactly(equations_->left_out ? equations_->left_out(at) : NamedTensors(), system.floating_fields,
                         "left_out");
}

std::optional<Tensor> Evolution::stable_step(const Tensors& state, const Tensors& parameters) const {
  const bool is_split = description_->integrator.splits && equations_->split.rest;
  if (!equations_->time_scale || is_always_stable() || is_split) return std::nullopt;
  const NamedTensors at = detail::constrained(description_->system, *equations_, named(state, parameters));
  return description_->integrator.reach * equations_->time_scale(at);
}

Tensors Evolution::rates(const Tensors& state, const Tensors& parameters) const {
  const System& system = description_->system;
  const NamedTensors now = named(state, parameters);
  const Tensors fields = now.in_order(detail::evolving_fields(system));
  const detail::Rate rate = detail::rate_from(detail::whole_rates(system, *equations_), system, *equations_, now);
  const Tensors held = detail::fitted_rates(fields, rate(fields, detail::time_of(now)), "rates");
  return equations_->to_grid ? tree_map(equations_->to_grid, held) : held;
}

Tensor Evolution::fastest_rate(const Tensors& state, const Tensors& parameters) const {
  const auto& [system, integrator, precision, start_time, names] = *description_;
  const NamedTensors now = named(state, parameters);
  const Tensors fields = now.in_order(detail::evolving_fields(system));
  const bool is_split = integrator.splits && equations_->split.rest;
  const detail::Rate rate =
      detail::rate_from(is_split ? equations_->split.rest : equations_->rates, system, *equations_, now);
  Tensors direction;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Tensor noise = random::uniform(random::key(i), system.domain.shape(), precision) - 0.5;
    direction.push_back(equations_->from_grid ? equations_->from_grid(noise) : noise);
  }
  return detail::spectral_radius([&](const Tensors& at) { return rate(at, detail::time_of(now)); }, fields, direction);
}

Steady<Tensors> Evolution::steady(const Tensors& state, const Tensors& parameters, SteadyOptions options) const {
  const System& system = description_->system;
  const NamedTensors now = named(state, parameters);
  const std::vector<std::string> names = detail::evolving_fields(system);
  const detail::Rate rate = detail::rate_from(detail::whole_rates(system, *equations_), system, *equations_, now);
  const Tensor time = detail::time_of(now);
  const Preconditioning precondition = detail::jacobian_options(system, *equations_, now).precondition;
  if (precondition && !options.jacobian.precondition && !options.jacobian.reach) {
    options.jacobian.precondition = [&](const Tensors& at, const Tensor&, const Tensor& step) {
      return precondition(at, time, step);
    };
  }
  Steady<Tensors> found = steady_state([&](const Tensors& at) { return rate(at, time); }, now.in_order(names), options);
  found.state = begun(now.with({names, found.state}));
  return found;
}

Evolution Evolution::under(Integrator integrator) const {
  Evolution other = *this;
  other.description_ = std::make_shared<const Description>(
      Description{description_->system, std::move(integrator), description_->precision, description_->start_time});
  return other;
}

bool Evolution::is_always_stable() const { return std::isinf(description_->integrator.reach); }

bool Evolution::iterates() const {
  return equations_->iterates || equations_->constraint || description_->integrator.is_adaptive ||
         (description_->integrator.splits && equations_->split.linear);
}

Evolution Evolution::varied(const Variation& variation) const {
  Evolution other = *this;
  if (std::optional<Equations> refolded = equations_->refolded ? equations_->refolded(variation) : std::nullopt) {
    other.equations_ = std::make_shared<const Equations>(std::move(*refolded));
  }
  return other;
}

}  // namespace wholestep
