#pragma once

#include <wholestep/case.h>

#include <algorithm>

#include "frontends/workflows/case/initial_field.h"
#include "frontends/workflows/case/method.h"
#include "frontends/workflows/common/placement.h"
#include "frontends/workflows/output/writer.h"
#include "frontends/workflows/study/plans.h"

namespace wholestep::workflows {

/// Step numbers stay exact in float64, and sums of two of them cannot overflow.
inline constexpr std::int64_t max_steps = std::int64_t{1} << 53;

inline constexpr const char* precision_key = "runtime.precision";

struct OutputPlan : OutputPaths {
  /// What a run writes besides its history, last fields and pictures. It has either the restart or the checkpoint.
  Outputs records{Output::summary, Output::restart};
  Verbosity verbosity = Verbosity::summary;
  /// Steps between frames; zero for only the first and the last.
  std::int64_t every = 0;
  /// Steps between the samples of the traces; zero for none.
  std::int64_t trace_every = 0;
  /// The axes along which they have spectra.
  std::vector<std::string> spectra;
  bool plots = false;
  bool movie = false;
  double restart_seconds = 0;

  [[nodiscard]] bool includes(Output record) const { return std::ranges::find(records, record) != records.end(); }
};

/// What a provenance calls the settings of time. The last two are for a case that may start where another ended.
struct TimeSettings {
  std::string dt = "time.dt";
  std::string steps = "time.steps";
  std::optional<std::string> first_step;
  std::optional<std::string> start_time;
};

/// The deck's time.end, and its time.dt as the longest step.
struct Deadline {
  double time = 0;
  double longest_step = 0;

  /// The number and the length of the equal steps that reach it.
  [[nodiscard]] std::pair<std::int64_t, double> steps_from(double start) const;
};

/// What a workflow does with a case, which decides what the ranks of an MPI job share of it.
enum class Use : std::uint8_t {
  /// They share the steps and the fields. Only the first of these two may go on from the output folder.
  run,
  check_of_run,
  /// They share the steps, from and to fields that every rank holds whole.
  derivatives,
  /// Each rank makes whole runs of its own.
  ensemble,
};

/// Collective. Sets `resumes` if the options ask for it. It is an InputError to resume a run that began otherwise.
void resume_if_asked(Setup& setup, const Options& options, Use use, Reporter& reporter);

/// What a Case holds. A workflow works on a copy, which `prepare` completes.
struct Setup {
  Model model;
  DType precision = DType::float64;
  /// The settings that give a state its meaning: the model, the geometry, the mesh and the precision.
  Settings structure;
  /// The other settings of the steps, such as those of [solver], which may change in the course of a run.
  Settings solver;
  /// Whether the system or the integrator is a program's own, so that no setting identifies the steps.
  bool has_own_equations = false;
  /// In the system's order, as are the fields.
  std::vector<double> parameters;
  std::vector<InitialField> fields;

  double dt = 0;
  std::int64_t steps = 0;
  /// Where the deck gives those two.
  Path dt_key;
  Path steps_key;
  /// A key and its value, where the deck sets dt only through a number in proportion to it.
  std::optional<std::pair<Path, double>> step_factor;
  std::optional<Deadline> deadline;
  TimeSettings time_settings;
  MethodPlan method;
  /// What to refuse a run with, for a deck that has no times. It can still have steady states and modes.
  std::string lacks_schedule;
  bool seeks_steady_state = false;
  /// Time averages cover the states that follow this step.
  std::int64_t average_after = 0;
  /// Whether a run finds them.
  bool averages = false;

  OutputPlan output;
  std::shared_ptr<const Writer> writer = std::make_shared<const Writer>();
  std::vector<NamedNumber> numbers;
  GradPlan grad;
  std::optional<FitPlan> fit;
  std::optional<UqPlan> uq;

  /// What messages call the deck, and its mesh.
  std::string deck_name;
  std::string mesh_context;
  std::string resolved_deck;
  /// Lines for `inspect`.
  std::string overview;
  std::vector<std::string> warnings;
  /// Files that must not be replaced, besides those of the fields and the targets.
  std::vector<InputFile> inputs;
  /// Sets the five members that follow, and may replace the fields.
  std::function<void(Setup&, const Options&, Use, Reporter&)> find_start = resume_if_asked;

  /// Whether the state comes from the folder's restart file, and not from the initial fields.
  bool resumes = false;
  /// The steps of earlier legs, which led to the restart file that this one starts from. `steps` leaves them out.
  std::int64_t first_step = 0;
  double start_time = 0;
  /// The checksum of that file, and its path if the run is to write over it.
  std::string origin;
  std::optional<std::filesystem::path> replaced_input;

  /// Its parts are chosen already. It has no grid if the ranks share nothing.
  Sharding sharding;
  std::optional<Evolution> evolution;
  /// What making that took. It counts as compiling.
  double folding_seconds = 0;

  [[nodiscard]] const std::string& name() const { return output.case_name; }
  [[nodiscard]] std::int64_t last_step() const { return first_step + steps; }
  [[nodiscard]] Tensors parameter_tensors() const { return {parameters.begin(), parameters.end()}; }
  [[nodiscard]] NamedTensors named_parameters() const {
    return {names_of(model.system.parameters), parameter_tensors()};
  }
  /// For the rank that has most.
  [[nodiscard]] double estimated_bytes() const;
  /// Collective.
  [[nodiscard]] Tensors initial_fields() const;
  [[nodiscard]] CompileOptions sharded(CompileOptions options) const;
};

/// For the readers of each format of deck.
void read_schedule(const Key& dt, const Key& steps, Setup& setup);

/// For a workflow that takes none.
[[nodiscard]] Setup without_steps(Setup setup);

/// Throws an InputError unless this process may use so many bytes.
void expect_to_fit_in_memory(const Setup& setup, double bytes);

/// Collective. Shares the case among the ranks, finds where it starts, and folds its equations. Throws an InputError
/// for a geometry that cannot be used, and for a grid that cannot fit in memory or be shared so.
[[nodiscard]] Setup prepare(const Case& subject, const Options& options, Use use, Reporter& reporter);

}  // namespace wholestep::workflows
