#include "frontends/cpp/methods/system.h"

#include <fmt/ranges.h>
#include <wholestep/ops.h>
#include <wholestep/random.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>
#include <set>

#include "frontends/cpp/methods/step_control.h"
#include "ir/type.h"

namespace wholestep {
namespace {

void append_names(std::vector<std::string>& names, const std::vector<std::string>& more) {
  names.insert(names.end(), more.begin(), more.end());
}

/// It becomes a name in files and in expressions.
bool is_plain(const std::string& name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '+' || c == '-'; };
  return !name.empty() && std::isalpha(static_cast<unsigned char>(name.front())) != 0 &&
         std::ranges::all_of(name, is_allowed);
}

/// As a history can hold it.
void expect_result(const Tensor& value, std::string_view kind, const std::string& name, const Shape& shape) {
  if (value.shape() == shape && !ir::is_complex(value.dtype())) return;
  throw ModelError(fmt::format("the {} '{}' is {}{}, but must be real and of the shape {}", kind, name,
                               to_string(value.dtype()), to_string(value.shape()), to_string(shape)));
}

void expect_distinct(const std::string& title, const std::vector<std::string>& names) {
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (!is_plain(name)) {
      throw ModelError(
          fmt::format("in the system '{}', '{}' must be a letter and then letters, digits, _, + or -", title, name));
    }
    if (!seen.insert(name).second)
      throw ModelError(fmt::format("in the system '{}', '{}' has two meanings", title, name));
  }
}

NamedTensors moved_to(const Tensors& fields, const Tensor& time, const System& system, const NamedTensors& now) {
  const NamedTensors at = now.with({detail::evolving_fields(system), fields});
  return now.entries().contains(detail::time_name) ? at.with({{detail::time_name, time}}) : at;
}

bool carries_time(const System& system, const Integrator& integrator) {
  return system.depends_on_time || integrator.is_adaptive;
}

}  // namespace

NamedTensors::NamedTensors(const std::vector<std::string>& names, const Tensors& tensors) {
  if (names.size() != tensors.size()) {
    throw ModelError(fmt::format("{} tensors are given for the {} names {}", tensors.size(), names.size(), names));
  }
  for (std::size_t i = 0; i < names.size(); ++i) entries_[names[i]] = tensors[i];
}

const Tensor& NamedTensors::operator[](const std::string& name) const {
  if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
  throw ModelError(fmt::format("there is no '{}' among {}{}", name, std::views::keys(entries_),
                               name == detail::time_name ? "; a System has it if it depends_on_time" : ""));
}

Tensors NamedTensors::in_order(const std::vector<std::string>& names) const {
  Tensors tensors;
  for (const std::string& name : names) tensors.push_back((*this)[name]);
  return tensors;
}

NamedTensors NamedTensors::with(NamedTensors others) const {
  others.entries_.insert(entries_.begin(), entries_.end());
  return others;
}

std::vector<double> Axis::points() const {
  std::vector<double> positions(size);
  for (std::int64_t i = 0; i < size; ++i) positions[i] = origin + (i + shift) * length / size;
  return positions;
}

Shape Domain::shape() const {
  Shape extents;
  for (const Axis& axis : axes) extents.push_back(axis.size);
  return extents;
}

Shape Domain::shape_of(const Profile& profile) const {
  Shape extents;
  auto axis = axes.begin();
  for (const std::string& name : profile.axes) {
    axis = std::ranges::find(axis, axes.end(), name, &Axis::name);
    if (axis == axes.end()) {
      throw ModelError(fmt::format("the axes {} of the profile '{}' are not among {}, in that order", profile.axes,
                                   profile.name, names_of(axes)));
    }
    extents.push_back((axis++)->size);
  }
  return extents;
}

NamedTensors Domain::coordinates() const {
  Tensors points;
  for (const Axis& axis : axes) {
    Shape along_axis(axes.size(), 1);
    along_axis[points.size()] = axis.size;
    points.emplace_back(Array(along_axis, axis.points()));
  }
  return {names_of(axes), points};
}

SpectralGrid Domain::spectral_grid(DType precision) const {
  std::vector<double> lengths;
  for (const Axis& axis : axes) lengths.push_back(axis.length);
  return {shape(), lengths, precision};
}

std::vector<Quantity> System::all_fields() const {
  std::vector<Quantity> all;
  for (const Field& field : fields) all.push_back({field.name, field.long_name});
  all.insert(all.end(), derived_fields.begin(), derived_fields.end());
  return all;
}

