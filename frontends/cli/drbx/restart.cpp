#include "frontends/cli/drbx/restart.h"

#include <fmt/format.h>

#include "frontends/cli/console.h"
#include "frontends/cli/run/start.h"
#include "frontends/cli/scattered.h"
#include "frontends/io/spelling.h"

namespace wholestep::cli::drbx {
namespace {

constexpr const char* first_step_entry = "first_step";
constexpr const char* origin_entry = "leg_origin";
constexpr const char* nout_entry = "configured_nout";

std::int64_t first_step_of(const Restart& leg) { return leg.metadata.value(first_step_entry, std::int64_t{0}); }
std::string origin_of(const Restart& leg) { return leg.metadata.value(origin_entry, ""); }

/// The first release recorded only the step.
bool began_with(const Restart& leg, const Restart& input) {
  if (!origin_of(leg).empty()) return origin_of(leg) == input.checksum;
  return first_step_of(leg) > 0 && first_step_of(leg) == input.step;
}

bool is_finished(const Restart& leg, const Case& setup) {
  return leg.provenance.settings.at("time.nout") == to_toml(leg.step - first_step_of(leg)) &&
         has_results_of(leg.step, setup);
}

bool has_settings_of(const Restart& leg, const Case& setup) {
  Settings ours = settings_of(setup);
  ours.erase("restart.completed_steps");
  return differences(leg.provenance.settings, ours).empty();
}

void expect_components(const Restart& restart, const Case& setup, const std::string& file) {
  const nlohmann::json theirs = restart.metadata.value("component_labels", nlohmann::json::array());
  const nlohmann::json ours = setup.drbx->component_labels;
  if (theirs == ours) return;
  throw InputError(fmt::format("{} is from another model: the components are {} there and {} here", file, theirs.dump(),
                               ours.dump()));
}

void expect_fields(const Restart& restart, const Case& setup, const std::string& file) {
  const std::vector<std::string> ours = names_of(setup.model.fields);
  std::vector<std::string> theirs;
  for (const auto& [name, values] : restart.state) theirs.push_back(name);
  if (!std::ranges::is_permutation(theirs, ours)) {
    throw InputError(fmt::format("{} holds {}, but this deck evolves {}", file,
                                 theirs.empty() ? "no fields" : io::listed(theirs), io::listed(ours)));
  }
  const Shape shape = setup.drbx->shape_with_guards(setup.model.shape());
  for (const auto& [name, values] : restart.state) {
    if (values.shape() != shape) {
      throw InputError(fmt::format("{} is from another mesh: with its guards, {} has the shape {} there and {} here",
                                   file, name, to_string(values.shape()), to_string(shape)));
    }
    if (values.dtype() == DType::float32 || values.dtype() == DType::float64) continue;
    throw InputError(fmt::format("{}: {} is {}, but a field is real", file, name, to_string(values.dtype())));
  }
}

void take_fields(Case& setup, const Restart& restart, const std::string& file) {
  expect_fields(restart, setup, file);
  for (InitialField& field : setup.fields) {
    field.context = fmt::format("{}: {}", file, field.name);
    field.source = ArrayInHand{read_by_boxes(setup.sharding, setup.drbx->without_guards(restart.state.at(field.name)))};
  }
  setup.start_time = restart.provenance.timeline.time_at(restart.step);
}

void start_from(Case& setup, const std::filesystem::path& file, bool quiet) {
  const Restart restart = read_any_restart(file);
  expect_components(restart, setup, file);
  if (!restart.is_drbxs) {
    Settings structure = setup.structure;
    structure.erase(precision_key);
    expect_structure(restart, structure, file);
  }
  take_fields(setup, restart, file);
  setup.first_step = restart.step;
  setup.drbx->leg_origin = restart.checksum;
  if (!restart.is_drbxs || quiet) return;
  tell(fmt::format("{} does not record its mesh or normalisation, so only the shape of its fields could be checked\n",
                   file.string()));
}

void resume_from(Case& setup, const std::filesystem::path& file) {
  const Restart restart = read_restart(file);
  expect_structure(restart, setup.structure, file);
  take_fields(setup, restart, file);
  // An unbroken run would have gone on from these values, whatever their sign.
  for (InitialField& field : setup.fields) field.positive = false;
  setup.first_step = first_step_of(restart);
  setup.drbx->leg_origin = origin_of(restart);
  // The length that --resume-steps gave a leg holds until that flag or nout gives another.
  const std::int64_t nout = setup.drbx->nout;
  const std::int64_t earlier_nout = restart.metadata.value(nout_entry, began_with_a_file(restart) ? nout : -1);
  if (setup.steps_key.back() == "nout" && earlier_nout == nout) {
    setup.steps = std::strtoll(restart.provenance.settings.at("time.nout").c_str(), nullptr, 10);
  }
}

}  // namespace

Restart in_drbx_layout(Restart restart, const Case& setup) {
  for (std::size_t i = 0; i < setup.model.fields.size(); ++i) {
    io::LazyArray& values = restart.state.at(setup.model.fields[i].name);
    values = setup.drbx->with_guards(values, i);
  }
  for (const std::string& name : setup.model.carried) restart.carried.insert(restart.state.extract(name));
  restart.metadata = {{"case_name", setup.name},
                      {"parity_mode", "run"},
                      {"component_labels", setup.drbx->component_labels},
                      {first_step_entry, setup.first_step},
                      {origin_entry, setup.drbx->leg_origin},
                      {nout_entry, setup.drbx->nout}};
  return restart;
}

Restart in_own_layout(Restart restart, const Case& setup) {
  for (auto& [name, values] : restart.state) values = setup.drbx->without_guards(values);
  restart.state.merge(restart.carried);
  return restart;
}

bool began_with_a_file(const Restart& leg) { return !origin_of(leg).empty() || first_step_of(leg) > 0; }

void take_up_restart(Case& setup, const DeckOptions& options) {
  if (setup.resumes) return resume_from(setup, file_to_resume(setup));
  const std::optional input = setup.drbx->restart_input;
  if (input) start_from(setup, *input, options.quiet || setup.output.verbosity == Verbosity::quiet);
}

bool replaces_restart_input(const Case& setup) {
  const std::optional input = setup.drbx->restart_input;
  return input && std::ranges::any_of(setup.output.records, [&](Output record) {
           return is_restart(record) && same_place(*input, setup.output.path(setup.name, record));
         });
}

bool resumes_leg(const Case& setup, const OutputOptions& options) {
  const std::optional<Restart> leg = latest_restart_of(setup);
  if (!leg || !began_with_a_file(*leg)) return false;
  const Restart input = read_any_restart(*setup.drbx->restart_input);
  // A leg that writes over its input has made it one of its own restart files.
  const bool is_own = replaces_restart_input(setup) && !input.is_drbxs && origin_of(input) == origin_of(*leg) &&
                      first_step_of(input) == first_step_of(*leg);
  // Such a leg cannot start again, even with --overwrite.
  if (!is_own && (options.overwrite || !began_with(*leg, input))) return false;
  if (!options.resume) return !is_finished(*leg, setup) && has_settings_of(*leg, setup);
  if (!is_own || !is_finished(*leg, setup)) return true;
  throw InputError(
      fmt::format("--resume: {} holds a leg that has finished, from step {} to {}, and no later one has begun\n"
                  "leave out --resume to begin the next leg there, or leave out the restart input to extend that one",
                  setup.drbx->restart_input->string(), first_step_of(*leg), leg->step));
}

}  // namespace wholestep::cli::drbx
