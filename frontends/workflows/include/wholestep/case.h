#pragma once

#include <memory>
#include <string_view>

#include <wholestep/workflow.h>

#include "frontends/io/config/config.h"

// A case from a deck, and what can be done with it. Each function does what the command of its name does.

namespace wholestep {
namespace workflows {
struct Setup;
}

using config::Config;

enum class Verbosity : std::uint8_t { quiet, summary, detailed };

/// A system, its initial state, its time steps, its outputs and its studies, checked. Nothing has been compiled or
/// allocated for it, and it never changes.
class Case {
 public:
  explicit Case(std::shared_ptr<const workflows::Setup> setup) : setup_(std::move(setup)) {}

  /// It starts the name of every output. By default it is the deck's file stem.
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const System& system() const;
  [[nodiscard]] const Integrator& integrator() const;
  [[nodiscard]] std::map<std::string, double> parameters() const;
  [[nodiscard]] double dt() const;
  [[nodiscard]] std::int64_t steps() const;
  /// With overrides applied, defaults filled in and paths absolute.
  [[nodiscard]] const std::string& deck() const;
  /// How much the deck asks to be told of a run.
  [[nodiscard]] Verbosity verbosity() const;

  [[nodiscard]] const workflows::Setup& setup() const { return *setup_; }

