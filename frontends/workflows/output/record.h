#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/output/provenance.h"

// What the JSON files of all the workflows have in common.

namespace wholestep::workflows {

/// The lead speaks for an MPI job.
[[nodiscard]] Json costs_json(const Costs& costs);

[[nodiscard]] Json diagnostics_json(const Tensors& diagnostics, const Model& model);
[[nodiscard]] Diagnostics named_diagnostics(const Tensors& diagnostics, const Model& model);

/// The entries of `results`, between those that say who wrote them and which case they belong to.
[[nodiscard]] Json record_of(const Setup& setup, const Provenance& provenance, const Json& results);
/// The settings and changes in the text of a record. Any other text is an InputError that names `file`.
[[nodiscard]] Provenance provenance_in_record(const std::string& text, const std::filesystem::path& file);

/// How a run ended, and what it cost.
struct Summary {
  /// "finished", "interrupted" or "failed".
  std::string status;
  /// Empty unless it failed.
  std::string error;
  /// The step that the diagnostics belong to, counted over all the legs of a resumed run.
  std::int64_t step = 0;
  Tensors diagnostics;
  Provenance provenance;

  // These describe this process alone.
  std::int64_t steps_taken = 0;
  Costs costs;
};

[[nodiscard]] Json summary_json(const Summary& summary, const Setup& setup);

/// The same for people, in a few lines. Any `findings` follow the diagnostics.
[[nodiscard]] std::string summary_text(const Summary& summary, const Setup& setup, const std::string& findings);

}  // namespace wholestep::workflows
