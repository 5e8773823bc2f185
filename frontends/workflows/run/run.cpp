#include <fmt/format.h>
#include <wholestep/case.h>

#include <cmath>
#include <optional>
#include <utility>

#include "frontends/equations/complex.h"
#include "frontends/io/npz.h"
#include "frontends/workflows/common/placement.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/output/ownership.h"
#include "frontends/workflows/output/record.h"
#include "frontends/workflows/run/pictures.h"
#include "frontends/workflows/run/recorder.h"

namespace wholestep::workflows {
namespace {

const Outputs run_plots{Output::field_plot,   Output::trace_plot,       Output::poincare_plot, Output::average_plot,
                        Output::profile_plot, Output::profile_map_plot, Output::spectrum_plot};
/// What only a finished run has.
const Outputs run_results = joined(joined({Output::final_fields, Output::averages}, run_plots), {Output::movie});
/// What every run may write, besides the records of its plan. Each comes before its witness, which is the order to
/// remove them in.
const Outputs run_outputs = joined(joined({Output::history, Output::traces}, run_results), {Output::profile_trace});

struct SeenState {
  Snapshot snapshot;
  Observation seen;
};

class Run {
 public:
  Run(const Case& subject, const Options& options, Reporter& reporter)
      : options_(options),
        reporter_(reporter),
        setup_(prepare(subject, options, Use::run, reporter)),
        placement_(place_to_run(options, workload_of(setup_), reporter)),
        initial_fields_(setup_.resumes ? Tensors() : setup_.initial_fields()),
        folder_(setup_.output),
        simulation_(setup_, placement_.compile),
        stepper_(setup_, simulation_) {}

  RunResult execute() {
    reporter_.stage("configuration", "read " + setup_.deck_name);
    begin();
    try {
      step_until_stopped();
    } catch (const BlowUp& failure) {
      const std::string left = record_failure(failure.what());
      const std::string advice = advice_on_blow_up(setup_, simulation_, last_good_.snapshot, failure.step(), reporter_);
      throw Error(fmt::format("{}\n{}; {}", failure.what(), left, advice));
    } catch (const SolveError& failure) {
      if (stepper_.is_sound(now_)) recorder_->save_restart(now_);
      throw Error(fmt::format("{}\n{}; {}", failure.what(), record_failure(failure.what()), advice_on(failure)));
    }
    if (now_.step < setup_.last_step()) return stop();
    if (stepper_.steps_taken() > 0 && !recorder_->repeats()) remove_results();
    recorder_->finish(now_);
    warn_of_late_instability(setup_, now_.state, stepper_.steps_taken(), reporter_);
    averages_ = find_averages(setup_, simulation_.probe(), reporter_);
    return write_results() ? conclude("finished", now_.step, last_good_.seen) : stop();
  }

 private:
  /// The folder is left as it was until nothing can refuse the run.
  void begin() {
    std::optional<Stoppable> stoppable(std::in_place, reporter_, folder_.lock());
    const auto resumed = [&] { return resumed_start(setup_, simulation_, reporter_); };
    Start start = setup_.resumes ? resumed() : start_from(initial_fields_, setup_, simulation_, reporter_);
    Claim claim(terms_for(start));
    if (claim.standing() == Standing::unfinished) start = resumed();
    folder_.restarts->clear();
    provenance_ = start.provenance;
    if (setup_.seeks_steady_state) start.snapshot.state = steady_state_from(start.snapshot.state);
    now_ = start.snapshot;
    simulation_.prepare(now_.state);
    last_good_ = {now_, stepper_.observe(now_)};
    const bool is_carried_on = setup_.resumes || claim.standing() == Standing::unfinished;
    if (!is_carried_on && !steady_) warn_of_lost_detail(setup_, initial_fields_, last_good_.seen.fields, reporter_);
    initial_fields_ = {};
    warn_of_long_step(setup_, last_good_.seen.stable_step, reporter_);
    stoppable.reset();
    if (is_carried_on && !options_.resume) {
      reporter_.note(
          fmt::format("continuing the unfinished run from step {}; --overwrite would start again", now_.step));
    }
    announce();

    if (!start.continues && setup_.replaced_input) claim.keep_copy_of(*setup_.replaced_input);
    on_lead([&] { claim.make_way(reporter_.observer()); });
    if (options_.overwrite && !start.continues) remove_other_case();
    recorder_.emplace(setup_, folder_, simulation_.probe(), start, /*repeats=*/claim.standing() == Standing::finished);
    if (recorder_->wants_frame(now_.step)) add_frame();
    warn_of_missing_samples();
    add_any_sample();
  }