 private:
  std::shared_ptr<const workflows::Setup> setup_;
};

/// What a program brings to a deck.
struct Supplied {
  /// In place of [model] and [mesh]. The deck's other tables then apply to it.
  std::optional<System> system;
  /// By default the model's own choice, and RK4 for a system that is supplied.
  std::optional<Integrator> integrator;
  /// Initial values on the grid, for fields that the deck leaves out.
  NamedTensors fields;
};

/// Each override is "table.key=value". Any fault in the deck, such as a key that nothing reads, is an InputError.
[[nodiscard]] Case load(const std::filesystem::path& deck, const std::vector<std::string>& overrides = {},
                        const Supplied& supplied = {});
/// For a deck in memory, or one from which the caller has read keys of its own.
[[nodiscard]] Case load(Config deck, const Supplied& supplied = {});

/// A mean over time, with a standard error that allows for the correlation of the samples.
struct Average {
  Tensor mean;
  Tensor error;
  /// These two are only for a diagnostic. The verdict is "settled", "drifting" or "too short".
  double correlation_time = 0;
  std::string verdict;
};

struct RunResult : Result {
  Frame last;
  /// If the observer stopped the run: where, and how to go on.
  std::optional<std::string> interruption;
  /// If the deck sets time.average_after: of each diagnostic, each profile, and any "spectrum_" and a field.
  std::map<std::string, Average> averages;
  /// Where those spectra lie.
  std::vector<double> wavenumbers;
};

/// A run that is refused or that fails throws, and leaves what is needed to resume it.
RunResult run(const Case& subject, const Options& options = {}, const Observer& observer = {});

/// The same case, with Newton's method from its initial fields in place of its steps. Every workflow takes it, and
/// derivatives are then implicit.
[[nodiscard]] Case at_steady_state(const Case& subject);

/// `run` of that, with its pictures. If Newton's method does not converge, it throws and writes nothing.
RunResult steady(const Case& subject, const Options& options = {}, const Observer& observer = {});

struct ModesResult : Result {
  /// By falling real part.
  std::vector<std::complex<double>> eigenvalues;
  /// What its .npz file holds: "mode_" and each field, and for a homogeneous periodic state "dispersion", "kx" and so
  /// on.
  NamedTensors arrays;
};

/// The leading eigenvalues and modes of the rates, linearised about the initial fields, in float64.
ModesResult modes(const Case& subject, std::int64_t count = 6, const Options& options = {},
                  const Observer& observer = {});

struct GradientRequest {
  /// A diagnostic of the last state, "average_" and its name for its time average, or "misfit".
  std::string of;
  /// Parameters, other numbers of the deck, and initial fields.
  std::vector<std::string> with_respect_to;
};

struct GradResult : Result {
  double value = 0;
  NamedTensors derivatives;
  /// Of the last state.
  Diagnostics diagnostics;
  /// Whether the derivatives hold only for changes far below a percent.
  bool is_chaotic = false;
  /// Only if they come from an ensemble of runs: the standard errors of the value, and of each derivative.
  double value_error = 0;
  std::map<std::string, double> errors;
};

GradResult grad(const Case& subject, const GradientRequest& request, const Options& options = {},
                const Observer& observer = {});

/// How well a fit meets its targets, and how well those determine its unknowns.
struct FitStatistics {
  /// Of the targets that have a sigma. If none has, the two are equal, and test nothing.
  double chi_squared = 0;
  std::int64_t degrees_of_freedom = 0;
  /// From the residuals, for each target that the deck gives no sigma.
  std::map<std::string, double> estimated_sigmas;
  /// The standard uncertainty of each free number and field. It is infinite where the targets do not determine it.
  NamedTensors uncertainties;
  /// The free numbers, in the order of the rows and columns of these two.
  std::vector<std::string> numbers;
  Tensor covariance;
  Tensor correlations;
};

struct FitResult : Result {
  /// The free numbers and fields at the best point, and the loss and the last diagnostics there.
  NamedTensors values;
  double loss = 0;
  Diagnostics diagnostics;
  /// At the start, and after each iteration.
  std::vector<double> losses;
  std::string stopped_because;
  /// If there are none, the summary says why.
  std::optional<FitStatistics> statistics;
};

/// As the deck's [fit] asks.
FitResult fit(const Case& subject, const Options& options = {}, const Observer& observer = {});

/// What samples say of a distribution. The errors are standard errors, from the samples themselves.
struct Estimate {
  double mean = 0;
  double mean_error = 0;
  double sigma = 0;
  double sigma_error = 0;
};

/// What `uq` finds of one number.
struct Spread {
  double value = 0;
  /// By each uncertain input. These two are NaN where they would mislead.
  std::vector<double> derivatives;
  double linear_sigma = 0;
  std::vector<double> samples;
  Estimate sampled;
};

struct UqResult : Result {
  /// The names of the uncertain numbers.
  std::vector<std::string> inputs;
  /// For each objective one spread, or for a profile one at each of its points.
  std::map<std::string, std::vector<Spread>> spreads;
  /// Of each objective.
  std::map<std::string, Shape> shapes;
};

/// As the deck's [uq] asks.
UqResult uq(const Case& subject, const Options& options = {}, const Observer& observer = {});

/// A number that a study can vary, and the values to give it.
struct ScanAxis {
  std::string name;
  std::vector<double> values;
};

/// From "alpha=0.1,1,5", or from "alpha=0.5:2:4" for 4 evenly spaced values. Any other text is an InputError.
[[nodiscard]] ScanAxis parse_scan_axis(const std::string& text);

struct LabelledArray {
  std::vector<std::string> axes;
  Tensor values;
};

struct ScanResult : Result {
  /// What its netCDF file holds. A coordinate is its own axis.
  std::map<std::string, LabelledArray> variables;
  /// Why each case failed, or an empty text. The last axis varies fastest.
  std::vector<std::string> failures;
};

/// The command `scan`: a run for each combination of the values. It throws only if all of them fail.
ScanResult parameter_scan(const Case& subject, const std::vector<ScanAxis>& axes, const Options& options = {},
                          const Observer& observer = {});

/// Checks and compiles all that a run would. The summary is the resolved deck, with its kernels and memory as comments.
[[nodiscard]] Result inspect(const Case& subject, const Options& options = {}, const Observer& observer = {});
/// The time step at a stage of compilation, as Program::dump gives it.
[[nodiscard]] std::string dump(const Case& subject, std::string_view stage, const Options& options = {},
                               const Observer& observer = {});

struct CompileRequest {
  /// To compile what `grad` computes, and not what `run` does.
  std::optional<GradientRequest> gradient;
  /// To save it as one program that runs with no compiler, and not in the cache.
  std::optional<std::filesystem::path> export_file;
};

/// The command `compile`. Nothing runs.
Result compile_ahead(const Case& subject, const CompileRequest& request = {}, const Options& options = {},
                     const Observer& observer = {});

}  // namespace wholestep
