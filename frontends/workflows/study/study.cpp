#include "frontends/workflows/study/study.h"

#include <fmt/format.h>

#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/output/ownership.h"
#include "frontends/workflows/run/simulation.h"

namespace wholestep::workflows {

Study::Study(const Case& subject, const Options& options, Use use, Reporter& reporter)
    : options_(options),
      reporter_(reporter),
      setup_(prepare(subject, options, use, reporter)),
      placement_(place_to_run(options, workload_of(setup_, use), reporter)),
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

void Study::begin(Outputs results, Output profile_trace, Settings settings) {
  settings_ = std::move(settings);
  profile_trace_ = profile_trace;
  outputs_ = std::move(results);
  outputs_.insert(outputs_.end() - 1, profile_trace);
  // Paths of their own are for the files of a run.
  setup_.output.elsewhere.clear();
  folder_.emplace(setup_.output);
  const Stoppable stoppable(reporter_, folder_->lock());
  claim_.emplace(Claim::Terms{
      .inputs = joined(files_to_start_from(setup_), files_of_targets(setup_)),
      .groups = file_groups(*folder_, outputs_, provenance_, [this](Output witness) { return standing_of(witness); }),
      .overwrite = options_.overwrite,
      .shelf = folder_->shelf()});

  check_initial_fields();
  reporter_.note(fmt::format("{}: {}, {}, {}, {}{}", setup_.name(), setup_.model.system.title,
                             fmt::join(setup_.model.shape(), " x "), to_string(setup_.precision),
                             counted(setup_.steps, "step"), ranks_text(setup_.sharding)));
  reporter_.note("device: " + placement_.running_with(last_report().threads));
}

Standing Study::standing_of(Output witness) const {
  if (witness == Output::summary || is_restart(witness)) return Standing::free;
  const Json record = Json::parse(record_in(*folder_, witness));
  // The first release recorded no settings of a study, so there --resume is taken at its word.
  Json theirs = record.value("question", options_.resume ? Json(settings_) : Json::object());
  if (options_.resume) theirs[iterations_key] = settings_.at(iterations_key);
  if (nlohmann::json(theirs) != nlohmann::json(settings_)) return Standing::superseded;
  const Json because = record.value("stopped_because", Json());
  const bool goes_on = options_.resume || because == still_running || because == was_interrupted;
  return goes_on ? Standing::unfinished : Standing::finished;
}

Json Study::make_record(Json results) {
  claim_->make_way(reporter_.observer());
  results["question"] = settings_;
  return record_of(setup_, provenance_, results);
}

void Study::check_initial_fields() {
  const Program check = add_program(first_observation_purpose, first_observation(setup_), placement_.compile,
                                    conditions_.fields, conditions_.parameters);
  const Observation seen = check(conditions_.fields, conditions_.parameters);
  first_diagnostics_ = seen.diagnostics;
  warn_of_lost_detail(setup_, conditions_.fields, seen.fields, reporter_);
  warn_of_long_step(setup_, seen.stable_step, reporter_);
}

Costs Study::costs() const {
  std::vector<ProgramReport> reports;
  for (const Compiled& program : programs_) reports.push_back({program.purpose, program.report()});
  return {.device = placement_.compile.device,
          .threads = reports.back().report.threads,
          .process_grid = setup_.sharding.parts,
          .programs = reports,
          .compile_seconds = compile_seconds_,
          .stepping_seconds = stepping_seconds_,
          .total_seconds = reporter_.seconds()};
}

Result Study::conclude(const std::string& findings) const {
  const Costs spent = costs();
  std::string profile;
  on_lead([&] {
    folder_->remove({profile_trace_});
    if (options_.profile) profile = write_profile(spent.programs, folder_->path(profile_trace_));
  });
  const Paths files = folder_->existing(outputs_);
  return reporter_.result(findings + costs_text(spent) + "\n" + files_text(files), spent, files, profile);
}

}  // namespace wholestep::workflows
