#include "frontends/cli/drbx/lane.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "frontends/cli/console.h"
#include "frontends/cli/drbx/lanes.h"

namespace wholestep::cli::drbx {
namespace {

using Names = std::vector<std::string>;

const Names diffusion_equations{"evolve_density", "evolve_pressure", "anomalous_diffusion"};
const Names fluid_equations{"evolve_density", "evolve_pressure", "evolve_momentum"};

/// Which other keys are valid depends on this one, so it cannot wait for the check of the whole deck.
void expect_given(const Config& deck, const Key& key, const std::string& dotted) {
  if (key.given()) return;
  const std::string slip = deck.misspelling_of(dotted);
  if (!slip.empty()) throw InputError(fmt::format("{} is unknown; did you mean '{}'?", slip, dotted));
  key.refuse("is missing");
}

/// It becomes part of the names of fields, in files and in expressions.
bool is_plain_name(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '+' || c == '-'; };
  return !name.empty() && std::ranges::all_of(name, is_plain);
}

Lane read_species(Reader& reader, const std::string& name) {
  const Key species = reader.deck.section("species", name);
  expect_given(reader.deck, species["type"], to_toml(Path{"species", name, "type"}));
  Names equations = species["type"].some_of(joined(diffusion_equations, {fluid_equations.back()}));
  const bool is_fluid = std::ranges::is_permutation(equations, fluid_equations);
  if (!is_fluid && std::ranges::count(equations, diffusion_equations.back()) == 0) {
    equations.push_back(diffusion_equations.back());
  }
  if (!is_fluid && !std::ranges::is_permutation(equations, diffusion_equations)) {
    species["type"].refuse(fmt::format("must be {} for diffusion, or {} for the fluid", to_toml(diffusion_equations),
                                       to_toml(fluid_equations)));
  }

  Lane lane = (is_fluid ? read_fluid : read_diffusion)(reader, species, name);
  for (const std::string& equation : equations) lane.component_labels.push_back(fmt::format("{}:{}", name, equation));
  Reader::expect_off(species["thermal_conduction"]);
  Reader::allow_only(species["p_div_v"], false);
  for (const char* transport : {"anomalous_chi", "anomalous_nu"}) reader.allow_only(species[transport], 0.0);
  reader.ignore(species["charge"]);
  return lane;
}

Lane read_components(Reader& reader) {
  const Key key = reader.deck["model"]["components"];
  expect_given(reader.deck, key, "model.components");
  const Names components = key.texts();
  if (components.size() != 1) {
    key.refuse(fmt::format("must name one species, or \"vorticity\" alone, but it is {}", to_toml(components)));
  }
  const std::string& name = components.front();
  if (!is_plain_name(name)) key.refuse(fmt::format("has {}; a name takes letters, digits, _, + and -", to_toml(name)));
  return name == "vorticity" ? read_vorticity(reader) : read_species(reader, name);
}

}  // namespace

Lane read_lane(Config& deck) {
  Reader reader(deck);
  const bool names_scheme = deck["model"]["scheme"].given();
  Lane lane = read_components(reader);
  reader.ignore(deck["solver"]["type"]);

  Names warnings = reader.finish();
  const Key unit = deck["model"]["Bnorm"];
  if (!names_scheme && unit.live().real() != 1 && deck["model"]["normalise_metric"].boolean()) {
    warnings.push_back(unit.context() +
                       " is not 1, where DRBX misscales the metric, so the results differ from its; set model.scheme "
                       "to \"drbx\" for those, or to \"corrected\" to silence this");
  }
  const Settings chosen{{"model.components", to_toml(lane.component_labels)}};
  lane.check = [warnings, chosen, scheme = deck["model"]["scheme"].text(), check_lane = std::move(lane.check)] {
    LaneSettings settings = check_lane();
    settings.structure.insert(chosen.begin(), chosen.end());
    settings.physics["model.scheme"] = scheme;
    std::ranges::for_each(warnings, warn);
    return settings;
  };
  return lane;
}

}  // namespace wholestep::cli::drbx
