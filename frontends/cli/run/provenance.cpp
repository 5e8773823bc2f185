#include "frontends/cli/run/provenance.h"

#include <fmt/core.h>

#include "frontends/cli/agreement.h"
#include "frontends/cli/console.h"
#include "frontends/cli/run/checksum.h"
#include "frontends/cli/scattered.h"

namespace wholestep::cli {
namespace {

constexpr const char* revision_key = "the revision of the equations";

/// The settings that change how a state evolves, but not what it means.
Settings physics_of(const Case& setup) {
  Settings settings = setup.solver;
  settings[setup.drbx ? "time.timestep" : "time.dt"] = to_toml(setup.dt);
  for (std::size_t i = 0; i < setup.parameters.size(); ++i) {
    settings[setup.model.parameters[i].key()] = to_toml(setup.parameters[i]);
  }
  return settings;
}

/// Keeps results of the first release apart from ours, where a correction has changed them.
void set_revision(Settings& settings, const Case& setup) {
  if (setup.model.was_corrected && setup.model.was_corrected(setup.parameters)) settings[revision_key] = "2";
}

void set_schedule(Settings& settings, const Case& setup) {
  settings[setup.drbx ? "time.nout" : "time.steps"] = to_toml(setup.steps);
  if (setup.drbx) settings["restart.completed_steps"] = to_toml(setup.first_step);
  settings["output.every"] = to_toml(setup.output.every);
}

/// A longer run passes through the same frames, so the length has no part in it.
std::string digest_of(const Settings& settings) {
  Checksum checksum;
  for (const auto& [key, value] : settings) {
    if (key != "time.steps" && key != "time.nout") checksum.add(key).add(value);
  }
  return checksum.text();
}

}  // namespace

Settings::value_type setting_of(const InitialField& field, const Tensor& values) {
  Checksum checksum;
  read_on_lead({values}, [&](const std::vector<io::LazyArray>& arrays) { checksum.add(arrays.front()); });
  return {"fields." + field.name, "checksum " + from_lead(checksum).text()};
}

Settings settings_of(const Case& setup) {
  Settings settings = setup.structure;
  settings.merge(physics_of(setup));
  set_revision(settings, setup);
  set_schedule(settings, setup);
  return settings;
}

Provenance provenance_of(const Case& setup, const Tensors& initial_fields) {
  Settings settings = settings_of(setup);
  for (std::size_t i = 0; i < initial_fields.size(); ++i)
    settings.insert(setting_of(setup.fields[i], initial_fields[i]));
  if (setup.drbx) settings["restart.current_time"] = to_toml(setup.start_time);
  return {.settings = settings, .timeline = {setup.first_step, setup.start_time, setup.dt}, .run = digest_of(settings)};
}

Provenance continued(Provenance earlier, const Case& setup, std::int64_t step) {
  Provenance result = std::move(earlier);
  const bool is_of_first_release = result.run.empty();
  if (is_of_first_release) result.run = digest_of(result.settings);
  set_revision(result.settings, setup);
  if (is_of_first_release && result.settings.contains(revision_key)) {
    result.changes.push_back(fmt::format("{} from 1 to 2 at step {}", revision_key, step));
    warn("resuming changes " + result.changes.back() + "; CHANGELOG.md says how");
  }
  for (const auto& [key, value] : physics_of(setup)) {
    std::string& recorded = result.settings[key];
    if (recorded == value) continue;
    result.changes.push_back(fmt::format("{} from {} to {} at step {}", key, recorded, value, step));
    warn("resuming changes " + result.changes.back());
    recorded = value;
  }
  set_schedule(result.settings, setup);
  if (result.timeline.dt != setup.dt) result.timeline = {step, result.timeline.time_at(step), setup.dt};
  return result;
}

std::vector<std::string> differences(const Settings& theirs, const Settings& ours) {
  std::vector<std::string> found;
  for (const auto& [key, value] : ours) {
    const std::string other = theirs.contains(key) ? theirs.at(key) : "absent";
    if (other != value) found.push_back(fmt::format("{} is {} there and {} here", key, other, value));
  }
  for (const auto& [key, value] : theirs) {
    // The geometry has keys with no default, such as a limiter's.
    if (key.starts_with("geometry.") && !ours.contains(key))
      found.push_back(fmt::format("{} is {} there and absent here", key, value));
  }
  return found;
}

}  // namespace wholestep::cli