  Tensors steady_state_from(const Tensors& state) try {
    if (!setup_.evolution->equations().rates) {
      throw InputError(
          setup_.deck_name +
          ": this model is defined by its steps, and has no rates whose zero could be sought; run it until it settles");
    }
    return steady_.emplace(simulation_.steady(state)).state;
  } catch (const SolveError& failure) {
    throw Error(fmt::format("{}\n{}", failure.what(), advice_on(failure)));
  }

  void warn_of_missing_samples() {
    const std::int64_t known = std::max(recorder_->last_sample(), setup_.first_step + setup_.average_after);
    if (!setup_.averages || recorder_->next_sample_after(known) >= now_.step) return;
    reporter_.warn(
        fmt::format("the traces lack steps between {} and {}, so the averages leave those out", known, now_.step));
  }

  void add_any_sample() {
    if (recorder_->wants_sample(now_.step)) recorder_->add_sample(now_.step, simulation_.sample(now_.state));
  }

  [[nodiscard]] Outputs outputs() const { return joined(run_outputs, setup_.output.records); }

  [[nodiscard]] Claim::Terms terms_for(const Start& start) const {
    Claim::Terms terms{
        .inputs = files_to_start_from(setup_), .overwrite = options_.overwrite, .shelf = folder_.shelf()};
    if (!start.continues) {
      terms.groups = file_groups(folder_, joined(outputs(), {Output::checkpoint}), start.provenance,
                                 [this](Output witness) { return progress_in(witness); });
      return terms;
    }
    // The records of earlier legs are ours to replace, but a path may have been mistyped.
    Outputs unsure = setup_.output.records;
    std::erase(unsure, folder_.witness_of(Output::history));
    if (!setup_.output.elsewhere.contains(Output::summary)) std::erase(unsure, Output::summary);
    terms.groups = file_groups(folder_, unsure, {.settings = setup_.structure, .changes = start.provenance.changes},
                               [](Output) { return Standing::free; });
    return terms;
  }

  /// Of an earlier run of this very case.
  [[nodiscard]] Standing progress_in(Output witness) const {
    if (witness != folder_.witness_of(Output::history)) return Standing::free;
    const std::int64_t step = folder_.restart(witness).step;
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
    reporter_.note(fmt::format("{}: {}, {}, {}, steps {} to {}{}", setup_.name(), setup_.model.system.title,
                               fmt::join(setup_.model.shape(), " x "), to_string(setup_.precision), now_.step,
                               setup_.last_step(), ranks_text(setup_.sharding)));
    reporter_.note("device: " + placement_.running_with(simulation_.threads()));
    const auto [compiled, cached] = count_kernels(simulation_.reports());
    reporter_.stage("compilation", fmt::format("{} compiled, {} cached", counted(compiled, "kernel"), cached));
  }

  /// A source that has died away may be all level, so it is measured against the largest that it has been.
  void watch_constraints() {
    constexpr double tolerable_share = 0.1;
    for (std::size_t i = 0; const Tensor& sizes : last_good_.seen.left_out) {
      const std::string& name = setup_.model.system.floating_fields[i++];
      const Array both = sizes.array().astype(DType::float64);
      const auto [level, whole] = std::pair{both.values<double>()[0], both.values<double>()[1]};
      const auto [known, is_first] = largest_sources_.try_emplace(name, whole);
      known->second = std::max(known->second, whole);
      if (is_first || level <= tolerable_share * known->second) continue;
      reporter_.warn(
          fmt::format("by step {}, the constraint on {} has no solution: the mean of its source, {:.2g}, is left out. "
                      "Subtract that "
                      "mean, or fix the value on a wall",
                      now_.step, name, level));
      known->second = std::numeric_limits<double>::infinity();
    }
  }

