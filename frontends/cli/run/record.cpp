#include "frontends/cli/run/record.h"

#include <fmt/core.h>
#include <wholestep/machine.h>

#include "frontends/cli/console.h"
#include "frontends/cli/run/read_back.h"
#include "frontends/io/file.h"

namespace wholestep::cli {

namespace {

constexpr int format_version = 1;

}  // namespace

Json costs_json(const Costs& costs) {
  const auto [compiled, cached] = count_kernels(costs.programs);
  Json json{
      {"device", costs.device},
      {"threads", costs.threads},
      {"seconds",
       {{"compile", costs.compile_seconds}, {"stepping", costs.stepping_seconds}, {"total", costs.total_seconds}}},
      {"kernels", {{"compiled", compiled}, {"cached", cached}}}};
  if (ranks::count() == 1) return json;
  json["ranks"] = ranks::count();
  if (!costs.process_grid.empty()) json["process_grid"] = costs.process_grid;
  return json;
}

std::string costs_text(const Costs& costs) {
  return fmt::format("{} in all: {} compiling, {} stepping", format_duration(costs.total_seconds),
                     format_duration(costs.compile_seconds), format_duration(costs.stepping_seconds));
}

Json diagnostics_json(const Tensors& diagnostics, const Model& model) {
  Json values;
  for (std::size_t i = 0; i < diagnostics.size(); ++i) values[model.diagnostics[i].name] = diagnostics[i].item();
  return values;
}

Json record_of(const Case& setup, const Provenance& provenance, const Json& results) {
  Json record{{"format_version", format_version}, {"wholestep_version", version()}, {"case", setup.name}};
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

// The name of a case is that of a file, which need not be UTF-8.
std::string json_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

void write_json(const std::filesystem::path& file, const Json& json) { io::write_file(file, json_text(json)); }

}  // namespace wholestep::cli
