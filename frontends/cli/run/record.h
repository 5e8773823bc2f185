#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "frontends/cli/run/provenance.h"
#include "frontends/cli/simulation.h"

// What the JSON files of all the commands have in common.

namespace wholestep::cli {

using Json = nlohmann::ordered_json;

/// What a process has spent, and on what. The lead speaks for an MPI job.
struct Costs {
  std::string device;
  int threads = 0;
  /// The ranks along each axis, if they share the grid.
  Shape process_grid;
  std::vector<ProgramReport> programs;
  double compile_seconds = 0;
  double stepping_seconds = 0;
  double total_seconds = 0;
};

[[nodiscard]] Json costs_json(const Costs& costs);
/// Such as "3.00 s in all: 0.50 s compiling, 2.40 s stepping".
[[nodiscard]] std::string costs_text(const Costs& costs);

[[nodiscard]] Json diagnostics_json(const Tensors& diagnostics, const Model& model);

/// The entries of `results`, between those that say who wrote them and which case they belong to.
[[nodiscard]] Json record_of(const Case& setup, const Provenance& provenance, const Json& results);
/// The settings and changes in the text of a record. Any other text is an InputError that names `file`.
[[nodiscard]] Provenance provenance_in_record(const std::string& text, const std::filesystem::path& file);

[[nodiscard]] std::string json_text(const Json& json);
/// Atomically.
void write_json(const std::filesystem::path& file, const Json& json);

}  // namespace wholestep::cli
