#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "frontends/cli/drbx/format.h"
#include "frontends/cli/models/initial_field.h"
#include "frontends/cli/models/model.h"
#include "frontends/cli/options.h"
#include "frontends/cli/run/output_folder.h"
#include "frontends/cli/study/plans.h"
#include "frontends/io/config/config.h"

namespace wholestep::cli {

/// Step numbers stay exact in float64, and sums of two of them cannot overflow.
inline constexpr std::int64_t max_steps = std::int64_t{1} << 53;

inline constexpr const char* precision_key = "runtime.precision";

enum class Verbosity : std::uint8_t { quiet, summary, detailed };

/// What the ranks of an MPI job share of a case.
enum class Sharing : std::uint8_t {
  nothing,
  /// The steps, from and to fields that every rank holds whole.
  work,
  work_and_fields,
};

struct OutputPlan {
  std::filesystem::path folder = "output";
  /// What a run writes besides its history, last fields and pictures. It has either the restart or the checkpoint.
  Outputs records{Output::summary, Output::restart};
  Relocations elsewhere;
  Verbosity verbosity = Verbosity::summary;
  /// Steps between frames; zero for only the first and the last.
  std::int64_t every = 0;
  bool plots = false;
  bool movie = false;
  double restart_seconds = 0;

  [[nodiscard]] bool includes(Output record) const { return std::ranges::find(records, record) != records.end(); }
  [[nodiscard]] std::filesystem::path path(const std::string& case_name, Output output) const {
    return elsewhere.contains(output) ? elsewhere.at(output) : output_path(folder, case_name, output);
  }
};

/// All that a deck asks for, checked.
struct Case {
  /// It starts the name of every output. By default it is the deck's file stem.
  std::string name;
  Model model;
  DType precision = DType::float64;
  /// Its parts are chosen already. It has no grid if the ranks share nothing.
  Sharding sharding;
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
  /// The steps of earlier legs, which led to the restart file that this one starts from. `steps` leaves them out.
  std::int64_t first_step = 0;
  /// Whether the state comes from the folder's restart file, and not from the initial fields.
  bool resumes = false;
  /// That of the initial fields.
  double start_time = 0;
  /// Time averages cover the states that follow this step.
  std::int64_t average_after = 0;
  std::vector<InitialField> fields;
  OutputPlan output;
  std::vector<NamedNumber> numbers;
  std::optional<FitPlan> fit;
  std::optional<UqPlan> uq;
  /// Only for a deck in DRBX's format.
  std::optional<drbx::Format> drbx;
  std::string resolved_deck;
  std::shared_ptr<const Equations> equations;
  /// What making them took. It counts as compiling.
  double folding_seconds = 0;

  [[nodiscard]] std::int64_t last_step() const { return first_step + steps; }
  /// For the rank that has most.
  [[nodiscard]] double estimated_bytes() const;
  /// Collective.
  [[nodiscard]] Tensors initial_fields() const;
  [[nodiscard]] CompileOptions sharded(CompileOptions options) const;
};

/// For the readers of each format.
void read_schedule(const Key& dt, const Key& steps, Case& setup);

/// Throws an InputError for any fault in the deck or its geometry, and for a grid that cannot fit in memory or be
/// shared so. It is collective.
[[nodiscard]] Case read_case(const DeckOptions& options, Sharing sharing = Sharing::nothing);
/// The two halves of that. The first reads only the deck, and the second takes up any restart file and folds.
[[nodiscard]] Case describe_case(const DeckOptions& options, Sharing sharing);
void complete_case(Case& setup, const DeckOptions& options);
[[nodiscard]] Case read_case(const std::filesystem::path& deck_file, const std::vector<std::string>& overrides);

}  // namespace wholestep::cli
