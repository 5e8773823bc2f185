#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "frontends/cli/deck/deck.h"
#include "frontends/cli/models/initial_field.h"
#include "frontends/cli/models/model.h"
#include "frontends/cli/study/plans.h"

namespace wholestep::cli {

struct OutputPlan {
  /// Steps between frames; zero for only the first and the last.
  std::int64_t every = 0;
  bool plots = false;
  bool movie = false;
  double restart_seconds = 0;
};

/// All that a deck asks for, checked.
struct Case {
  /// The deck's file stem, which starts the name of every output.
  std::string name;
  Model model;
  DType precision = DType::float64;
  /// The settings that give a state its meaning: the model, the geometry, the mesh and the precision.
  Settings structure;
  /// Those of [solver], which may change in the course of a run.
  Settings solver;
  /// In the model's order, as are the fields.
  std::vector<double> parameters;
  double dt = 0;
  std::int64_t steps = 0;
  /// Where the deck gives those two.
  Path dt_key;
  Path steps_key;
  /// Time averages cover the states that follow this step.
  std::int64_t average_after = 0;
  std::vector<InitialField> fields;
  OutputPlan output;
  std::vector<NamedNumber> numbers;
  std::optional<FitPlan> fit;
  std::optional<UqPlan> uq;
  std::string resolved_deck;
  std::shared_ptr<const Equations> equations;
  /// What making them took. It counts as compiling.
  double folding_seconds = 0;

  [[nodiscard]] double estimated_bytes() const;
  [[nodiscard]] Tensors initial_fields() const;
};

/// Throws an InputError for any fault in the deck or its geometry, and for a grid that cannot fit in memory.
[[nodiscard]] Case read_case(const std::filesystem::path& deck_file, const std::vector<std::string>& overrides,
                             int threads = 0);

}  // namespace wholestep::cli