void System::validate() const {
  const auto expect = [&](bool holds, std::string_view otherwise) {
    if (!holds) throw ModelError(fmt::format("the system '{}' {}", title, otherwise));
  };
  expect(!domain.axes.empty(), "has no axes");
  expect(std::ranges::all_of(domain.axes, [](const Axis& axis) { return axis.size > 0 && axis.length > 0; }),
         "has an axis whose size or length is not positive");
  expect(std::ranges::any_of(fields, &Field::evolves), "has no field that evolves");
  expect(equations != nullptr, "has no equations");
  expect(constrained_field.empty() || std::ranges::count(derived_fields, constrained_field, &Quantity::name) > 0,
         "does not list its constrained field among those that are derived");
  // The equations are given the first of these lists, and a history holds the second.
  std::vector<std::string> arguments = names_of(all_fields());
  arguments.push_back(detail::time_name);
  std::vector<std::string> results = arguments;
  append_names(arguments, names_of(parameters));
  append_names(results, names_of(diagnostics));
  append_names(results, names_of(profiles));
  append_names(results, names_of(domain.axes));
  for (const Profile& profile : profiles) expect(!domain.shape_of(profile).empty(), "has a profile with no axes");
  results.emplace_back("step");
  expect(std::ranges::count(domain.axes, "t", &Axis::name) == 0,
         "has an axis called t, which is the time in expressions");
  for (const std::string& name : domain.whole_axes) {
    expect(std::ranges::count(domain.axes, name, &Axis::name) > 0, fmt::format("has no axis '{}' to keep whole", name));
  }
  expect_distinct(title, arguments);
  expect_distinct(title, results);
}

std::vector<std::string> state_names(const System& system, const Integrator& integrator) {
  std::vector<std::string> names = names_of(system.fields);
  if (carries_time(system, integrator)) names.push_back(detail::time_name);
  if (integrator.carried) append_names(names, names_of(integrator.carried(system)));
  return names;
}

std::vector<Quantity> all_diagnostics(const System& system, const Integrator& integrator) {
  std::vector<Quantity> all = system.diagnostics;
  if (!integrator.carried) return all;
  std::ranges::copy_if(integrator.carried(system), std::back_inserter(all),
                       [](const Quantity& part) { return !part.long_name.empty(); });
  return all;
}

std::vector<std::string> detail::evolving_fields(const System& system) {
  std::vector<std::string> names;
  for (const Field& field : system.fields) {
    if (field.evolves) names.push_back(field.name);
  }
  return names;
}

Tensors detail::exactly(const NamedTensors& given, const std::vector<std::string>& names, const char* what) {
  const auto given_names = std::views::keys(given.entries());
  if (std::ranges::is_permutation(given_names, names)) return given.in_order(names);
  throw ModelError(fmt::format("Equations::{} gives {}, but the system has {}", what, given_names, names));
}

NamedTensors detail::like(const NamedTensors& now, const NamedTensors& values) {
  NamedTensors converted;
  for (const auto& [name, value] : values.entries())
    converted = converted.with({{name, astype(value, now[name].dtype())}});
  return converted;
}

NamedTensors detail::constrained(const System& system, const Equations& equations, const NamedTensors& now) {
  const std::string& name = system.constrained_field;
  if (name.empty()) return now;
  const Tensor guess = now.entries().contains(name) ? now[name] : zeros_like(now[system.fields.front().name]);
  return now.with({{name, equations.constraint(now, guess).x}});
}

detail::Rate detail::rate_from(const Equations::Function& function, const System& system, const Equations& equations,
                               const NamedTensors& now) {
  if (!function) throw ModelError(fmt::format("the system '{}' needs Equations::rates for this method", system.title));
  return [function, now, &system, &equations](const Tensors& fields, const Tensor& time) {
    const NamedTensors at = constrained(system, equations, moved_to(fields, time, system, now));
    return exactly(function(at), evolving_fields(system), "rates");
  };
}

Equations::Function detail::whole_rates(const System& system, const Equations& equations) {
  if (!equations.rates || !equations.after_step) return equations.rates;
  return [&system, &equations](const NamedTensors& at) {
    const std::vector<std::string> names = evolving_fields(system);
    const auto after = [&](const Tensor& dt) { return at.with(equations.after_step(at, dt)).in_order(names); };
    const Tensors more = jvp(after, zeros({}), ones({})).second;
    return NamedTensors(names, plus(exactly(equations.rates(at), names, "rates"), more));
  };
}

Preconditioning detail::preconditioning_from(const Equations::Inverse& inverse, const System& system,
                                             const Equations& equations, const NamedTensors& now) {
  if (!inverse) return {};
  return [inverse, now, &system, &equations](const Tensors& fields, const Tensor& time, const Tensor& step) {
    return inverse(constrained(system, equations, moved_to(fields, time, system, now)), step);
  };
}

JacobianOptions detail::jacobian_options(const System& system, const Equations& equations, const NamedTensors& now) {
  Equations::Inverse inverse = equations.precondition;
  if (!inverse && equations.split.coupling) {
    inverse = [&](const NamedTensors& at, const Tensor& step) {
      return coupling_inverse(equations.split.coupling(at), evolving_fields(system).size(), step);
    };
  }
  return {.precondition = preconditioning_from(inverse, system, equations, now)};
}

Tensor detail::time_of(const NamedTensors& now) {
  return now.entries().contains(time_name) ? now[time_name] : zeros({});
}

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
  append_names(arguments, names_of(description_->system.parameters));
  expect_distinct(description_->system.title, arguments);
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
  return begun(carries_time(description_->system, description_->integrator) ? now.with({{detail::time_name, time}})
                                                                            : now);
}

Tensors Evolution::step(const Tensors& state, const Tensors& parameters, const Tensor& dt) const {
  const auto& [system, integrator, precision, start_time, names] = *description_;
  const NamedTensors now = named(state, parameters);
  NamedTensors next = now.with(integrator.step(system, *equations_, now, dt));
  if (carries_time(system, integrator)) next = next.with({{detail::time_name, now[detail::time_name] + dt}});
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
