#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "frontends/workflows/drbx/drbx.h"
#include "frontends/workflows/drbx/reader.h"

namespace wholestep::workflows::drbx {
namespace {

using Names = std::vector<std::string>;

const Names diffusion_terms{"evolve_density", "evolve_pressure", "anomalous_diffusion"};
const Names fluid_terms{"evolve_density", "evolve_pressure", "evolve_momentum"};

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

Translation read_species(Reader& reader, const std::string& name) {
  const Key species = reader.deck.section("species", name);
  expect_given(reader.deck, species["type"], to_toml(Path{"species", name, "type"}));
  Names equations = species["type"].some_of(joined(diffusion_terms, {fluid_terms.back()}));
  const bool is_fluid = std::ranges::is_permutation(equations, fluid_terms);
  if (!is_fluid && std::ranges::count(equations, diffusion_terms.back()) == 0) {
    equations.push_back(diffusion_terms.back());
  }
  if (!is_fluid && !std::ranges::is_permutation(equations, diffusion_terms)) {
    species["type"].refuse(
        fmt::format("must be {} for diffusion, or {} for the fluid", to_toml(diffusion_terms), to_toml(fluid_terms)));
  }

  Translation translation = (is_fluid ? read_fluid : read_diffusion)(reader, species, name);
  for (const std::string& equation : equations)
    translation.layout.component_labels.push_back(fmt::format("{}:{}", name, equation));
  Reader::expect_off(species["thermal_conduction"]);
  Reader::allow_only(species["p_div_v"], false);
  for (const char* transport : {"anomalous_chi", "anomalous_nu"}) reader.allow_only(species[transport], 0.0);
  reader.ignore(species["charge"]);
  return translation;
}

Translation read_components(Reader& reader) {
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

/// In this format, a relative path starts at the working directory.
std::optional<std::filesystem::path> read_path(const Key& key) {
  if (!key.given()) return std::nullopt;
  std::string path = key.text();
  key.expect_path(path);
  return path;
}

Verbosity read_verbosity(const Key& logging) {
  const bool quiet = logging["quiet"].defaults_to(false).boolean();
  const bool verbose = logging["verbose"].defaults_to(false).boolean();
  const bool detailed = logging["verbosity"].defaults_to("summary").one_of({"summary", "detailed"}) == "detailed";
  if (quiet) return Verbosity::quiet;
  return verbose || detailed ? Verbosity::detailed : Verbosity::summary;
}

/// A switch decides on the file in the folder. A path of its own asks for the file, whatever the switch says.
OutputPlan read_files(const Key& table) {
  OutputPlan plan;
  plan.records = {};
  plan.every = 1;
  plan.folder = read_path(table["directory"]).value_or(plan.folder);
  const auto read = [&](const char* switch_name, const char* path_name, Output in_folder, Output elsewhere) {
    const bool wanted = table[switch_name].defaults_to(true).boolean();
    const std::optional path = read_path(table[path_name]);
    if (path) plan.elsewhere[elsewhere] = *path;
    if (path || wanted) plan.records.push_back(path ? elsewhere : in_folder);
  };
  read("write_arrays", "arrays_npz", Output::arrays, Output::arrays);
  read("write_summary", "summary_json", Output::summary, Output::summary);
  read("write_log", "run_log_json", Output::run_log, Output::run_log);
  read("write_restart", "restart_npz", Output::restart, Output::restart_copy);
  if (!plan.includes(Output::restart)) plan.records.push_back(Output::checkpoint);
  return plan;
}

std::vector<std::string> warnings_of(Reader& reader, bool names_scheme) {
  const Key model = reader.deck["model"];
  reader.ignore(reader.deck["solver"]["type"]);
  Names warnings = reader.finish();
  if (!names_scheme && model["Bnorm"].live().real() != 1 && model["normalise_metric"].boolean()) {
    warnings.push_back(model["Bnorm"].context() +
                       " is not 1, where DRBX misscales the metric, so the results differ from its; set model.scheme "
                       "to \"drbx\" for those, or to \"corrected\" to silence this");
  }
  return warnings;
}

/// Those that say how long to run, from where, and what to write.
void read_run_keys(Config& deck, Setup& setup, Layout& layout) {
  const Key nout = deck.root_key("nout", {"time"});
  read_schedule(deck.root_key("timestep", {"time"}), nout, setup);
  setup.time_settings = {"time.timestep", "time.nout", "restart.completed_steps", "restart.current_time"};
  layout.nout = setup.steps;
  setup.find_start = std::bind_front(find_leg, layout, read_path(deck["restart"]["input"]));
  if (const Key steps = deck["restart"]["resume_steps"]; steps.given()) {
    setup.steps = steps.integer(0, max_steps);
    setup.steps_key = steps.path();
  }
  const Key name = deck["output"]["case_name"];
  setup.output = read_files(deck["output"]);
  if (name.given()) {
    setup.output.case_name = name.text();
    expect_case_name(setup.name(), name.context());
  }
  setup.output.verbosity = read_verbosity(deck["runtime"]["logging"]);
  setup.writer = make_writer(layout);
}

/// The lines that DRBX's `inspect` prints.
std::string overview_of(const Setup& setup, const Layout& layout) {
  std::set<std::string> tables;
  for (const auto& [path, entry] : parse_document(setup.resolved_deck, setup.name())) {
    if (path.size() > 1 && !std::holds_alternative<Table>(entry.value)) tables.insert(to_toml(parent_of(path)));
  }
  std::vector<std::string> norms;
  for (const auto& [name, value] : layout.normalisation) norms.push_back(fmt::format("{}={:.9g}", name, value));
  const Shape cells = setup.model.shape();
  return fmt::format(
      "Tables: {}\nTime: nout={}, timestep={}\nMesh: nx={}, ny={}, nz={}, MXG={}, MYG={}\nComponents: {}\n"
      "Normalisation: {}\n",
      fmt::join(tables, ", "), layout.nout, setup.dt, cells[0] + 2 * layout.x_guards, cells[1], cells[2],
      layout.x_guards, layout.y_guards, fmt::join(layout.component_labels, ", "), fmt::join(norms, ", "));
}

}  // namespace

bool is_in_format(Config& deck) {
  return !deck["model"]["kind"].given() && !deck.misspelling_of("model.components").empty();
}

TranslatedCase translate(Config& deck) {
  Reader reader(deck);
  const bool names_scheme = deck["model"]["scheme"].given();
  Translation translation = read_components(reader);
  Setup setup{.model = translation.model, .fields = translation.fields};
  // Not among the initialisers: if it throws there, g++ 12 destroys a member of a nested aggregate twice.
  setup.warnings = warnings_of(reader, names_scheme);
  setup.structure["model.components"] = to_toml(translation.layout.component_labels);
  setup.solver["model.scheme"] = deck["model"]["scheme"].text();
  read_run_keys(deck, setup, translation.layout);
  return {setup, [translation](Setup& finished) {
            auto [structure, physics] = translation.check();
            finished.structure.merge(structure);
            finished.solver.merge(physics);
            finished.overview = overview_of(finished, translation.layout);
          }};
}

}  // namespace wholestep::workflows::drbx