  void add_frame() {
    watch_constraints();
    recorder_->add_frame(now_.step, last_good_.seen);
    on_each_rank([&] { reporter_.observer().frame(frame_of(now_.step, last_good_.seen)); });
  }

  [[nodiscard]] Frame frame_of(std::int64_t step, const Observation& seen) const {
    return {step,
            provenance_.timeline.time_at(step),
            {names_of(setup_.model.system.all_fields()), seen.fields},
            named_diagnostics(seen.diagnostics, setup_.model),
            {names_of(setup_.model.system.profiles), seen.profiles}};
  }

  void step_until_stopped() {
    ProgressMeter progress(reporter_, "step", now_.step, setup_.last_step());
    while (now_.step < setup_.last_step() && !reporter_.should_stop()) {
      now_ = stepper_.advance(now_, [&](std::int64_t step) {
        return std::min(recorder_->next_frame_after(step), recorder_->next_sample_after(step));
      });
      if (recorder_->wants_frame(now_.step)) {
        last_good_ = {now_, stepper_.observe(now_)};
        add_frame();
      }
      add_any_sample();
      // A state that is about to blow up must not take the place of one that can be resumed.
      if (now_.step < setup_.last_step() && recorder_->wants_restart() && stepper_.is_sound(now_))
        recorder_->save_restart(now_);
      progress.update(now_.step);
    }
  }

  /// False if it was interrupted.
  [[nodiscard]] bool write_results() const {
    bool complete = false;
    read_on_lead(joined(last_good_.seen.fields, last_good_.seen.profiles),
                 [&](const std::vector<io::LazyArray>& fields) {
                   write_final_fields(fields);
                   write_averages();
                   complete = write_pictures();
                 });
    return from_lead(complete);
  }

  void write_final_fields(const std::vector<io::LazyArray>& fields) const {
    io::LazyNpz content;
    const std::vector<std::string> names =
        joined(names_of(setup_.model.system.all_fields()), names_of(setup_.model.system.profiles));
    for (std::size_t i = 0; i < names.size(); ++i) content.arrays[names[i]] = fields[i];
    for (const std::string& name : setup_.model.complex_fields) {
      const auto re = content.arrays.find(equations::real_part_of(name));
      if (re == content.arrays.end()) continue;
      const auto rows = [re = re->second, im = content.arrays.at(equations::imaginary_part_of(name))](
                            std::int64_t first, std::int64_t count) {
        return complex(re.rows(first, count), im.rows(first, count)).array();
      };
      content.arrays[name] = {setup_.precision == DType::float32 ? DType::complex64 : DType::complex128,
                              re->second.shape(), rows};
    }
    io::write_lazy_npz(folder_.path(Output::final_fields), content);
  }

  void write_averages() const {
    if (averages_.elements.empty()) return folder_.remove({Output::averages});
    io::write_table(folder_.path(Output::averages), table_of(averages_, simulation_.probe(), setup_));
  }

  [[nodiscard]] bool write_pictures() const {
    folder_.remove(run_plots);
    if (!setup_.output.movie) folder_.remove({Output::movie});
    if (setup_.output.plots) write_plots(setup_, folder_, simulation_.probe(), averages_);
    if (!setup_.output.movie) return true;
    reporter_.note("drawing the movie");
    return write_movie(setup_, folder_, reporter_.observer());
  }

  RunResult stop() {
    const Observation seen = simulation_.observe(now_.state);
    const std::string where = fmt::format("interrupted at step {}; ", now_.step);
    if (recorder_->repeats())
      return {reporter_.result({}, costs()), frame_of(now_.step, seen), where + earlier_results_kept};
    recorder_->save_restart(now_);
    remove_results();
    if (setup_.output.includes(Output::arrays) && !setup_.output.has_plain_arrays)
      reporter_.note("writing the frames so far");
    RunResult result = conclude("interrupted", now_.step, seen);
    result.interruption = where + "add --resume to continue";
    return result;
  }

