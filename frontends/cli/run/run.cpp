#include "frontends/cli/run/run.h"

#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <utility>

#include "frontends/cli/agreement.h"
#include "frontends/cli/console.h"
#include "frontends/cli/drbx/restart.h"
#include "frontends/cli/drbx/results.h"
#include "frontends/cli/placement.h"
#include "frontends/cli/process_grid.h"
#include "frontends/cli/run/interrupt.h"
#include "frontends/cli/run/ownership.h"
#include "frontends/cli/run/pictures.h"
#include "frontends/cli/run/profile.h"
#include "frontends/cli/run/progress.h"
#include "frontends/cli/run/recorder.h"
#include "frontends/cli/run/summary.h"
#include "frontends/cli/scattered.h"
#include "frontends/io/npz.h"

namespace wholestep::cli {
namespace {

/// What every run may write, besides the records of its plan. Each comes before its witness, which is the order to
/// remove them in.
const Outputs run_outputs{Output::history,       Output::final_fields, Output::field_plot,   Output::trace_plot,
                          Output::poincare_plot, Output::movie,        Output::profile_trace};

struct Frame {
  Snapshot snapshot;
  Observation seen;
};

Verbosity verbosity_of(const Case& setup, const RunOptions& options) {
  if (options.quiet) return Verbosity::quiet;
  return options.verbose ? Verbosity::detailed : setup.output.verbosity;
}

class Run {
 public:
  explicit Run(const RunOptions& options)
      : options_(options),
        setup_(read_case_to_run(options)),
        placement_(place_to_run(options, workload_of(setup_))),
        journal_(stopwatch_, verbosity_of(setup_, options)),
        initial_fields_(setup_.resumes ? Tensors() : setup_.initial_fields()),
        folder_(setup_.output.folder, setup_.name, setup_.output.elsewhere),
        simulation_(setup_, placement_.compile),
        stepper_(setup_, simulation_) {}

  ExitStatus execute() {
    journal_.record("configuration", "read " + options_.deck.string());
    begin();
    try {
      step_until_stopped();
    } catch (const BlowUp& failure) {
      const std::string left = record_failure(failure.what());
      const std::string advice = advice_on_blow_up(setup_, simulation_, last_good_.snapshot, failure.step());
      throw Error(fmt::format("{}\n{}; {}", failure.what(), left, advice));
    } catch (const SolveError& failure) {
      if (stepper_.is_sound(now_)) recorder_->save_restart(now_);
      throw Error(fmt::format("{}\n{}; {}", failure.what(), record_failure(failure.what()), advice_on(failure)));
    }
    if (now_.step < setup_.last_step()) return stop();
    if (stepper_.steps_taken() > 0 && !repeats_) remove_results();
    recorder_->finish(now_);
    return write_results() ? finish() : stop();
  }

 private:
  /// The folder is left as it was until nothing can refuse the run.
  void begin() {
    catch_interrupts();
    std::optional<ExitOnInterrupt> guard(std::in_place, [this] {
      tell("wholestep: interrupted; nothing was written\n");
      folder_.remove_lock_file();
    });
    Start start =
        setup_.resumes ? resumed_start(setup_, simulation_) : start_from(initial_fields_, setup_, simulation_);
    Claim claim(terms_for(start));
    if (claim.standing() == Standing::unfinished) start = resumed_start(setup_, simulation_);
    provenance_ = start.provenance;
    now_ = start.snapshot;
    simulation_.prepare(now_.state);
    last_good_ = {now_, stepper_.observe(now_)};
    const bool is_carried_on = setup_.resumes || claim.standing() == Standing::unfinished;
    if (!is_carried_on) warn_of_lost_detail(setup_, initial_fields_, last_good_.seen.fields);
    initial_fields_ = {};
    warn_of_long_step(setup_, last_good_.seen.stable_step);
    guard.reset();
    if (is_carried_on && !options_.resume) {
      journal_.note(
          fmt::format("continuing the unfinished run from step {}; --overwrite would start again", now_.step));
    }
    announce();

    if (!start.continues && setup_.drbx && drbx::replaces_restart_input(setup_)) {
      claim.keep_copy_of(*setup_.drbx->restart_input);
    }
    claim.make_way();
    if (options_.overwrite && !start.continues) remove_other_case();
    repeats_ = claim.standing() == Standing::finished;
    recorder_.emplace(setup_, folder_, start, repeats_);
    if (recorder_->wants_frame(now_.step)) add_frame();
  }

