#include "frontends/cli/run/run.h"

#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <utility>

#include "frontends/cli/console.h"
#include "frontends/cli/placement.h"
#include "frontends/cli/run/interrupt.h"
#include "frontends/cli/run/ownership.h"
#include "frontends/cli/run/pictures.h"
#include "frontends/cli/run/profile.h"
#include "frontends/cli/run/progress.h"
#include "frontends/cli/run/recorder.h"
#include "frontends/cli/run/summary.h"
#include "frontends/io/npz.h"

namespace wholestep::cli {
namespace {

/// Each comes before its witness, which is the order to remove them in.
const Outputs run_outputs{Output::history,       Output::final_fields,  Output::field_plot,
                          Output::trace_plot,    Output::poincare_plot, Output::movie,
                          Output::profile_trace, Output::summary,       Output::restart};

struct Frame {
  Snapshot snapshot;
  Observation seen;
};

/// Makes the checks that need no output folder, so that a run which they refuse does not create one.
Tensors fields_to_start_from(const Case& setup, const RunOptions& options) {
  if (!options.resume) return setup.initial_fields();
  const std::filesystem::path restart = output_path(options.output_dir, setup.name, Output::restart);
  if (!std::filesystem::exists(restart)) throw InputError("--resume: there is no restart file " + restart.string());
  return {};
}

class Run {
 public:
  explicit Run(const RunOptions& options)
      : options_(options),
        placement_(place_to_run(options)),
        setup_(read_case(options.deck, options.overrides, options.compile.threads)),
        initial_fields_(fields_to_start_from(setup_, options)),
        folder_(options.output_dir, setup_.name),
        simulation_(setup_, placement_.compile),
        stepper_(setup_.model, simulation_) {}

  ExitStatus execute() {
    begin();
    try {
      step_until_stopped();
    } catch (const NotFinite& failure) {
      fail(failure.what(), "a smaller time.dt may help");
    } catch (const SolveError& failure) {
      if (std::isfinite(failure.status().residual)) recorder_->save_restart(now_);
      fail(failure.what(), advice_on_solves);
    }
    recorder_->save_restart(now_);
    return now_.step == setup_.steps && write_results() ? finish() : stop();
  }

 private:
  /// The folder is left as it was until nothing can refuse the run.
  void begin() {
    const Start start = options_.resume ? resumed_start(folder_, setup_) : fresh_start();
    provenance_ = start.provenance;
    now_ = start.snapshot;
    simulation_.prepare(now_.state);
    last_good_ = {now_, stepper_.observe(now_)};
    if (!options_.resume) warn_of_lost_detail(setup_, std::exchange(initial_fields_, {}), last_good_.seen.fields);
    warn_of_long_step(setup_, last_good_.seen.stable_step);
    announce();

    if (options_.overwrite) folder_.remove(run_outputs);
    recorder_.emplace(setup_, folder_, start, options_.resume);
    if (recorder_->wants_frame(now_.step)) recorder_->add_frame(now_.step, last_good_.seen);
  }

  Start fresh_start() {
    const Provenance provenance = provenance_of(setup_, initial_fields_);
    if (!options_.overwrite) expect_no_other_case(folder_, run_outputs, provenance);
    return {provenance, {0, simulation_.to_state(initial_fields_)}};
  }

  void announce() const {
    note(fmt::format("{}: {}, {}, {}, steps {} to {}", setup_.name, setup_.model.title,
                     fmt::join(setup_.model.shape(), " x "), to_string(setup_.precision), now_.step, setup_.steps));
    note("device: " + placement_.running_with(simulation_.threads()));
  }

  void step_until_stopped() {
    Progress progress("step", now_.step, setup_.steps, options_.quiet);
    while (now_.step < setup_.steps && !interrupt_requested()) {
      now_ = stepper_.advance(now_, recorder_->next_frame_after(now_.step));
      if (recorder_->wants_frame(now_.step)) {
        last_good_ = {now_, stepper_.observe(now_)};
        recorder_->add_frame(now_.step, last_good_.seen);
      }
      // A state that is about to blow up must not take the place of one that can be resumed.
      if (recorder_->wants_restart() && stepper_.is_sound(now_)) recorder_->save_restart(now_);
      progress.update(now_.step);
    }
  }

