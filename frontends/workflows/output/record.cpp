#include "frontends/workflows/output/record.h"

#include <fmt/core.h>
#include <wholestep/machine.h>

#include "frontends/workflows/common/storage.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::workflows {
namespace {

constexpr int record_format_version = 1;

double steps_per_second(const Summary& summary) {
  return summary.steps_taken > 0 ? summary.steps_taken / summary.costs.stepping_seconds : 0;
}

}  // namespace

Json costs_json(const Costs& costs) {
  const auto [compiled, cached] = count_kernels(costs.programs);
  Json json{
      {"device", name_of(costs.device)},
      {"threads", costs.threads},
      {"seconds",
       {{"compile", costs.compile_seconds}, {"stepping", costs.stepping_seconds}, {"total", costs.total_seconds}}},
      {"kernels", {{"compiled", compiled}, {"cached", cached}}}};
  if (ranks::count() == 1) return json;
  json["ranks"] = ranks::count();
  if (!costs.process_grid.empty()) json["process_grid"] = costs.process_grid;
  return json;
}

Json diagnostics_json(const Tensors& diagnostics, const Model& model) {
  Json values = Json::object();
  for (std::size_t i = 0; i < diagnostics.size(); ++i) values[model.diagnostics()[i].name] = diagnostics[i].item();
  return values;
}

Diagnostics named_diagnostics(const Tensors& diagnostics, const Model& model) {
  Diagnostics values;
  for (std::size_t i = 0; const Quantity& each : model.diagnostics()) values[each.name] = diagnostics.at(i++).item();
  return values;
}

Json record_of(const Setup& setup, const Provenance& provenance, const Json& results) {
  Json record{{"format_version", record_format_version}, {"wholestep_version", version()}, {"case", setup.name()}};
  record.update(results);
  record["precision"] = to_string(setup.precision);
  record["settings"] = provenance.settings;
  record["changes"] = provenance.changes;
  return record;
}

Provenance provenance_in_record(const std::string& text, const std::filesystem::path& file) {
  try {
    const nlohmann::json record = parse_saved_json(text, file);
    return {.settings = record.at("settings").get<Settings>(),
            .changes = record.at("changes").get<std::vector<std::string>>()};
  } catch (const Json::exception&) {
    throw InputError(file.string() + " does not record its settings");
  }
}

Json summary_json(const Summary& summary, const Setup& setup) {
  Json results{{"status", summary.status},
               {"steps", summary.step},
               {"time", summary.provenance.timeline.time_at(summary.step)},
               {"diagnostics", diagnostics_json(summary.diagnostics, setup.model)},
               {"steps_taken", summary.steps_taken},
               {"steps_per_second", steps_per_second(summary)}};
  if (!summary.error.empty()) results["error"] = summary.error;
  results.update(costs_json(summary.costs));
  return record_of(setup, summary.provenance, results);
}

std::string summary_text(const Summary& summary, const Setup& setup, const std::string& findings) {
  std::string text = fmt::format("{} at step {}, t = {:g}\n", setup.name(), summary.step,
                                 summary.provenance.timeline.time_at(summary.step));
  const std::vector<std::string> names = names_of(setup.model.diagnostics());
  std::size_t width = 16;
  for (const std::string& name : names) width = std::max(width, name.size() + 1);
  for (std::size_t i = 0; i < summary.diagnostics.size(); ++i) {
    text += fmt::format("  {:<{}}{: .8g}\n", names[i], width, summary.diagnostics[i].item());
  }
  return text + findings + fmt::format("{} at {:.0f} steps/s\n", costs_text(summary.costs), steps_per_second(summary));
}

}  // namespace wholestep::workflows