  [[nodiscard]] Outputs outputs() const { return joined(run_outputs, setup_.output.records); }

  [[nodiscard]] Claim::Terms terms_for(const Start& start) const {
    Claim::Terms terms{.inputs = files_to_start_from(setup_, options_),
                       .overwrite = options_.overwrite,
                       .shelf = folder_.shelf(),
                       .quiet = journal_.verbosity() == Verbosity::quiet};
    if (!start.continues) {
      terms.holdings = holdings_of(folder_, joined(outputs(), {Output::checkpoint}), start.provenance,
                                   [this](Output witness) { return progress_in(witness); });
      return terms;
    }
    // The records of earlier legs are ours to replace, but a path may have been mistyped.
    Outputs unsure = setup_.output.records;
    std::erase(unsure, folder_.witness_of(Output::history));
    if (!setup_.output.elsewhere.contains(Output::summary)) std::erase(unsure, Output::summary);
    terms.holdings = holdings_of(folder_, unsure, {.settings = setup_.structure, .changes = start.provenance.changes},
                                 [](Output) { return Standing::free; });
    return terms;
  }

  /// Of an earlier run of this very case.
  [[nodiscard]] Standing progress_in(Output witness) const {
    if (witness != folder_.witness_of(Output::history)) return Standing::free;
    const std::int64_t step = read_restart(folder_.path(witness)).step;
    if (step == setup_.last_step() && has_results_of(step, setup_)) return Standing::finished;
    return step > setup_.first_step ? Standing::unfinished : Standing::free;
  }

  /// The restart file vouches for the rest, so it stays until the new one takes its place.
  void remove_other_case() const {
    Outputs doomed = outputs();
    std::erase_if(doomed, is_restart);
    folder_.remove(doomed);
  }

  void announce() {
    journal_.note(fmt::format("{}: {}, {}, {}, steps {} to {}{}", setup_.name, setup_.model.title,
                              fmt::join(setup_.model.shape(), " x "), to_string(setup_.precision), now_.step,
                              setup_.last_step(), ranks_text(setup_.sharding)));
    journal_.note("device: " + placement_.running_with(simulation_.threads()));
    const auto [compiled, cached] = count_kernels(simulation_.reports());
    journal_.record("compilation", fmt::format("{} compiled, {} cached", counted(compiled, "kernel"), cached));
  }

  void add_frame() {
    recorder_->add_frame(now_.step, last_good_.seen);
    if (journal_.verbosity() != Verbosity::detailed) return;
    std::string text = fmt::format("step {}, t = {:g}", now_.step, provenance_.timeline.time_at(now_.step));
    for (std::size_t i = 0; i < setup_.model.diagnostics.size(); ++i) {
      text += fmt::format(", {} = {:.8g}", setup_.model.diagnostics[i].name, last_good_.seen.diagnostics[i].item());
    }
    journal_.remark("frame", text);
  }

  void step_until_stopped() {
    Progress progress("step", now_.step, setup_.last_step(), journal_.verbosity() != Verbosity::summary);
    while (now_.step < setup_.last_step() && !on_any_rank(interrupt_requested())) {
      now_ = stepper_.advance(now_, recorder_->next_frame_after(now_.step));
      if (recorder_->wants_frame(now_.step)) {
        last_good_ = {now_, stepper_.observe(now_)};
        add_frame();
      }
      // A state that is about to blow up must not take the place of one that can be resumed.
      if (now_.step < setup_.last_step() && recorder_->wants_restart() && stepper_.is_sound(now_))
        recorder_->save_restart(now_);
      progress.update(now_.step);
    }
  }

  /// False if it was interrupted.
  [[nodiscard]] bool write_results() const {
    bool complete = false;
    read_on_lead(last_good_.seen.fields, [&](const std::vector<io::LazyArray>& fields) {
      write_final_fields(fields);
      complete = write_pictures();
    });
    return from_lead(complete);
  }

  void write_final_fields(const std::vector<io::LazyArray>& fields) const {
    io::LazyNpz content;
    const std::vector<std::string> names = names_of(setup_.model.all_fields());
    for (std::size_t i = 0; i < names.size(); ++i) content.arrays[names[i]] = fields[i];
    io::write_lazy_npz(folder_.path(Output::final_fields), content);
  }

  [[nodiscard]] bool write_pictures() const {
    if (!setup_.output.plots) folder_.remove({Output::field_plot, Output::trace_plot, Output::poincare_plot});
    if (!setup_.output.movie) folder_.remove({Output::movie});
    if (setup_.output.plots) write_plots(setup_, folder_);
    if (!setup_.output.movie) return true;
    journal_.note("drawing the movie");
    return write_movie(setup_, folder_);
  }

