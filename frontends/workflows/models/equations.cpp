// The tables of a deck whose model is written as its equations.

#include <fmt/format.h>

#include <algorithm>

#include "frontends/io/spelling.h"
#include "frontends/workflows/models/scope.h"

namespace wholestep::workflows {
namespace {

using equations::Complex;
using equations::Condition;
using equations::Problem;
using equations::SpaceKind;

/// Implicit steps keep a matrix of the fields at each point.
constexpr std::size_t most_fields = 32;
constexpr std::size_t most_names = 1000;

bool has_name(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

std::vector<Axis> read_axes(const Key& mesh, SpaceKind space) {
  if (mesh["nz"].given() && !mesh["ny"].given()) mesh["nz"].refuse("needs mesh.ny too; two dimensions are x and y");
  std::vector<Axis> axes;
  for (const std::string name : {"x", "y", "z"}) {
    const Key count = mesh["n" + name];
    if (name != "x" && !count.given()) break;
    // A count that is missing is reported with the deck's other faults, and must raise no other before that.
    const std::int64_t size = std::max<std::int64_t>(count.integer(1), count.given() ? 1 : 8);
    const Key length = mesh["l" + name].as_expression();
    // Ordinary equations leave the name x free.
    if (size == 1 && !length.given() && !mesh["ny"].given()) return {{"point"}};
    if (size == 1) length.defaults_to(1.0);
    axes.push_back({name, size, length.positive_real(), mesh[name + "0"].as_expression().defaults_to(0.0).real(),
                    space == SpaceKind::grid ? 0.5 : 0});
  }
  return axes;
}

/// What a deck writes, for one guess at which of its fields are complex.
class EquationReader {
 public:
  EquationReader(Config& deck, Problem problem, SpaceKind space, const std::vector<Parameter>& shape,
                 const std::set<std::string>& complex_fields)
      : deck_(deck),
        problem_(std::move(problem)),
        space_(space),
        complex_(complex_fields),
        scope_(deck, problem_, space, complex_fields) {
    for (const Parameter& parameter : shape) {
      if (!has_name(names_in("parameters"), parameter.name)) scope_.add_parameter(deck["geometry"][parameter.name]);
    }
    declare_names();
    for (const std::string& name : names_in("equations")) add_equation(problem_.rates, deck["equations"][name], false);
    for (const std::string& name : names_in("solve")) add_equation(problem_.constraints, deck["solve"][name], true);
    for (const std::string& name : names_in("diagnostics")) add_diagnostic(deck["diagnostics"][name]);
    for (const std::string& name : names_in("boundaries")) read_boundaries(deck["boundaries"][name]);
    scope_.check_definitions();
  }

  [[nodiscard]] const Problem& problem() const { return problem_; }
  /// With those that have turned out to be.
  [[nodiscard]] const std::set<std::string>& complex_fields() const { return complex_; }

  [[nodiscard]] std::vector<Path> unused() const {
    std::vector<Path> paths;
    for (const Key& key : scope_.unused()) {
      const std::string& table = key.path().front();
      if (table == "parameters" || table == "define") paths.push_back(key.path());
      if (table != "fields") continue;
      const std::string nearest = io::nearest(key.path().back(), joined(names_in("equations"), names_in("solve")));
      key.refuse(fmt::format("has no equation, and no expression uses it; did you mean '{}'?", nearest));
    }
    return paths;
  }

 private:
  [[nodiscard]] std::vector<std::string> names_in(const char* table) const {
    std::vector<std::string> names = deck_[table].names();
    if (names.size() > most_names)
      deck_[table].refuse(fmt::format("has {} names, and the limit is {}", names.size(), most_names));
    return names;
  }

  [[nodiscard]] std::vector<std::string> parts_of(const std::string& name) const {
    if (!complex_.contains(name)) return {name};
    return {equations::real_part_of(name), equations::imaginary_part_of(name)};
  }

  void declare_names() {
    const std::vector<std::string> evolving = names_in("equations");
    if (evolving.empty())
      deck_["equations"].refuse(
          "is missing or empty; it gives the rate of each field, such as u = \"laplacian(u)\". For a problem with no "
          "time, give its residual as the rate, and use `wholestep steady`");
    if (evolving.size() > most_fields)
      deck_["equations"].refuse(fmt::format("has {} fields, and the limit is {}", evolving.size(), most_fields));
    problem_.parameters = names_in("parameters");
    for (const std::string& name : problem_.parameters) scope_.add_parameter(deck_["parameters"][name].as_expression());
    for (const std::string& name : evolving) scope_.add_field(deck_["equations"][name]);
    for (const std::string& name : names_in("solve")) scope_.add_field(deck_["solve"][name]);
    for (const std::string& name : names_in("define"))
      scope_.add_definition(deck_["define"][name], has_name(names_in("boundaries"), name));
    for (const std::string& name : names_in("diagnostics")) {
      const bool is_built_in =
          name == "e" || name == "i" ||
          (space_ == SpaceKind::field_lines && std::ranges::count(equations::geometry_names, name) > 0);
      if (!scope_.has_meaning(name) && !has_name(names_in("fields"), name) && !is_built_in)
        scope_.add_definition(deck_["diagnostics"][name], false);
    }
    for (const std::string& name : names_in("fields")) {
      if (has_name(names_in("solve"), name))
        deck_["fields"][name].refuse("follows from its constraint in [solve], so it has no initial value");
      const auto is_its = [&](const std::string& field) { return has_name(parts_of(field), name) || field == name; };
      if (std::ranges::any_of(evolving, is_its)) continue;
      scope_.add_field(deck_["fields"][name]);
      problem_.fixed_fields = joined(problem_.fixed_fields, parts_of(name));
    }
  }

  void add_equation(std::vector<equations::Equation>& all, const Key& key, bool is_constraint) {
    const std::string& name = key.path().back();
    const Complex value = scope_.read(key, is_constraint);
    if (!value.is_real()) complex_.insert(name);
    for (std::size_t i = 0; const std::string& part : parts_of(name))
      all.push_back({part, i++ == 0 ? value.re : value.im, Scope::place_of(key)});
  }

  void add_diagnostic(const Key& key) {
    const std::string& name = key.path().back();
    const bool is_field = has_name(names_in("equations"), name) || has_name(names_in("solve"), name) ||
                          has_name(names_in("fields"), name);
    if (is_field || name == "time" || name == "step" || has_name(names_of(problem_.axes), name))
      key.refuse(fmt::format("needs another name, since the history has {} already", name));
    const Complex value = scope_.read(key);
    if (value.is_real()) return problem_.diagnostics.push_back({name, value.re, Scope::place_of(key)});
    problem_.diagnostics.push_back({equations::real_part_of(name), value.re, Scope::place_of(key)});
    problem_.diagnostics.push_back({equations::imaginary_part_of(name), value.im, Scope::place_of(key)});
  }

  void read_boundaries(const Key& table) {
    const std::string& name = table.path().back();
    if (space_ == SpaceKind::spectral)
      table.refuse("is surplus: a spectral space is periodic. Walls need space = \"grid\"");
    const std::vector<std::string> known =
        joined(joined(names_in("equations"), names_in("solve")), joined(names_in("fields"), names_in("define")));
    if (!has_name(known, name))
      table.refuse(fmt::format("is for no field or definition; the nearest is '{}'", io::nearest(name, known)));
    if (has_name(names_in("define"), name) && !scope_.read(deck_["define"][name]).is_real()) complex_.insert(name);
    for (int side = 0; side < 6; ++side) {
      const Key both = table[std::string(1, "xyz"[side / 2])];
      const Key own = table[equations::side_name(side)];
      if (both.given() && own.given())
        own.refuse(fmt::format("is surplus, since {} covers both sides", to_toml(both.path())));
      const Key& key = both.given() ? both : own;
      if (!key.given()) continue;
      if (side / 2 >= problem_.rank())
        key.refuse(fmt::format("is surplus, since the mesh has no n{}", "xyz"[side / 2]));
      read_condition(key, name, side, both.given());
    }
  }

  [[nodiscard]] static Condition::Kind kind_of(const Key& key) {
    using enum Condition::Kind;
    const std::string advice =
        "{ dirichlet = v }, { neumann = v }, { robin = { a, b, value } }, { flux = v }, \"free\" or \"periodic\"";
    if (!key.is_table()) {
      const std::string word = key.expression();
      if (word != "periodic" && word != "free") key.refuse("must be " + advice);
      return word == "free" ? free : periodic;
    }
    const std::map<std::string, Condition::Kind> kinds{
        {"dirichlet", dirichlet}, {"neumann", neumann}, {"robin", robin}, {"flux", flux}};
    const std::vector<std::string> given = key.names();
    if (given.size() > 1) key.refuse(fmt::format("has {}, but a side takes one condition", io::listed(given)));
    if (given.empty() || !kinds.contains(given[0]))
      key.refuse(fmt::format("must be {}{}", advice, given.empty() ? "" : ", not " + given[0]));
    return kinds.at(given[0]);
  }

  void read_condition(const Key& key, const std::string& name, int side, bool is_of_both) {
    Condition condition{.kind = kind_of(key), .context = key.context()};
    const bool is_periodic = condition.kind == Condition::Kind::periodic;
    const char axis = "xyz"[side / 2];
    if (is_periodic && !is_of_both) key.refuse(fmt::format("cannot be periodic alone; write {} = \"periodic\"", axis));
    if (space_ == SpaceKind::field_lines && is_periodic == (axis == 'x'))
      key.refuse(is_periodic ? "cannot be periodic, since a geometry has walls in x"
                             : "is surplus, since a geometry is periodic in y and z");
    for (const auto& [other, sides] : problem_.boundaries) {
      for (const std::optional<Condition>& theirs : {sides.at(side), sides.at(side ^ 1)}) {
        if (theirs && (theirs->kind == Condition::Kind::periodic) != is_periodic)
          key.refuse(fmt::format("contradicts {}: along {} all fields are periodic, or none", theirs->context, axis));
      }
    }
    Complex value;
    if (key.is_table()) {
      const Key entry = key[key.names().front()];
      const bool is_robin = condition.kind == Condition::Kind::robin;
      if (is_robin) std::tie(condition.a, condition.b) = std::pair{real_number(entry["a"]), real_number(entry["b"])};
      if (is_robin && is_zero(condition.a) && is_zero(condition.b))
        entry.refuse("has a = b = 0, which says nothing of the field");
      value = scope_.read(is_robin ? entry["value"].defaults_to(0.0) : entry);
      if (!value.is_real()) complex_.insert(name);
    }
    for (std::size_t i = 0; const std::string& part : parts_of(name)) {
      condition.value = i++ == 0 ? value.re : value.im;
      problem_.boundaries[part].at(side) = condition;
    }
  }

  equations::Term real_number(const Key& key) {
    if (!key.given()) key.refuse("is missing; the condition is a * field + b * (outward slope) = value");
    const Complex value = scope_.read(key);
    if (!value.is_real()) key.refuse("must be real");
    return value.re;
  }

  Config& deck_;
  Problem problem_;
  SpaceKind space_;
  std::set<std::string> complex_;
  Scope scope_;
};

/// Those whose initial values say so.
std::set<std::string> initially_complex(Config& deck, const std::vector<Axis>& axes) {
  std::set<std::string> names;
  for (const std::string& name : deck["fields"].names()) {
    const Key table = deck["fields"][name];
    const Key function = table["function"].as_expression();
    if (function.given() && function.live_formula(joined(names_of(axes), {"t", "i"})).is_complex()) names.insert(name);
    if (table["complex"].given() && table["complex"].boolean()) names.insert(name);
    for (const std::string& field : deck["equations"].names()) {
      if (name == equations::imaginary_part_of(field) && !deck["equations"][name].given()) names.insert(field);
    }
  }
  return names;
}

}  // namespace

Model read_equations(Config& deck, const std::vector<std::string>& field_order) {
  const Key kind = deck["model"]["space"];
  if (!kind.given()) kind.refuse("is missing; it may be spectral, grid or field-lines");
  const std::string word = kind.one_of({"spectral", "grid", "field-lines"});
  const SpaceKind space = word == "spectral" ? SpaceKind::spectral
                          : word == "grid"   ? SpaceKind::grid
                                             : SpaceKind::field_lines;
  Problem outline{.title = "Equations"};
  Model model;
  equations::FieldLines lines;
  if (space == SpaceKind::field_lines) {
    model = read_field_lines(deck, lines);
    outline.axes = lines.family.outline({}, {}, lines.parallel).domain.axes;
  } else {
    outline.axes = read_axes(deck["mesh"], space);
  }
  if (space == SpaceKind::grid) {
    const Key order = deck["model"]["order"].defaults_to(std::int64_t{2});
    outline.order = static_cast<int>(order.integer(2, 4));
    if (outline.order == 3) order.refuse("must be 2 or 4, not 3");
  }

  if (deck["solve"].given()) {
    const Key precision = deck["runtime"]["precision"];
    outline.solve = read_solver(deck["solver"], precision.given() && precision.text() == "float32" ? 1e-4 : 1e-10);
    outline.solve.allows_for_rounding = true;
  }

  // A field whose rate is complex is so too, which may make others so.
  std::set<std::string> complex_fields = initially_complex(deck, outline.axes);
  std::optional<EquationReader> reader;
  while (!reader || std::exchange(complex_fields, reader->complex_fields()) != reader->complex_fields()) {
    outline.terms = std::make_shared<equations::Terms>(outline.rank());
    reader.emplace(deck, outline, space, lines.family.parameters, complex_fields);
  }
  model.unused = reader->unused();
  Problem problem = reader->problem();
  std::ranges::stable_sort(problem.rates, {},
                           [&](const equations::Equation& rate) { return std::ranges::find(field_order, rate.name); });
  equations::WrittenSystem written = system_of(std::move(problem), space, lines);
  model.system = std::move(written.system);
  model.notes = written.notes;
  model.character = {true, written.may_stiffen, written.is_limited};
  model.is_periodic = reader->problem().periodic_axes() == outline.terms->all_axes();
  model.check = [of_geometry = model.check, of_equations = written.check] {
    of_geometry();
    of_equations();
  };
  model.complex_fields = {complex_fields.begin(), complex_fields.end()};
  return model;
}

}  // namespace wholestep::workflows