  /// The last finite state of a run that blows up is already astronomical, so it falls back on its last frame.
  /// Returns what the user is left with.
  std::string record_failure(const std::string& cause) {
    if (recorder_->repeats()) return earlier_results_kept;
    recorder_->save_restart(last_good_.snapshot);
    remove_results();
    conclude("failed", last_good_.snapshot.step, last_good_.seen, cause);
    return fmt::format("the history keeps the earlier frames, and --resume would continue from step {}",
                       recorder_->restart_step());
  }

  // What an earlier leg left at its end would otherwise be taken for the outcome of this one.
  void remove_results() const { folder_.remove(run_results); }

  [[nodiscard]] Costs costs() const {
    return {.device = placement_.compile.device,
            .threads = simulation_.threads(),
            .process_grid = setup_.sharding.parts,
            .programs = simulation_.reports(),
            .compile_seconds = simulation_.compile_seconds(),
            .stepping_seconds = stepper_.seconds(),
            .total_seconds = reporter_.seconds()};
  }

  RunResult conclude(const std::string& status, std::int64_t step, const Observation& seen,
                     const std::string& error = "") {
    reporter_.stage("run", fmt::format("{} at step {}", status, step));
    const auto summary = [&] {
      return Summary{status, error, step, seen.diagnostics, provenance_, stepper_.steps_taken(), costs()};
    };
    const Probe& probe = simulation_.probe();
    const auto record = [&] {
      Json json = summary_json(summary(), setup_);
      json.update(averages_json(averages_, probe));
      if (steady_)
        json.update({{"residual", steady_->residual.item()}, {"iterations", steady_->iterations.item<std::int64_t>()}});
      return json;
    };
    std::string profile;
    on_lead([&] {
      setup_.writer->write_records(setup_, provenance_, record, reporter_);
      folder_.remove({Output::profile_trace});
      if (options_.profile) profile = write_profile(simulation_.reports(), folder_.path(Output::profile_trace));
    });
    const Paths files = folder_.existing(outputs());
    const std::string more =
        steady_ ? fmt::format("steady after {} of Newton's method: the largest rate is {:.2g}\n",
                              counted(steady_->iterations.item<std::int64_t>(), "iteration"), steady_->residual.item())
                : averages_text(averages_, probe);
    const std::string text = summary_text(summary(), setup_, more) + files_text(files);
    return {reporter_.result(text, costs(), files, profile), frame_of(step, seen), std::nullopt,
            named_averages(averages_, probe), probe.points_along(wavenumber_name)};
  }

  const Options& options_;
  Reporter& reporter_;
  Setup setup_;
  Placement placement_;
  /// Held only until the run begins.
  Tensors initial_fields_;
  OutputFolder folder_;
  Simulation simulation_;
  Stepper stepper_;
  Provenance provenance_;

  std::optional<Recorder> recorder_;
  Snapshot now_;
  /// The last frame, or else the start.
  SeenState last_good_;
  RunAverages averages_;
  std::map<std::string, double> largest_sources_;
  std::optional<Steady<Tensors>> steady_;
};

}  // namespace

}  // namespace wholestep::workflows

namespace wholestep {

RunResult run(const Case& subject, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer,
                                           [&](const Options& settled, workflows::Reporter& reporter) {
                                             return workflows::Run(subject, settled, reporter).execute();
                                           });
}

RunResult steady(const Case& subject, const Options& options, const Observer& observer) {
  if (options.resume) throw InputError("a steady state cannot be resumed");
  workflows::Setup setup = at_steady_state(subject).setup();
  setup.output.plots = true;
  return run(Case(std::make_shared<const workflows::Setup>(std::move(setup))), options, observer);
}

}  // namespace wholestep
