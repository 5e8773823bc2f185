#include "frontends/cpp/methods/system.h"

#include <fmt/ranges.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>
#include <set>

#include "frontends/cpp/methods/step_control.h"
#include "ir/lists.h"

namespace wholestep {
namespace {

/// It becomes a name in files and in expressions.
bool is_plain(const std::string& name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '+' || c == '-'; };
  return !name.empty() && std::isalpha(static_cast<unsigned char>(name.front())) != 0 &&
         std::ranges::all_of(name, is_allowed);
}

NamedTensors moved_to(const Tensors& fields, const Tensor& time, const System& system, const NamedTensors& now) {
  const NamedTensors at = now.with({detail::evolving_fields(system), fields});
  return now.entries().contains(detail::time_name) ? at.with({{detail::time_name, time}}) : at;
}

}  // namespace

void detail::expect_distinct(const std::string& title, const std::vector<std::string>& names) {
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

bool detail::carries_time(const System& system, const Integrator& integrator) {
  return system.depends_on_time || integrator.is_adaptive;
}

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
  arguments = ir::joined(arguments, names_of(parameters));
  results = ir::joined(results, names_of(diagnostics));
  results = ir::joined(results, names_of(profiles));
  results = ir::joined(results, names_of(domain.axes));
  for (const Profile& profile : profiles) expect(!domain.shape_of(profile).empty(), "has a profile with no axes");
  results.emplace_back("step");
  expect(std::ranges::count(domain.axes, "t", &Axis::name) == 0,
         "has an axis called t, which is the time in expressions");
  for (const std::string& name : domain.whole_axes) {
    expect(std::ranges::count(domain.axes, name, &Axis::name) > 0, fmt::format("has no axis '{}' to keep whole", name));
  }
  detail::expect_distinct(title, arguments);
  detail::expect_distinct(title, results);
}

std::vector<std::string> state_names(const System& system, const Integrator& integrator) {
  std::vector<std::string> names = names_of(system.fields);
  if (detail::carries_time(system, integrator)) names.push_back(detail::time_name);
  if (integrator.carried) names = ir::joined(names, names_of(integrator.carried(system)));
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

}  // namespace wholestep
