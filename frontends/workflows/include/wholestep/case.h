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

struct RunResult : Result {
  Frame last;
  /// If the observer stopped the run: where, and how to go on.
  std::optional<std::string> interruption;
};

/// A run that is refused or that fails throws, and leaves what is needed to resume it.
RunResult run(const Case& subject, const Options& options = {}, const Observer& observer = {});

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
};

GradResult grad(const Case& subject, const GradientRequest& request, const Options& options = {},
                const Observer& observer = {});

struct FitResult : Result {
  /// The free numbers and fields at the best point, and the loss and the last diagnostics there.
  NamedTensors values;
  double loss = 0;
  Diagnostics diagnostics;
  /// At the start, and after each iteration.
  std::vector<double> losses;
  std::string stopped_because;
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
};

/// As the deck's [uq] asks.
UqResult uq(const Case& subject, const Options& options = {}, const Observer& observer = {});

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