  ExitStatus finish() {
    const Summary summary = conclude("finished", now_.step, last_good_.seen);
    if (journal_.verbosity() == Verbosity::quiet) return ExitStatus::success;
    print(summary_text(summary, setup_));
    for (const Output output : folder_.existing(outputs())) {
      if (output != Output::checkpoint) print("  " + folder_.path(output).string() + "\n");
    }
    return ExitStatus::success;
  }

  ExitStatus stop() {
    if (repeats_) {
      tell(fmt::format("wholestep: interrupted at step {}; {}\n", now_.step, earlier_results_kept));
      return ExitStatus::interrupted;
    }
    recorder_->save_restart(now_);
    remove_results();
    if (setup_.output.includes(Output::arrays)) journal_.note("writing the frames so far");
    conclude("interrupted", now_.step, simulation_.observe(now_.state));
    tell(fmt::format("wholestep: interrupted at step {}; add --resume to continue\n", now_.step));
    return ExitStatus::interrupted;
  }

  /// The last finite state of a run that blows up is already astronomical, so it falls back on its last frame.
  /// Returns what the user is left with.
  std::string record_failure(const std::string& cause) {
    if (repeats_) return earlier_results_kept;
    recorder_->save_restart(last_good_.snapshot);
    remove_results();
    conclude("failed", last_good_.snapshot.step, last_good_.seen, cause);
    return fmt::format("the history keeps the earlier frames, and --resume would continue from step {}",
                       recorder_->restart_step());
  }

  // What an earlier leg left at its end would otherwise be taken for the outcome of this one.
  void remove_results() const {
    folder_.remove(
        {Output::final_fields, Output::field_plot, Output::trace_plot, Output::poincare_plot, Output::movie});
  }

  Summary conclude(const std::string& status, std::int64_t step, const Observation& seen,
                   const std::string& error = "") {
    journal_.record("run", fmt::format("{} at step {}", status, step));
    Json frames = Json::object();
    if (setup_.drbx) on_lead([&] { frames = drbx::write_arrays(setup_, folder_, provenance_); });
    Summary summary{.status = status,
                    .error = error,
                    .step = step,
                    .diagnostics = seen.diagnostics,
                    .provenance = provenance_,
                    .steps_taken = stepper_.steps_taken(),
                    .costs = {.device = placement_.device_name(),
                              .threads = simulation_.threads(),
                              .process_grid = setup_.sharding.parts,
                              .programs = simulation_.reports(),
                              .compile_seconds = simulation_.compile_seconds(),
                              .stepping_seconds = stepper_.seconds(),
                              .total_seconds = stopwatch_.seconds()}};
    Json record = summary_json(summary, setup_);
    record.update(frames);
    on_lead([&] {
      write_records(std::move(record));
      folder_.remove({Output::profile_trace});
      if (options_.compile.profile) report_profile(summary.costs.programs, folder_.path(Output::profile_trace));
    });
    return summary;
  }

  void write_records(Json record) {
    if (setup_.output.includes(Output::summary)) write_json(folder_.path(Output::summary), record);
    journal_.record("artifacts", "wrote the results");
    if (!setup_.output.includes(Output::run_log)) return;
    record.update(drbx::log_entries(setup_, folder_, options_.deck, journal_));
    write_json(folder_.path(Output::run_log), record);
  }

  Stopwatch stopwatch_;
  const RunOptions& options_;
  Case setup_;
  Placement placement_;
  Journal journal_;
  /// Held only until the run begins.
  Tensors initial_fields_;
  OutputFolder folder_;
  Simulation simulation_;
  Stepper stepper_;
  Provenance provenance_;
  /// Whether the folder holds this very run, finished.
  bool repeats_ = false;
  std::optional<Recorder> recorder_;
  Snapshot now_;
  /// The last frame, or else the start.
  Frame last_good_;
};

}  // namespace

std::string advice_on(const SolveError& error) {
  if (error.status().stalled_at) return "a larger solver.mxstep, solver.rtol or solver.atol may help";
  if (!std::isfinite(error.status().residual)) return "the run has blown up; `wholestep run` of this case finds why";
  return "a larger solver.max_iterations or solver.tolerance may help";
}

ExitStatus run(const RunOptions& options) { return Run(options).execute(); }

}  // namespace wholestep::cli
