#include <fmt/format.h>
#include <wholestep/case.h>

#include <cmath>

#include "frontends/io/spelling.h"
#include "frontends/workflows/backends/backends.h"
#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/common/storage.h"
#include "frontends/workflows/drbx/drbx.h"
#include "frontends/workflows/run/probe.h"

namespace wholestep {
namespace workflows {
namespace {

/// Pictures are drawn of no more.
constexpr std::size_t most_axes = 3;

Model own_model(const System& system, Settings& structure) {
  system.validate();
  if (system.domain.axes.size() > most_axes) {
    throw InputError(fmt::format("the system '{}' has more than {} axes", system.title, most_axes));
  }
  structure["the list of fields"] = to_toml(names_of(system.all_fields()));
  structure["the list of diagnostics"] = to_toml(names_of(system.diagnostics));
  for (const auto& [name, size, length, origin, shift] : system.domain.axes) {
    structure["the axis " + name] = fmt::format("{} points over {} from {} + {} cells", size, length, origin, shift);
  }
  return {system};
}

InitialField supplied_field(Config& deck, const Field& field, const Tensor& values, const Shape& shape) {
  if (const Key table = deck["fields"][field.name]; table.given()) table.refuse("is supplied by the program as well");
  const std::string context = "the supplied field " + field.name;
  if (values.shape() != shape) {
    throw InputError(
        fmt::format("{} has the shape {}, but the mesh is {}", context, to_string(values.shape()), to_string(shape)));
  }
  if (values.dtype() == DType::complex64 || values.dtype() == DType::complex128) {
    throw InputError(context + " is complex, but a field is real");
  }
  return {field.name, context, ArrayInHand{values}, field.positive};
}

/// An override of either of `end` and `steps` takes the place of the other in the file, unless one is computed from the
/// other, as by steps = { expr = "end/dt" }.
void read_schedule_to(Config& deck, const Key& end, const Key& dt, const Key& steps, Setup& setup) {
  if (steps.given()) {
    read_schedule(dt, steps, setup);
    if (steps.is_overridden() && !end.is_overridden()) end.set_aside();
    if (steps.is_overridden() || !end.is_overridden() || deck.is_used_by_another(end.path())) return;
  }
  steps.set_aside();
  const double longest = dt.positive_real();
  setup.deadline = {end.non_negative_real(), longest};
  if (const double count = setup.deadline->time / longest; count > max_steps)
    end.refuse(fmt::format("is {:g} steps of time.dt, and the limit is {}", count, max_steps));
  std::tie(setup.steps, setup.dt) = setup.deadline->steps_from(0);
  setup.dt_key = dt.path();
  setup.steps_key = end.path();
}

void expect_one_length(Config& deck, const Setup& setup) {
  const Key end = deck["time"]["end"];
  const bool is_replaced = deck["time"]["steps"].is_overridden() && !end.is_overridden();
  if (end.given() && !setup.deadline && !is_replaced && !deck.is_used_by_another(end.path()))
    end.refuse("stands in for time.steps; give only one");
}

/// A name that does nothing is likely a slip in an override. In a file it may belong to a term that is left out for
/// now.
void report_unused(Config& deck, Setup& setup) {
  for (const Path& path : setup.model.unused) {
    const Key key = deck[path.front()][path.back()];
    if (deck.is_used_by_another(path)) continue;
    std::vector<std::string> others = deck[path.front()].names();
    std::erase(others, path.back());
    const std::string nearest =
        others.empty() ? "" : fmt::format("; the nearest other name is '{}'", io::nearest(path.back(), others));
    if (key.is_overridden() && deck.file()) key.refuse("is used by no expression" + nearest);
    setup.warnings.push_back(key.context() + " is used by no expression");
  }
}

Setup read_own_format(Config& deck, const Supplied& supplied) {
  Setup setup{.has_own_equations = supplied.system.has_value()};
  setup.model = supplied.system ? own_model(*supplied.system, setup.structure) : read_model(deck);
  for (const auto& entry : deck.settings()) {
    (entry.first.starts_with("solver.") ? setup.solver : setup.structure).insert(entry);
  }
  const System& system = setup.model.system;
  setup.parameters = read_parameters(deck, system.parameters);
  // Named first, since keys are listed in that order and the order of arguments is the compiler's choice.
  const Key dt = deck["time"]["dt"];
  const Key steps = deck["time"]["steps"];
  const Key end = deck["time"]["end"];
  if (setup.model.character.is_written) std::ignore = std::pair{dt.as_expression(), end.as_expression()};
  if (setup.model.character.is_written && !dt.given() && !steps.given() && !end.given()) {
    setup.lacks_schedule =
        dt.context() + " is missing, and so is time.end or time.steps; only steady and modes need neither";
    setup.dt = 1;
  } else if (end.given()) {
    read_schedule_to(deck, end, dt, steps, setup);
  } else {
    read_schedule(dt, steps, setup);
  }
  for (const Field& field : system.fields) {
    setup.fields.push_back(supplied.fields.entries().contains(field.name)
                               ? supplied_field(deck, field, supplied.fields[field.name], system.domain.shape())
                               : read_initial_field(deck, field, setup.model));
  }
  // The picture of ordinary equations is their course in time.
  constexpr std::int64_t frames_of_a_course = 500;
  const bool draws_course = setup.model.is_ordinary() && deck["output"]["plots"].defaults_to(false).boolean();
  setup.output.every = deck["output"]["every"]
                           .defaults_to(draws_course ? 1 + setup.steps / frames_of_a_course : 0)
                           .integer(0, max_steps);
  return setup;
}

void expect_supplied_fields_used(const NamedTensors& supplied, const Setup& setup) {
  for (const auto& [name, values] : supplied.entries()) {
    const auto field = std::ranges::find(setup.fields, name, &InitialField::name);
    if (field == setup.fields.end()) {
      throw InputError(
          fmt::format("the supplied field {} is not one of {}", name, io::listed(names_of(setup.fields), "or")));
    }
    if (!std::holds_alternative<ArrayInHand>(field->source)) {
      throw InputError(fmt::format("the field {} cannot be supplied, since a deck in this format gives it", name));
    }
  }
}

/// Those that every format has.
void read_shared_keys(Config& deck, Setup& setup) {
  const std::string precision = deck["runtime"]["precision"].defaults_to("float64").one_of({"float32", "float64"});
  setup.precision = precision == "float32" ? DType::float32 : DType::float64;
  setup.structure[precision_key] = to_toml(Value(precision));
  read_sampling(deck, setup);
  const Key output = deck["output"];
  setup.output.plots = output["plots"].defaults_to(false).boolean();
  setup.output.movie = output["movie"].defaults_to(false).boolean();
  setup.output.restart_seconds = output["restart_seconds"].defaults_to(5.0).positive_real();
}

drbx::TranslatedCase translated(Config& deck) {
  return backends::is_in_format(deck) ? backends::translate(deck) : drbx::translate(deck);
}

Setup read_setup(Config& deck, const Supplied& supplied) {
  const bool is_drbxs = !supplied.system && (drbx::is_in_format(deck) || backends::is_in_format(deck));
  auto [setup, check] = is_drbxs ? translated(deck) : drbx::TranslatedCase{read_own_format(deck, supplied)};
  expect_supplied_fields_used(supplied.fields, setup);
  // An adaptive one has tolerances that its name does not show.
  const std::optional<Integrator>& given = supplied.integrator;
  if (given && (given->is_adaptive || given->name != setup.model.integrator.name)) {
    setup.structure[integrator_key] = given->name;
    setup.has_own_equations = true;
  }
  if (given) setup.model.integrator = *given;
  read_shared_keys(deck, setup);
  if (!is_drbxs && !given) read_method(deck, setup);
  read_studies(deck, setup);
  report_unused(deck, setup);
  if (!is_drbxs) expect_one_length(deck, setup);
  deck.finish();

  const std::optional<std::filesystem::path> file = deck.file();
  setup.deck_name = file.value_or("the deck");
  if (file) setup.inputs.push_back({*file, "the deck"});
  if (setup.name().empty()) setup.output.case_name = file.value_or("case").stem();
  if (setup.mesh_context.empty()) setup.mesh_context = supplied.system ? "the domain" : deck["mesh"].context();
  setup.resolved_deck = deck.resolved();
  expect_to_fit_in_memory(setup, setup.estimated_bytes() / ranks::count());
  const Stopwatch stopwatch;
  setup.model.check();
  if (check) check(setup);
  setup.folding_seconds = stopwatch.seconds();
  return std::move(setup);
}

}  // namespace
}  // namespace workflows

Case load(const std::filesystem::path& deck, const std::vector<std::string>& overrides, const Supplied& supplied) {
  return load(Config(deck, overrides), supplied);
}

Case load(Config deck, const Supplied& supplied) {
  return Case(std::make_shared<const workflows::Setup>(workflows::read_setup(deck, supplied)));
}

Case at_steady_state(const Case& subject) {
  if (subject.setup().model.steps_are_steady) return subject;
  workflows::Setup setup = workflows::without_steps(subject.setup());
  setup.seeks_steady_state = true;
  setup.solver[workflows::goal_key] = "a steady state";
  if (setup.model.system.depends_on_time)
    setup.warnings.emplace_back("the equations use t, which a steady state holds at 0");
  return Case(std::make_shared<const workflows::Setup>(std::move(setup)));
}

const std::string& Case::name() const { return setup_->name(); }
const System& Case::system() const { return setup_->model.system; }
const Integrator& Case::integrator() const { return setup_->model.integrator; }
double Case::dt() const { return setup_->dt; }
std::int64_t Case::steps() const { return setup_->steps; }
const std::string& Case::deck() const { return setup_->resolved_deck; }
Verbosity Case::verbosity() const { return setup_->output.verbosity; }

std::map<std::string, double> Case::parameters() const {
  std::map<std::string, double> values;
  for (std::size_t i = 0; const Parameter& each : system().parameters) values[each.name] = setup_->parameters[i++];
  return values;
}

}  // namespace wholestep
