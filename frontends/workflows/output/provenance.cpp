#include "frontends/workflows/output/provenance.h"

#include <fmt/core.h>

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/storage.h"

namespace wholestep::workflows {
namespace {

constexpr const char* revision_key = "the revision of the equations";

/// The settings that change how a state evolves, but not what it means.
Settings physics_of(const Setup& setup) {
  Settings settings = setup.solver;
  settings[setup.time_settings.dt] = to_toml(setup.dt);
  for (std::size_t i = 0; i < setup.parameters.size(); ++i) {
    settings[setup.model.key_of(setup.model.system.parameters[i])] = to_toml(setup.parameters[i]);
  }
  return settings;
}

/// Keeps results of the first release apart from ours, where a correction has changed them.
void set_revision(Settings& settings, const Setup& setup) {
  if (setup.model.was_corrected && setup.model.was_corrected(setup.named_parameters())) settings[revision_key] = "2";
}

void set_schedule(Settings& settings, const Setup& setup) {
  settings[setup.time_settings.steps] = to_toml(setup.steps);
  if (const auto& name = setup.time_settings.first_step) settings[*name] = to_toml(setup.first_step);
  settings["output.every"] = to_toml(setup.output.every);
}

/// A longer run passes through the same frames, so the length has no part in it.
std::string digest_of(const Settings& settings, const Setup& setup) {
  Checksum checksum;
  for (const auto& [key, value] : settings) {
    if (key != setup.time_settings.steps) checksum.add(key).add(value);
  }
  return checksum.text();
}

}  // namespace

Settings::value_type setting_of(const InitialField& field, const Tensor& values) {
  Checksum checksum;
  read_on_lead({values}, [&](const std::vector<io::LazyArray>& arrays) { checksum.add(arrays.front()); });
  return {"fields." + field.name, "checksum " + from_lead(checksum).text()};
}

Settings settings_of(const Setup& setup) {
  Settings settings = setup.structure;
  settings.merge(physics_of(setup));
  set_revision(settings, setup);
  set_schedule(settings, setup);
  return settings;
}

Provenance provenance_of(const Setup& setup, const Tensors& initial_fields) {
  Settings settings = settings_of(setup);
  for (std::size_t i = 0; i < initial_fields.size(); ++i)
    settings.insert(setting_of(setup.fields[i], initial_fields[i]));
  if (const auto& name = setup.time_settings.start_time) settings[*name] = to_toml(setup.start_time);
  return {.settings = settings,
          .timeline = {setup.first_step, setup.start_time, setup.dt},
          .run = digest_of(settings, setup)};
}

Provenance continued(Provenance earlier, const Setup& setup, std::int64_t step, Reporter& reporter) {
  Provenance result = std::move(earlier);
  const bool is_of_first_release = result.run.empty();
  if (is_of_first_release) result.run = digest_of(result.settings, setup);
  set_revision(result.settings, setup);
  if (is_of_first_release && result.settings.contains(revision_key)) {
    result.changes.push_back(fmt::format("{} from 1 to 2 at step {}", revision_key, step));
    reporter.warn("resuming changes " + result.changes.back() + "; CHANGELOG.md says how");
  }
  for (const auto& [key, value] : physics_of(setup)) {
    std::string& recorded = result.settings[key];
    if (recorded == value) continue;
    result.changes.push_back(fmt::format("{} from {} to {} at step {}", key, recorded, value, step));
    reporter.warn("resuming changes " + result.changes.back());
    recorded = value;
  }
  set_schedule(result.settings, setup);
  if (result.timeline.dt != setup.dt) result.timeline = {step, result.timeline.time_at(step), setup.dt};
  return result;
}

}  // namespace wholestep::workflows
