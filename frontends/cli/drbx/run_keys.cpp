#include "frontends/cli/drbx/run_keys.h"

#include <fmt/format.h>

#include <set>

namespace wholestep::cli::drbx {
namespace {

/// In this format, a relative path starts at the working directory.
std::optional<std::filesystem::path> read_path(const Key& key) {
  if (!key.given()) return std::nullopt;
  std::string path = key.text();
  if (path.empty() || path.find('\0') != std::string::npos) key.refuse("must be a path, not " + to_toml(Value(path)));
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
  OutputPlan plan{.records = {}, .every = 1};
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

/// A path that leads to where the restart file would be anyway asks for no copy.
void merge_restart_copy(OutputPlan& plan, const std::string& case_name) {
  const auto copy = plan.elsewhere.find(Output::restart_copy);
  if (copy == plan.elsewhere.end()) return;
  if (!same_place(copy->second, output_path(plan.folder, case_name, Output::restart))) return;
  plan.elsewhere.erase(copy);
  std::erase(plan.records, Output::restart_copy);
  std::ranges::replace(plan.records, Output::checkpoint, Output::restart);
}

}  // namespace

bool is_in_format(Config& deck) {
  return !deck["model"]["kind"].given() && !deck.misspelling_of("model.components").empty();
}

Case read_run_keys(Config& deck, const Lane& lane) {
  Case setup{.model = lane.model, .fields = lane.fields};
  Format format{lane.x_guards, lane.y_guards, lane.guards, lane.component_labels, lane.normalisation};
  const Key nout = deck.root_key("nout", {"time"});
  read_schedule(deck.root_key("timestep", {"time"}), nout, setup);
  format.nout = setup.steps;

  format.restart_input = read_path(deck["restart"]["input"]);
  if (const Key steps = deck["restart"]["resume_steps"]; steps.given()) {
    setup.steps = steps.integer(0, max_steps);
    setup.steps_key = steps.path();
  }

  if (const Key name = deck["output"]["case_name"]; name.given()) {
    setup.name = name.text();
    expect_case_name(setup.name, name.context());
  }
  setup.output = read_files(deck["output"]);
  setup.output.verbosity = read_verbosity(deck["runtime"]["logging"]);
  setup.drbx = std::move(format);
  return setup;
}

void check(Case& setup, const Lane& lane, const DeckOptions& options) {
  LaneSettings settings = lane.check();
  setup.structure.merge(settings.structure);
  setup.solver = std::move(settings.physics);

  merge_restart_copy(setup.output, setup.name);
  expect_separate_paths(setup.output.folder, setup.name, setup.output.elsewhere, options.deck,
                        setup.drbx->restart_input);
}

std::string overview(const Case& setup) {
  const Format& format = *setup.drbx;
  std::set<std::string> tables;
  for (const auto& [path, entry] : parse_document(setup.resolved_deck, setup.name)) {
    if (path.size() > 1 && !std::holds_alternative<Table>(entry.value)) tables.insert(to_toml(parent_of(path)));
  }
  std::vector<std::string> norms;
  for (const auto& [name, value] : format.normalisation) norms.push_back(fmt::format("{}={:.9g}", name, value));
  const Shape cells = setup.model.shape();
  return fmt::format(
      "Tables: {}\nTime: nout={}, timestep={}\nMesh: nx={}, ny={}, nz={}, MXG={}, MYG={}\nComponents: {}\n"
      "Normalisation: {}\n",
      fmt::join(tables, ", "), format.nout, setup.dt, cells[0] + 2 * format.x_guards, cells[1], cells[2],
      format.x_guards, format.y_guards, fmt::join(format.component_labels, ", "), fmt::join(norms, ", "));
}

}  // namespace wholestep::cli::drbx
