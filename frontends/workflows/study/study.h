#pragma once

#include <wholestep/case.h>
#include <wholestep/compile.h>

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "frontends/workflows/common/placement.h"
#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/common/storage.h"
#include "frontends/workflows/output/folder.h"
#include "frontends/workflows/output/record.h"
#include "frontends/workflows/study/objective.h"

namespace wholestep::workflows {

/// The `stopped_because` of a search that has not ended of itself.
inline constexpr const char* still_running = "running";
inline constexpr const char* was_interrupted = "interrupted";
/// The one setting of a study that --resume may change.
inline constexpr const char* iterations_key = "fit.iterations";

/// What grad, fit, uq and scan share: a case, the right to write its results, and the account of what was spent on it.
class Study {
 public:
  Study(const Case& subject, const Options& options, Use use, Reporter& reporter);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Reporter& reporter() const { return reporter_; }
  [[nodiscard]] const CompileOptions& compile_options() const { return placement_.compile; }
  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] const Conditions& conditions() const { return conditions_; }
  [[nodiscard]] const Provenance& provenance() const { return provenance_; }

  /// Says what the study varies, which completes its conditions.
  void vary(const std::vector<Input>& inputs) { conditions_.numbers = numbers_among(inputs); }

  /// Claims the outputs and announces the case. It comes after the checks that need no folder, so that a study which
  /// they refuse does not create one. Nothing is replaced until there is a result to take its place.
  /// Each witness comes after its results, and those of the study's own progress come first. `settings` are all that
  /// decides the results, besides the case.
  void begin(Outputs results, Output profile_trace, Settings settings);
  [[nodiscard]] const OutputFolder& folder() const { return *folder_; }
  /// Of what the folder holds of this study already.
  [[nodiscard]] Standing standing() const { return claim_->standing(); }
  /// On the lead: the results as a record to write. Those of any other study of the case are put aside for it.
  [[nodiscard]] Json make_record(Json results);

  /// Those of the initial fields.
  [[nodiscard]] const Tensors& first_diagnostics() const { return first_diagnostics_; }

  /// Compiles `function` for arguments like these, and returns it as a function whose calls count as stepping.
  template <class Function, class... Arguments>
  [[nodiscard]] auto compile(std::string purpose, Function function, const Arguments&... arguments) {
    const Program program = add_program(std::move(purpose), std::move(function), placement_.compile, arguments...);
    return [this, program](const Arguments&... values) {
      const Stopwatch stopwatch;
      auto result = program(values...);
      stepping_seconds_ += stopwatch.seconds();
      return result;
    };
  }
  /// The same with other options, for a caller that keeps the time itself.
  template <class Function, class... Arguments>
  Program<Function> add_program(std::string purpose, Function function, const CompileOptions& options,
                                const Arguments&... arguments) {
    const Stopwatch stopwatch;
    Program program(std::move(function), options);
    program.prepare(arguments...);
    compile_seconds_ += stopwatch.seconds();
    programs_.push_back({std::move(purpose), [program] { return program.report(); }});
    return program;
  }
  void add_stepping(double seconds) { stepping_seconds_ += seconds; }
  /// For runs that are made once.
  [[nodiscard]] Runner runner(const std::string& purpose);
  /// Of the program that was compiled last.
  [[nodiscard]] Report last_report() const { return programs_.back().report(); }
  [[nodiscard]] Costs costs() const;

  /// Once the results are written: writes any profile, and adds the costs and the names of the files to `findings`.
  [[nodiscard]] Result conclude(const std::string& findings) const;

 private:
  struct Compiled {
    std::string purpose;
    std::function<Report()> report;
  };

  [[nodiscard]] Standing standing_of(Output witness) const;
  void check_initial_fields();

  const Options& options_;
  Reporter& reporter_;
  Setup setup_;
  Placement placement_;
  Conditions conditions_;
  Provenance provenance_;
  std::optional<OutputFolder> folder_;
  std::optional<Claim> claim_;
  Settings settings_;
  Tensors first_diagnostics_;
  Outputs outputs_;
  Output profile_trace_ = Output::profile_trace;
  std::vector<Compiled> programs_;
  double compile_seconds_ = 0;
  double stepping_seconds_ = 0;
};

}  // namespace wholestep::workflows
