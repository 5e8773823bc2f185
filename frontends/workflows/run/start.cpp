#include "frontends/workflows/run/start.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>

#include "frontends/io/file.h"
#include "frontends/io/history.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/storage.h"

namespace wholestep::workflows {
namespace {

HistoryMark history_mark_of(const Restart& restart) {
  if (!restart.provenance.run.empty() || restart.step == 0) return {restart.provenance.run, restart.frame};
  // The first release marked no frame, but its settings show which was due.
  Settings settings = restart.provenance.settings;
  const std::int64_t every = std::strtoll(settings["output.every"].c_str(), nullptr, 10);
  if (settings["time.steps"] == to_toml(restart.step)) return {.frame = FrameMark{restart.step}};
  return {.frame = FrameMark{every > 0 ? restart.step / every * every : 0}};
}

/// The restart file of the run in the folder, if the case is a leg that starts from it.
std::optional<Restart> earlier_leg(const Setup& setup) {
  if (setup.origin.empty()) return std::nullopt;
  std::optional<Restart> latest = latest_restart_of(setup);
  const bool follows =
      latest && latest->checksum == setup.origin && differences(latest->provenance.settings, setup.structure).empty();
  return follows ? latest : std::nullopt;
}

std::string text_in(const Document& deck, const Path& key) {
  return deck.contains(key) ? to_toml(deck.at(key).value) : "";
}

/// That in the folder's history, if it can be read.
std::optional<Document> earlier_deck(const Setup& setup) try {
  const std::filesystem::path history = setup.output.path(Output::history);
  return parse_document(io::HistoryReader(history).attributes()["deck"], history);
} catch (const InputError&) {
  return std::nullopt;
}

/// The values of a function change with a parameter that is changed on resuming, and may with the maths library. So
/// they are not compared if the deck in the history spells it as this one does, or, failing that, if it uses a
/// parameter.
bool is_taken_on_trust(const Formula& formula, const Setup& setup, const Settings& before) {
  const auto may_change = [&](const Formula& part) {
    return part.key() != formula.key() && before.contains(to_toml(part.key()));
  };
  const std::optional<Document> old_deck = earlier_deck(setup);
  if (!old_deck) return std::ranges::any_of(formula.parts(), may_change);
  const Document new_deck = parse_document(setup.resolved_deck, setup.name());
  return std::ranges::all_of(formula.parts(), [&](const Formula& part) {
    return may_change(part) || text_in(*old_deck, part.key()) == text_in(new_deck, part.key());
  });
}

/// A history of the first release does not name its run, but its deck shows the parameters and the noise.
void expect_history_to_match(const Restart& restart, const Setup& setup) {
  const Document new_deck = parse_document(setup.resolved_deck, setup.name());
  const Settings& before = restart.provenance.settings;
  for (const auto& [key, entry] : earlier_deck(setup).value_or(Document())) {
    const bool is_literal = std::holds_alternative<double>(entry.value);
    const bool is_parameter = is_literal && key.front() == "parameters" && before.contains(to_toml(key));
    const bool is_seed = key.front() == "fields" && key.back() == "seed";
    if (!is_parameter && !is_seed) continue;
    if (to_toml(entry.value) == (is_seed ? text_in(new_deck, key) : before.at(to_toml(key)))) continue;
    throw InputError(fmt::format(
        "{} is the history of another run, whose {} is {}\nmove that file away, and --resume will begin a new history",
        setup.output.path(Output::history).string(), to_toml(key), to_toml(entry.value)));
  }
}

/// Collective. Throws an InputError unless the run in this restart file began as the case would, since resuming would
/// then pass that run off as the case's. The file that a field came from may be gone by now.
void expect_same_beginning(const Setup& setup, const std::string& file) {
  const Restart restart = setup.output.restarts->read(file);
  expect_structure(restart, setup.structure, file);
  const Settings& before = restart.provenance.settings;
  for (const InitialField& field : setup.fields) {
    const auto* stored = std::get_if<StoredArray>(&field.source);
    if (stored != nullptr && on_any_rank(!exists(stored->file))) continue;
    const auto* formula = std::get_if<Formula>(&field.source);
    if (formula != nullptr && from_lead(is_taken_on_trust(*formula, setup, before))) continue;
    const auto [key, value] = setting_of(field, make_field(field, setup.model, setup.precision, setup.sharding));
    if (!before.contains(key) || before.at(key) == value) continue;
    throw InputError(
        fmt::format("{} is not what the run in {} began with, so --resume would not use it\n"
                    "restore it, or start this case in another --output-dir",
                    field.context, file));
  }
  if (restart.provenance.run.empty()) on_lead([&] { expect_history_to_match(restart, setup); });
}

/// The steps keep their length if those since it last changed still reach time.end.
void aim_at_deadline(Setup& setup, const Restart& restart) {
  const Timeline& timeline = restart.provenance.timeline;
  const double now = timeline.time_at(restart.step);
  if (now > setup.deadline->time * (1 + 1e-12))
    throw InputError(
        fmt::format("--resume: the run is at t = {:g}, beyond time.end = {:g}", now, setup.deadline->time));
  const auto [since_change, same_dt] = setup.deadline->steps_from(timeline.origin_time);
  const auto [remaining, new_dt] = setup.deadline->steps_from(now);
  const bool is_unchanged = same_dt == timeline.dt;
  setup.steps = is_unchanged ? timeline.origin_step + since_change : restart.step + remaining;
  setup.dt = is_unchanged || remaining == 0 ? timeline.dt : new_dt;
}

}  // namespace

void resume_if_asked(Setup& setup, const Options& options, Use use, Reporter& /*reporter*/) {
  setup.resumes = use == Use::run && options.resume;
  if (!setup.resumes) return;
  expect_same_beginning(setup, file_to_resume(setup));
  if (setup.deadline) aim_at_deadline(setup, setup.output.restarts->read(file_to_resume(setup)));
}

std::optional<Restart> latest_restart_of(const Setup& setup) try {
  return setup.output.restart(setup.output.latest_restart());
} catch (const InputError&) {
  return std::nullopt;
}

std::filesystem::path file_to_resume(const Setup& setup) {
  std::filesystem::path file = setup.output.path(setup.output.latest_restart());
  if (!std::filesystem::exists(file)) throw InputError("--resume: there is no restart file " + file.string());
  return file;
}

// The summary is written last. Without one, the final fields have to serve.
bool has_results_of(std::int64_t step, const Setup& setup) try {
  const OutputPlan& plan = setup.output;
  if (!exists(plan.path(Output::final_fields))) return false;
  if (!plan.includes(Output::summary)) return true;
  const std::filesystem::path file = plan.path(Output::summary);
  const nlohmann::json summary = parse_saved_json(io::read_file(file), file);
  return summary.at("status") == "finished" && summary.at("steps") == step;
} catch (const InputError&) {
  return false;
} catch (const nlohmann::json::exception&) {
  return false;
}

Start resumed_start(const Setup& setup, Simulation& simulation, Reporter& reporter) {
  const std::string file = file_to_resume(setup);
  const Restart restart = setup.output.restarts->read(file);
  expect_structure(restart, setup.structure, file);
  if (restart.step > setup.last_step()) {
    throw InputError(fmt::format(
        "{} is at step {}, beyond {} = {}, which counts from {}", file, restart.step, to_toml(setup.steps_key),
        setup.steps, setup.first_step > 0 ? fmt::format("step {}", setup.first_step) : "the start of the run"));
  }
  Start start{continued(restart.provenance, setup, restart.step, reporter),
              {restart.step, setup.writer->state_in(restart, file, setup, simulation)},
              history_mark_of(restart)};
  // It has run ahead of the fields, with the numbers that held until now.
  if (setup.model.integrator.is_adaptive && start.provenance.changes != restart.provenance.changes) {
    start.snapshot.state = simulation.restart(start.snapshot.state, start.provenance.timeline.time_at(restart.step));
  }
  return start;
}

Start start_from(const Tensors& fields, const Setup& setup, Simulation& simulation, Reporter& reporter) {
  const std::optional<Restart> earlier = earlier_leg(setup);
  const Snapshot first{setup.first_step, simulation.to_state(fields)};
  if (!on_every_rank(earlier.has_value())) return {provenance_of(setup, fields), first};
  return {continued(earlier->provenance, setup, setup.first_step, reporter), first, history_mark_of(*earlier)};
}

}  // namespace wholestep::workflows
