#include "frontends/workflows/models/model.h"

#include <fmt/core.h>
#include <wholestep/control.h>

#include <algorithm>

#include "frontends/io/spelling.h"

namespace wholestep::workflows {
namespace {

std::string table_of(const Parameter& parameter) { return parameter.shapes_geometry ? "geometry" : "parameters"; }

struct ModelKind {
  std::string name;
  Model (*read)(Config&);
};

}  // namespace

Model read_model(Config& deck) {
  const std::vector<ModelKind> kinds{{"hasegawa-wakatani", read_hasegawa_wakatani},
                                     {"two-field", read_two_field},
                                     {"four-field", read_four_field},
                                     {"flux-tube", read_flux_tube},
                                     {"recycling", read_recycling},
                                     {"detachment", read_detachment},
                                     {"equations", [](Config& text) { return read_equations(text); }}};

  // Which keys are valid depends on the kind, so this one cannot wait for the check of the whole deck.
  const Key kind = deck["model"]["kind"];
  if (!kind.given()) {
    if (const std::string slip = deck.misspelling_of("model.kind"); !slip.empty()) {
      throw InputError(slip + " is unknown; did you mean 'model.kind'?");
    }
    kind.refuse(fmt::format(
        "is missing; a deck names its model, which may be {}, or has model.components or model.backend as DRBX's do",
        io::listed(names_of(kinds), "or")));
  }
  return std::ranges::find(kinds, kind.one_of(names_of(kinds)), &ModelKind::name)->read(deck);
}

SolveOptions read_solver(const Key& table, double usual_tolerance) {
  constexpr int most_solver_iterations = 1'000'000;
  SolveOptions options;
  const double tolerance = table["tolerance"].defaults_to(usual_tolerance).positive_real();
  if (tolerance >= 1) table["tolerance"].refuse(fmt::format("must be less than 1, not {}", tolerance));
  options.tolerance = tolerance;
  options.max_iterations =
      table["max_iterations"].defaults_to(options.max_iterations).integer(1, most_solver_iterations);
  return options;
}

std::string Model::key_of(const Parameter& parameter) const {
  const auto own = parameter_keys.find(parameter.name);
  return own != parameter_keys.end() ? to_toml(own->second) : table_of(parameter) + "." + parameter.name;
}

std::vector<double> read_parameters(Config& deck, const std::vector<Parameter>& parameters) {
  const auto place = [&](const Parameter& parameter) { return deck[table_of(parameter)][parameter.name]; };
  // The defaults go in first, so that one parameter's expression may use another that the deck leaves out.
  for (const Parameter& parameter : parameters) place(parameter).defaults_to(parameter.default_value);
  std::vector<double> values;
  values.reserve(parameters.size());
  for (const Parameter& parameter : parameters) values.push_back(place(parameter).live().real(parameter.sign));
  return values;
}

Variables coordinates_of(const Domain& domain) { return domain.coordinates().with({{"t", 0.0}}).entries(); }

}  // namespace wholestep::workflows
