#include "frontends/cli/run/summary.h"

#include <fmt/core.h>

namespace wholestep::cli {
namespace {

double steps_per_second(const Summary& summary) {
  return summary.steps_taken > 0 ? summary.steps_taken / summary.costs.stepping_seconds : 0;
}

}  // namespace

Json summary_json(const Summary& summary, const Case& setup) {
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

std::string summary_text(const Summary& summary, const Case& setup) {
  std::string text = fmt::format("{} at step {}, t = {:g}\n", setup.name, summary.step,
                                 summary.provenance.timeline.time_at(summary.step));
  for (std::size_t i = 0; i < summary.diagnostics.size(); ++i) {
    text += fmt::format("  {:<16}{: .8g}\n", setup.model.diagnostics[i].name, summary.diagnostics[i].item());
  }
  return text + fmt::format("{} at {:.0f} steps/s\n", costs_text(summary.costs), steps_per_second(summary));
}

}  // namespace wholestep::cli
