#include "frontends/cli/drbx/restart.h"

#include <fmt/format.h>

#include "frontends/cli/console.h"
#include "frontends/cli/scattered.h"
#include "frontends/io/spelling.h"

namespace wholestep::cli::drbx {
namespace {

constexpr const char* first_step_entry = "first_step";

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
                      {first_step_entry, setup.first_step}};
  return restart;
}

Restart in_own_layout(Restart restart, const Case& setup) {
  for (auto& [name, values] : restart.state) values = setup.drbx->without_guards(values);
  restart.state.merge(restart.carried);
  return restart;
}

void start_from(Case& setup, const std::filesystem::path& file, bool quiet) {
  const Restart restart = read_any_restart(file);
  expect_components(restart, setup, file);
  if (restart.checksum) {
    Settings structure = setup.structure;
    structure.erase(precision_key);
    expect_structure(restart, structure, file);
    if (differences(restart.provenance.settings, setup.structure).empty()) {
      setup.drbx->restart_checksum = restart.checksum;
    }
  }
  take_fields(setup, restart, file);
  setup.first_step = restart.step;
  if (restart.checksum || quiet) return;
  tell(fmt::format("{} does not record its mesh or normalisation, so only the shape of its fields could be checked\n",
                   file.string()));
}

void resume_from(Case& setup, const std::filesystem::path& file) {
  const Restart restart = read_restart(file);
  expect_structure(restart, setup.structure, file);
  take_fields(setup, restart, file);
  // An unbroken run would have gone on from these values, whatever their sign.
  for (InitialField& field : setup.fields) field.positive = false;
  setup.first_step = restart.metadata.value(first_step_entry, std::int64_t{0});
}

}  // namespace wholestep::cli::drbx
