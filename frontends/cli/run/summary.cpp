#include "frontends/cli/run/summary.h"

#include <fmt/core.h>
#include <wholestep/system.h>

#include <nlohmann/json.hpp>

#include "frontends/cli/console.h"

namespace wholestep::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

double steps_per_second(const Summary& summary) {
  return summary.steps_taken > 0 ? summary.steps_taken / summary.stepping_seconds : 0;
}

Json diagnostics_of(const Summary& summary, const Model& model) {
  Json values;
  for (std::size_t i = 0; i < summary.diagnostics.size(); ++i) {
    values[model.diagnostics[i].name] = summary.diagnostics[i].item();
  }
  return values;
}

Json kernel_counts(const Simulation& simulation) {
  int compiled = 0;
  int cached = 0;
  for (const ProgramReport& program : simulation.reports()) {
    compiled += program.report.kernels_compiled;
    cached += program.report.kernels_cached;
  }
  return {{"compiled", compiled}, {"cached", cached}};
}

}  // namespace

std::string summary_json(const Summary& summary, const Case& setup, const Simulation& simulation) {
  Json json{{"format_version", format_version},
            {"wholestep_version", version()},
            {"case", setup.name},
            {"status", summary.status},
            {"steps", summary.step},
            {"time", summary.provenance.timeline.time_at(summary.step)},
            {"diagnostics", diagnostics_of(summary, setup.model)},
            {"changes", summary.provenance.changes},
            {"precision", to_string(setup.precision)},
            {"device", summary.device},
            {"threads", simulation.threads()},
            {"steps_taken", summary.steps_taken},
            {"steps_per_second", steps_per_second(summary)},
            {"seconds",
             {{"compile", simulation.compile_seconds()},
              {"stepping", summary.stepping_seconds},
              {"total", summary.total_seconds}}},
            {"kernels", kernel_counts(simulation)}};
  if (!summary.error.empty()) json["error"] = summary.error;
  // The name of a case is that of a file, which need not be UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string summary_text(const Summary& summary, const Case& setup, const Simulation& simulation) {
  std::string text = fmt::format("{} at step {}, t = {:g}\n", setup.name, summary.step,
                                 summary.provenance.timeline.time_at(summary.step));
  for (std::size_t i = 0; i < summary.diagnostics.size(); ++i) {
    text += fmt::format("  {:<16}{: .8g}\n", setup.model.diagnostics[i].name, summary.diagnostics[i].item());
  }
  return text + fmt::format("{} in all: {} compiling, {} stepping at {:.0f} steps/s\n",
                            format_duration(summary.total_seconds), format_duration(simulation.compile_seconds()),
                            format_duration(summary.stepping_seconds), steps_per_second(summary));
}

}  // namespace wholestep::cli
