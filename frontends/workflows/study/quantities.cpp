#include "frontends/workflows/study/quantities.h"

#include <fmt/core.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "frontends/io/spelling.h"
#include "frontends/workflows/case/setup.h"

namespace wholestep::workflows {
namespace {

void append(std::vector<Observable>& items, const std::vector<std::string>& names, Observable::Kind kind,
            const std::vector<Axis>& axes, const std::string& prefix = "") {
  for (std::size_t i = 0; i < names.size(); ++i)
    items.push_back({prefix + names[i], kind, i, Domain(axes).shape(), axes});
}

const Axis& profile_axis(const Model& model) {
  const auto found = std::ranges::find_if(model.axes(), [](const Axis& axis) { return axis.size > 1; });
  return found == model.axes().end() ? model.axes().front() : *found;
}

template <class Item>
Tensors unpack_items(const Tensor& packed, const std::vector<Item>& items) {
  Tensors tensors;
  std::int64_t start = 0;
  for (const Item& item : items) {
    const std::int64_t stop = start + count_of(item.shape);
    tensors.push_back(reshape(slice(packed, 0, start, stop), item.shape));
    start = stop;
  }
  return tensors;
}

Input input_for(const Setup& setup, std::size_t index) {
  const NamedNumber& number = setup.numbers[index];
  const std::vector<Parameter>& parameters = setup.model.system.parameters;
  const auto parameter = std::ranges::find(parameters, to_toml(number.key),
                                           [&](const Parameter& each) { return setup.model.key_of(each); });
  if (parameter != parameters.end()) {
    const auto place = static_cast<std::size_t>(parameter - parameters.begin());
    return {number.key.back(), Input::Kind::parameter, place, {}, number};
  }
  return {"", number.key == setup.dt_key ? Input::Kind::time_step : Input::Kind::number, index, {}, number};
}

std::string dotted_name(const Path& key) { return to_toml(key); }
std::string qualified_name(const Path& key) { return section_of(parent_of(key)) + ":" + key.back(); }
std::string bare_name(const Path& key) { return key.back(); }

bool is_fixed(const Input& input) { return input.number.fixed_by.has_value(); }

std::string why_fixed(const NamedNumber& number) {
  const std::string reason = "is settled before anything is compiled";
  if (number.fixed_by == number.key) return "it " + reason;
  return fmt::format("{} depends on it, and {}", to_toml(*number.fixed_by), reason);
}

}  // namespace

std::vector<Observable> objectives_of(const Model& model) {
  std::vector<Observable> objectives;
  append(objectives, names_of(model.diagnostics()), Observable::Kind::last_value, {});
  append(objectives, names_of(model.diagnostics()), Observable::Kind::time_average, {}, "average_");
  return objectives;
}

std::vector<Observable> observables_of(const Model& model) {
  std::vector<Observable> observables = objectives_of(model);
  append(observables, names_of(model.system.all_fields()), Observable::Kind::last_field, model.axes());
  return joined(observables, profiles_of(model));
}

std::vector<Observable> profiles_of(const Model& model) {
  std::vector<Observable> profiles;
  for (std::size_t i = 0; const Profile& profile : model.system.profiles) {
    std::vector<Axis> axes = model.axes();
    std::erase_if(axes, [&](const Axis& axis) { return std::ranges::count(profile.axes, axis.name) == 0; });
    const Shape shape = Domain(axes).shape();
    profiles.push_back({profile.name, Observable::Kind::last_profile, i, shape, axes});
    profiles.push_back({"average_" + profile.name, Observable::Kind::average_profile, i++, shape, axes});
  }
  append(profiles, names_of(model.system.all_fields()), Observable::Kind::field_profile, {profile_axis(model)},
         "profile_");
  // A name that the system has taken for its own keeps that meaning.
  const std::vector<std::string> taken = joined(names_of(model.system.profiles), names_of(model.diagnostics()));
  std::erase_if(profiles, [&](const Observable& each) {
    return each.kind != Observable::Kind::last_profile && std::ranges::count(taken, each.name) > 0;
  });
  return profiles;
}

bool shapes_geometry(const Input& input, const Model& model) {
  return input.kind == Input::Kind::parameter && model.system.parameters.at(input.index).shapes_geometry;
}

std::int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

Tensor pack(const Tensors& tensors) {
  Tensors parts;
  for (const Tensor& tensor : tensors) parts.push_back(reshape(astype(tensor, DType::float64), {-1}));
  return tensors.empty() ? zeros({0}) : concatenate(parts);
}

Tensors unpack(const Tensor& packed, const std::vector<Input>& inputs) { return unpack_items(packed, inputs); }

Tensors unpack(const Tensor& packed, const std::vector<Observable>& observables) {
  return unpack_items(packed, observables);
}

std::vector<std::string> element_names(const std::vector<Observable>& observables) {
  std::vector<std::string> names;
  for (const Observable& observable : observables)
    names.insert(names.end(), count_of(observable.shape), observable.name);
  return names;
}

bool all_finite(const Tensor& values) {
  return std::ranges::all_of(values.array().values<double>(), [](double value) { return std::isfinite(value); });
}

double norm_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0, [](double norm, double x) { return std::hypot(norm, x); });
}

Catalogue::Catalogue(const Setup& setup) {
  for (std::size_t i = 0; i < setup.numbers.size(); ++i) entries_.push_back(input_for(setup, i));
  for (std::size_t i = 0; i < setup.model.system.fields.size(); ++i) {
    entries_.push_back({setup.model.system.fields[i].name, Input::Kind::initial_field, i, setup.model.shape()});
  }
  std::ranges::sort(entries_, {}, &Input::place);

  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (!entries_[i].name.empty()) meanings_[entries_[i].name] = {i};
  }
  for (const auto spell : std::array{dotted_name, qualified_name, bare_name}) {
    decltype(meanings_) more;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (!entries_[i].is_field()) more[spell(entries_[i].number.key)].push_back(i);
    }
    meanings_.merge(more);
  }
}

std::string Catalogue::shortest_name(std::size_t entry) const {
  if (!entries_[entry].name.empty()) return entries_[entry].name;
  const Path& key = entries_[entry].number.key;
  for (const std::string& name : {bare_name(key), qualified_name(key)}) {
    if (meanings_.at(name) == std::vector{entry}) return name;
  }
  return dotted_name(key);
}

std::vector<Input> Catalogue::inputs() const {
  std::vector<Input> inputs;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (!is_fixed(entries_[i])) inputs.emplace_back(entries_[i]).name = shortest_name(i);
  }
  return inputs;
}

std::optional<Input> Catalogue::find(const std::string& name, const std::string& context) const {
  if (!meanings_.contains(name)) return std::nullopt;
  const std::vector<std::size_t>& meanings = meanings_.at(name);
  if (meanings.size() > 1) {
    std::vector<std::string> names(meanings.size());
    std::ranges::transform(meanings, names.begin(), [&](std::size_t entry) { return shortest_name(entry); });
    throw InputError(fmt::format("{} could be {}", context, io::listed(names, "or")));
  }
  Input input = entries_[meanings.front()];
  if (is_fixed(input)) throw InputError(fmt::format("{} cannot be varied: {}", context, why_fixed(input.number)));
  input.name = name;
  return input;
}

}  // namespace wholestep::workflows
