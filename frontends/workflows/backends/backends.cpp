#include "frontends/workflows/backends/backends.h"

#include "frontends/workflows/backends/translation.h"

namespace wholestep::workflows::backends {
namespace {

struct Backend {
  std::string name;
  void (*read)(Translation&);
};

Backend backend_of(Config& deck) {
  const std::vector<Backend> known{
      {"hasegawa_wakatani", read_drift_waves},         {"sol_flux_tube", read_sol_flux_tube},
      {"sol_recycling", read_sol_recycling},           {"detachment_sd1d", read_detachment_sd1d},
      {"fci_differentiable", read_fci_differentiable}, {"stellarator_turbulence", read_stellarator_turbulence}};
  const Key key = deck["model"]["backend"];
  if (!key.given())
    throw InputError(deck.misspelling_of("model.backend") + " is unknown; did you mean 'model.backend'?");
  return *std::ranges::find(known, key.one_of(names_of(known)), &Backend::name);
}

/// All that has been read, but for what a run may change as it is resumed.
Settings structure_of(const Config& deck, const Setup& setup) {
  Settings settings = deck.settings();
  for (const auto& [name, key] : setup.model.parameter_keys) settings.erase(to_toml(key));
  for (const Path& key : {setup.dt_key, setup.steps_key, Path{"run", "cfl"}}) settings.erase(to_toml(key));
  return settings;
}

void read_outputs(Translation& translation) {
  Setup& setup = translation.setup;
  setup.output.records = {Output::arrays, Output::summary, Output::restart};
  setup.output.has_plain_arrays = true;
  const Key directory = translation.deck["output"]["directory"];
  const Key name = translation.deck["output"]["case_name"];
  translation.entry(directory.path()) = directory.given() ? Json(directory.text()) : Json();
  translation.entry(name.path()) = name.given() ? Json(name.text()) : Json();
  if (name.given()) {
    setup.output.case_name = name.text();
    expect_case_name(setup.name(), name.context());
  }
  if (directory.given()) {
    setup.output.folder = directory.file();
    return;
  }
  // Only the options settle the name.
  setup.find_start = [](Setup& prepared, const Options& options, Use use, Reporter& reporter) {
    if (!options.output_dir) prepared.output.folder /= prepared.name();
    resume_if_asked(prepared, options, use, reporter);
  };
}

}  // namespace

bool is_in_format(Config& deck) {
  return !deck["model"]["kind"].given() && !deck.misspelling_of("model.backend").empty();
}

drbx::TranslatedCase translate(Config& deck) {
  const Backend backend = backend_of(deck);
  Translation translation(deck);
  backend.read(translation);
  translation.setup.structure = structure_of(deck, translation.setup);
  translation.setup.mesh_context = deck["model"]["backend"].origin() + ": the grid";
  translation.one_of({"runtime", "precision"}, {"float64"});
  read_outputs(translation);
  translation.setup.writer = make_writer(backend.name, translation.config, translation.report);
  return {translation.setup, translation.finish};
}

}  // namespace wholestep::workflows::backends