  /// False if it was interrupted.
  [[nodiscard]] bool write_results() const {
    io::Npz fields;
    const std::vector<std::string> names = names_of(setup_.model.all_fields());
    for (std::size_t i = 0; i < names.size(); ++i) fields.arrays[names[i]] = last_good_.seen.fields[i].array();
    io::write_npz(folder_.path(Output::final_fields), fields);
    if (!setup_.output.plots) folder_.remove({Output::field_plot, Output::trace_plot, Output::poincare_plot});
    if (!setup_.output.movie) folder_.remove({Output::movie});
    if (setup_.output.plots) write_plots(setup_, folder_);
    if (!setup_.output.movie) return true;
    note("drawing the movie");
    return write_movie(setup_, folder_);
  }

  ExitStatus finish() {
    const Summary summary = conclude("finished", now_.step, last_good_.seen);
    if (options_.quiet) return ExitStatus::success;
    print(summary_text(summary, setup_));
    for (const Output output : folder_.existing(run_outputs)) print("  " + folder_.path(output).string() + "\n");
    return ExitStatus::success;
  }

  ExitStatus stop() {
    remove_results();
    conclude("interrupted", now_.step, simulation_.observe(now_.state));
    tell(fmt::format("wholestep: interrupted at step {}; add --resume to continue\n", now_.step));
    return ExitStatus::interrupted;
  }

  /// The last finite state of a run that blows up is already astronomical, so it falls back on its last frame.
  [[noreturn]] void fail(const std::string& cause, const std::string& advice) {
    recorder_->save_restart(last_good_.snapshot);
    remove_results();
    conclude("failed", last_good_.snapshot.step, last_good_.seen, cause);
    throw Error(fmt::format("{}\nthe history keeps the earlier frames, and --resume would continue from step {}; {}",
                            cause, recorder_->restart_step(), advice));
  }

  // What an earlier leg left at its end would otherwise be taken for the outcome of this one.
  void remove_results() const {
    folder_.remove(
        {Output::final_fields, Output::field_plot, Output::trace_plot, Output::poincare_plot, Output::movie});
  }

  Summary conclude(const std::string& status, std::int64_t step, const Observation& seen,
                   const std::string& error = "") const {
    Summary summary{.status = status,
                    .error = error,
                    .step = step,
                    .diagnostics = seen.diagnostics,
                    .provenance = provenance_,
                    .steps_taken = stepper_.steps_taken(),
                    .costs = {.device = placement_.device_name(),
                              .threads = simulation_.threads(),
                              .programs = simulation_.reports(),
                              .compile_seconds = simulation_.compile_seconds(),
                              .stepping_seconds = stepper_.seconds(),
                              .total_seconds = stopwatch_.seconds()}};
    write_json(folder_.path(Output::summary), summary_json(summary, setup_));
    folder_.remove({Output::profile_trace});
    if (options_.compile.profile) report_profile(summary.costs.programs, folder_.path(Output::profile_trace));
    return summary;
  }

  void note(const std::string& line) const {
    if (!options_.quiet) tell(line + "\n");
  }

  Stopwatch stopwatch_;
  const RunOptions& options_;
  Placement placement_;
  Case setup_;
  /// Held only until the run begins.
  Tensors initial_fields_;
  OutputFolder folder_;
  Simulation simulation_;
  Stepper stepper_;
  Provenance provenance_;
  std::optional<Recorder> recorder_;
  Snapshot now_;
  /// The last frame, or else the start.
  Frame last_good_;
};

}  // namespace

ExitStatus run(const RunOptions& options) {
  if (options.resume && options.overwrite) throw InputError("--overwrite would delete what --resume continues from");
  catch_interrupts();
  return Run(options).execute();
}

}  // namespace wholestep::cli
