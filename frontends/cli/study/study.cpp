#include "frontends/cli/study/study.h"

#include <fmt/format.h>

#include "frontends/cli/agreement.h"
#include "frontends/cli/console.h"
#include "frontends/cli/process_grid.h"
#include "frontends/cli/run/ownership.h"
#include "frontends/cli/run/profile.h"

namespace wholestep::cli {

Study::Study(const StudyOptions& options, Sharing sharing)
    : options_(options),
      setup_(read_case(options, sharing)),
      placement_(place_to_run(options, workload_of(setup_))),
      conditions_(conditions_of(setup_)),
      provenance_(provenance_of(setup_, conditions_.fields)),
      compile_seconds_(setup_.folding_seconds) {
  placement_.compile = setup_.sharded(placement_.compile);
}

Runner Study::runner(const std::string& purpose) {
  return [this, purpose](const Rollout& rollout, const Tensor& point, const Conditions& conditions) {
    return compile(purpose, Response(rollout), point, conditions)(point, conditions).values;
  };
}

void Study::begin(Outputs results, Output profile_trace, Settings question) {
  question_ = std::move(question);
  profile_trace_ = profile_trace;
  outputs_ = std::move(results);
  outputs_.insert(outputs_.end() - 1, profile_trace);
  catch_interrupts();
  folder_.emplace(setup_.output.folder, setup_.name);
  claim_.emplace(Claim::Terms{
      .inputs = joined(files_to_start_from(setup_, options_), files_of_targets(setup_)),
      .holdings = holdings_of(*folder_, outputs_, provenance_, [this](Output witness) { return standing_of(witness); }),
      .overwrite = options_.overwrite,
      .shelf = folder_->shelf(),
      .quiet = options_.quiet});

  check_initial_fields();
  note(fmt::format("{}: {}, {}, {}, {}{}", setup_.name, setup_.model.title, fmt::join(setup_.model.shape(), " x "),
                   to_string(setup_.precision), counted(setup_.steps, "step"), ranks_text(setup_.sharding)));
  note("device: " + placement_.running_with(last_report().threads));
}

Standing Study::standing_of(Output witness) const {
  if (witness == Output::summary || is_restart(witness)) return Standing::free;
  const Json record = Json::parse(record_in(*folder_, witness));
  // The first release recorded no question, so there --resume is taken at its word.
  Json theirs = record.value("question", options_.resume ? Json(question_) : Json::object());
  if (options_.resume) theirs[iterations_key] = question_.at(iterations_key);
  if (nlohmann::json(theirs) != nlohmann::json(question_)) return Standing::superseded;
  const Json because = record.value("stopped_because", Json());
  const bool goes_on = options_.resume || because == still_running || because == was_interrupted;
  return goes_on ? Standing::unfinished : Standing::finished;
}

Json Study::make_record(Json results) {
  claim_->make_way();
  results["question"] = question_;
  return record_of(setup_, provenance_, results);
}

void Study::check_initial_fields() {
  const ExitOnInterrupt guard = exit_on_interrupt();
  const Program check = prepare(outlook_purpose, outlook_of(setup_), conditions_.fields, conditions_.parameters);
  const Outlook outlook = check(conditions_.fields, conditions_.parameters);
  first_diagnostics_ = outlook.diagnostics;
  warn_of_lost_detail(setup_, conditions_.fields, outlook.fields);
  warn_of_long_step(setup_, outlook.stable_step);
}

ExitOnInterrupt Study::exit_on_interrupt(const std::function<std::string()>& keep_results) const {
  return ExitOnInterrupt([this, keep_results] {
    tell(fmt::format("wholestep: interrupted; {}\n", keep_results ? keep_results() : "nothing was written"));
    folder_->remove_lock_file();
  });
}

Costs Study::costs() const {
  std::vector<ProgramReport> reports;
  for (const Compiled& program : programs_) reports.push_back({program.purpose, program.report()});
  return {.device = placement_.device_name(),
          .threads = reports.back().report.threads,
          .process_grid = setup_.sharding.parts,
          .programs = reports,
          .compile_seconds = compile_seconds_,
          .stepping_seconds = stepping_seconds_,
          .total_seconds = stopwatch_.seconds()};
}

void Study::note(const std::string& line) const {
  if (!options_.quiet) tell(line + "\n");
}

void Study::conclude(const std::string& findings) const {
  const Costs spent = costs();
  on_lead([&] {
    folder_->remove({profile_trace_});
    if (options_.compile.profile) report_profile(spent.programs, folder_->path(profile_trace_));
  });
  if (options_.quiet) return;
  print(findings + costs_text(spent) + "\n");
  for (const Output output : folder_->existing(outputs_)) print("  " + folder_->path(output).string() + "\n");
}

}  // namespace wholestep::cli
