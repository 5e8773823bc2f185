#include <fmt/format.h>

#include "frontends/io/spelling.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/drbx/drbx.h"
#include "frontends/workflows/run/start.h"

namespace wholestep::workflows::drbx {
namespace {

constexpr const char* input_role = "the restart file to start from";
constexpr const char* first_step_entry = "first_step";
constexpr const char* origin_entry = "leg_origin";
constexpr const char* nout_entry = "configured_nout";

std::int64_t first_step_of(const Restart& leg) { return leg.metadata.value(first_step_entry, std::int64_t{0}); }
std::string origin_of(const Restart& leg) { return leg.metadata.value(origin_entry, ""); }

/// Whether the leg began with a restart input, and not with the fields of its deck.
bool began_with_a_file(const Restart& leg) { return !origin_of(leg).empty() || first_step_of(leg) > 0; }

/// The first release recorded only the step.
bool began_with(const Restart& leg, const Restart& input) {
  if (!origin_of(leg).empty()) return origin_of(leg) == input.checksum;
  return first_step_of(leg) > 0 && first_step_of(leg) == input.step;
}

bool is_finished(const Restart& leg, const Setup& setup) {
  return leg.provenance.settings.at("time.nout") == to_toml(leg.step - first_step_of(leg)) &&
         has_results_of(leg.step, setup);
}

bool has_settings_of(const Restart& leg, const Setup& setup) {
  Settings ours = settings_of(setup);
  ours.erase("restart.completed_steps");
  return differences(leg.provenance.settings, ours).empty();
}

void expect_components(const Layout& layout, const Restart& restart, const std::string& file) {
  const nlohmann::json theirs = restart.metadata.value("component_labels", nlohmann::json::array());
  const nlohmann::json ours = layout.component_labels;
  if (theirs == ours) return;
  throw InputError(fmt::format("{} is from another model: the components are {} there and {} here", file, theirs.dump(),
                               ours.dump()));
}

void expect_fields(const Layout& layout, const Restart& restart, const Setup& setup, const std::string& file) {
  const std::vector<std::string> ours = names_of(setup.model.system.fields);
  std::vector<std::string> theirs;
  for (const auto& [name, values] : restart.state) theirs.push_back(name);
  if (!std::ranges::is_permutation(theirs, ours)) {
    throw InputError(fmt::format("{} holds {}, but this deck evolves {}", file,
                                 theirs.empty() ? "no fields" : io::listed(theirs), io::listed(ours)));
  }
  const Shape shape = layout.shape_with_guards(setup.model.shape());
  for (const auto& [name, values] : restart.state) {
    if (values.shape() != shape) {
      throw InputError(fmt::format("{} is from another mesh: with its guards, {} has the shape {} there and {} here",
                                   file, name, to_string(values.shape()), to_string(shape)));
    }
    if (values.dtype() == DType::float32 || values.dtype() == DType::float64) continue;
    throw InputError(fmt::format("{}: {} is {}, but a field is real", file, name, to_string(values.dtype())));
  }
}

void take_fields(const Layout& layout, Setup& setup, const Restart& restart, const std::string& file) {
  expect_fields(layout, restart, setup, file);
  for (InitialField& field : setup.fields) {
    field.context = fmt::format("{}: {}", file, field.name);
    field.source = ArrayInHand{read_by_boxes(setup.sharding, layout.without_guards(restart.state.at(field.name)))};
  }
  setup.start_time = restart.provenance.timeline.time_at(restart.step);
}

void begin_from(const Layout& layout, Setup& setup, const std::filesystem::path& file, const Reporter& reporter) {
  const Restart restart = read_any_restart(file);
  expect_components(layout, restart, file);
  if (!restart.is_drbxs) {
    Settings structure = setup.structure;
    structure.erase(precision_key);
    expect_structure(restart, structure, file);
  }
  take_fields(layout, setup, restart, file);
  setup.first_step = restart.step;
  setup.origin = restart.checksum;
  if (!restart.is_drbxs) return;
  reporter.note(file.string() +
                " does not record its mesh or normalisation, so only the shape of its fields could be checked");
}

void resume_from(const Layout& layout, Setup& setup, const std::filesystem::path& file) {
  const Restart restart = setup.output.restarts->read(file);
  expect_structure(restart, setup.structure, file);
  take_fields(layout, setup, restart, file);
  // An unbroken run would have gone on from these values, whatever their sign.
  for (InitialField& field : setup.fields) field.positive = false;
  setup.first_step = first_step_of(restart);
  setup.origin = origin_of(restart);
  // The length that --resume-steps gave a leg holds until that flag or nout gives another.
  const std::int64_t nout = layout.nout;
  const std::int64_t earlier_nout = restart.metadata.value(nout_entry, began_with_a_file(restart) ? nout : -1);
  if (setup.steps_key.back() == "nout" && earlier_nout == nout) {
    setup.steps = std::strtoll(restart.provenance.settings.at("time.nout").c_str(), nullptr, 10);
  }
}

/// Whether the run writes its own restart files over this one.
bool replaces(const OutputPlan& plan, const std::filesystem::path& file) {
  return std::ranges::any_of(plan.records,
                             [&](Output record) { return is_restart(record) && same_place(file, plan.path(record)); });
}

bool resumes_leg(const Setup& setup, const std::filesystem::path& file, const Options& options) {
  const std::optional<Restart> leg = latest_restart_of(setup);
  if (!leg || !began_with_a_file(*leg)) return false;
  const Restart input = read_any_restart(file);
  // A leg that writes over its input has made it one of its own restart files.
  const bool is_own = replaces(setup.output, file) && !input.is_drbxs && origin_of(input) == origin_of(*leg) &&
                      first_step_of(input) == first_step_of(*leg);
  // Such a leg cannot start again, even with --overwrite.
  if (!is_own && (options.overwrite || !began_with(*leg, input))) return false;
  if (!options.resume) return !is_finished(*leg, setup) && has_settings_of(*leg, setup);
  if (!is_own || !is_finished(*leg, setup)) return true;
  throw InputError(
      fmt::format("--resume: {} holds a leg that has finished, from step {} to {}, and no later one has begun\n"
                  "leave out --resume to begin the next leg there, or leave out the restart input to extend that one",
                  file.string(), first_step_of(*leg), leg->step));
}

/// A path that leads to where the restart file would be anyway asks for no copy.
void merge_restart_copy(OutputPlan& plan) {
  const auto copy = plan.elsewhere.find(Output::restart_copy);
  if (copy == plan.elsewhere.end()) return;
  if (!same_place(copy->second, plan.path_in_folder(Output::restart))) return;
  plan.elsewhere.erase(copy);
  std::erase(plan.records, Output::restart_copy);
  std::ranges::replace(plan.records, Output::checkpoint, Output::restart);
}

/// Only a restart file may take the place of the restart input.
void expect_separate_paths(const Setup& setup, const std::optional<std::filesystem::path>& input) {
  for (const auto& [output, file] : setup.output.elsewhere) {
    expect_inputs_kept(setup.inputs, {file});
    if (input && output != Output::restart_copy) expect_inputs_kept({{*input, input_role}}, {file});
  }
  setup.output.expect_separate();
}

}  // namespace

void find_leg(const Layout& layout, const std::optional<std::filesystem::path>& input, Setup& setup,
              const Options& options, Use use, Reporter& reporter) {
  merge_restart_copy(setup.output);
  expect_separate_paths(setup, input);
  if (use == Use::run && input) {
    on_lead([&] { setup.resumes = resumes_leg(setup, *input, options); });
    setup.resumes = from_lead(setup.resumes);
  } else if (use == Use::run && options.resume) {
    setup.resumes = began_with_a_file(setup.output.restarts->read(file_to_resume(setup)));
    if (!setup.resumes) resume_if_asked(setup, options, use, reporter);
  }
  if (input && replaces(setup.output, *input)) setup.replaced_input = input;
  if (setup.resumes) return resume_from(layout, setup, file_to_resume(setup));
  if (!input) return;
  if (!setup.replaced_input) setup.inputs.push_back({*input, input_role});
  begin_from(layout, setup, *input, reporter);
}

nlohmann::json leg_entries(const Layout& layout, const Setup& setup) {
  return {{"component_labels", layout.component_labels},
          {first_step_entry, setup.first_step},
          {origin_entry, setup.origin},
          {nout_entry, layout.nout}};
}

}  // namespace wholestep::workflows::drbx
