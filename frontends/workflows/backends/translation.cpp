#include "frontends/workflows/backends/translation.h"

#include <fmt/format.h>

#include <numeric>

namespace wholestep::workflows::backends {

Key Translation::key(const Path& path) const {
  return std::accumulate(path.begin() + 1, path.end(), deck[path.front()], std::mem_fn(&Key::operator[]));
}

Json& Translation::entry(const Path& path) {
  Json* place = &config;
  for (const std::string& name : path) place = &(*place)[name];
  return *place;
}

double Translation::real(const Path& path, double usual, Sign sign) {
  return entry(path) = key(path).defaults_to(usual).real(sign);
}

double Translation::live_real(const Path& path, double usual, Sign sign) {
  key(path).live();
  return real(path, usual, sign);
}

std::int64_t Translation::integer(const Path& path, std::optional<std::int64_t> usual, std::int64_t least,
                                  std::int64_t most) {
  if (usual) key(path).defaults_to(*usual);
  return entry(path) = key(path).integer(least, most);
}

bool Translation::boolean(const Path& path, bool usual) { return entry(path) = key(path).defaults_to(usual).boolean(); }

std::string Translation::one_of(const Path& path, const std::vector<std::string>& choices) {
  return entry(path) = key(path).defaults_to(choices.front()).one_of(choices);
}

std::vector<double> Translation::positive_reals(const Path& path) {
  std::vector<double> values = key(path).defaults_to(std::vector<double>()).reals();
  if (std::ranges::any_of(values, [](double value) { return value <= 0; }))
    key(path).refuse("must hold positive numbers, not " + to_toml(values));
  entry(path) = values;
  return values;
}

Shape Translation::shape(const Path& path, const Shape& least, const std::vector<double>& usual) {
  if (!usual.empty()) key(path).defaults_to(usual);
  Shape cells = key(path).integers(1, max_steps);
  if (!key(path).given()) return least;
  if (!std::ranges::equal(cells, least, std::greater_equal())) {
    key(path).refuse(fmt::format("must be three numbers of cells, at least [{}], not [{}]", fmt::join(least, ", "),
                                 fmt::join(cells, ", ")));
  }
  entry(path) = cells;
  return cells;
}

void Translation::use(Model model) {
  setup.model = std::move(model);
  setup.model.was_corrected = nullptr;
  for (const Parameter& each : setup.model.system.parameters) setup.parameters.push_back(each.default_value);
  for (const Field& field : setup.model.system.fields) {
    const Path path{field.name};
    const Formula uniform({{path, {field.default_value}}}, path, {});
    setup.fields.push_back({field.name, "the initial " + field.name, uniform, field.positive});
  }
}

double Translation::parameter(const std::string& name, const Path& path) {
  const std::vector<Parameter>& all = setup.model.system.parameters;
  const std::size_t place = std::ranges::find(all, name, &Parameter::name) - all.begin();
  setup.model.parameter_keys[name] = path;
  return setup.parameters.at(place) = live_real(path, all.at(place).default_value, all.at(place).sign);
}

void Translation::parameters(const std::string& table, const std::vector<std::string>& names) {
  for (const std::string& name : names) parameter(name, {table, name});
}

// The deck's keys keep their names in this copy of it, which is all that a study needs to follow them.
void Translation::start(const std::string& field, const std::string& expression) {
  Document document = parse_document(deck.resolved(), "the deck");
  const Path path{"initial_" + field};
  document[path] = {ExpressionText{expression}};
  std::ranges::find(setup.fields, field, &InitialField::name)->source =
      Formula(document, path, names_of(setup.model.axes()));
}

// A resolved deck has the key already.
Key Translation::derive(const Path& path, const std::string& expression) const {
  const Key derived = key(path).defaults_to(ExpressionText{expression});
  if (derived.expression() != expression) derived.refuse("follows from other keys, and cannot be set");
  return derived;
}

void Translation::schedule(const Key& dt, const Path& steps_key, std::int64_t steps, std::int64_t every) {
  setup.dt = dt.live().positive_real();
  setup.dt_key = dt.path();
  setup.steps = steps;
  setup.steps_key = steps_key;
  setup.output.every = every;
}

}  // namespace wholestep::workflows::backends
