#include "frontends/cli/case.h"

#include <fmt/format.h>
#include <wholestep/machine.h>

#include <cmath>

#include "frontends/cli/console.h"
#include "frontends/cli/drbx/restart.h"
#include "frontends/cli/drbx/run_keys.h"
#include "frontends/cli/models/kinds.h"
#include "frontends/cli/process_grid.h"
#include "frontends/cli/stopwatch.h"

namespace wholestep::cli {
namespace {

Case read_own_keys(Config& deck, const DeckOptions& options) {
  Case setup{.model = read_model(deck)};
  if (!options.drbx_flags.empty()) {
    throw InputError(fmt::format("{} is for decks in DRBX's format, and {} has a model.kind",
                                 options.drbx_flags.front(), options.deck.string()));
  }
  for (const auto& entry : deck.settings()) {
    (entry.first.starts_with("solver.") ? setup.solver : setup.structure).insert(entry);
  }
  setup.parameters = read_parameters(deck, setup.model.parameters);
  // Named first, since keys are listed in that order and the order of arguments is the compiler's choice.
  const Key dt = deck["time"]["dt"];
  read_schedule(dt, deck["time"]["steps"], setup);
  for (const Field& field : setup.model.fields) setup.fields.push_back(read_initial_field(deck, field, setup.model));
  setup.output.every = deck["output"]["every"].defaults_to(0).integer(0, max_steps);
  return setup;
}

/// Those that both formats have.
void read_shared_keys(Config& deck, Case& setup) {
  const std::string precision = deck["runtime"]["precision"].defaults_to("float64").one_of({"float32", "float64"});
  setup.precision = precision == "float32" ? DType::float32 : DType::float64;
  setup.structure[precision_key] = to_toml(Value(precision));
  setup.average_after = deck["time"]["average_after"].defaults_to(0).integer(0, max_steps);
  const Key output = deck["output"];
  setup.output.plots = output["plots"].defaults_to(false).boolean();
  setup.output.movie = output["movie"].defaults_to(false).boolean();
  setup.output.restart_seconds = output["restart_seconds"].defaults_to(5.0).positive_real();
  read_studies(deck, setup);
}

/// A flag beats the deck.
void name_outputs(Case& setup, const DeckOptions& options) {
  if (options.output_dir) setup.output.folder = *options.output_dir;
  if (options.case_name) {
    expect_case_name(*options.case_name, "--case-name");
    setup.name = *options.case_name;
  }
  if (setup.name.empty()) setup.name = options.deck.stem();
}

void expect_to_fit_in_memory(const Case& setup, const Key& mesh) {
  const std::int64_t limit = memory_limit();
  if (setup.estimated_bytes() <= limit) return;
  mesh.refuse(fmt::format("is too large: {} cells need about {} of memory in {}{}, and this process may use {}",
                          fmt::join(setup.model.shape(), " x "), format_bytes(setup.estimated_bytes()),
                          to_string(setup.precision), ranks::count() > 1 ? " on each rank" : "", format_bytes(limit)));
}

}  // namespace

double Case::estimated_bytes() const {
  // In floating point, since the grids worth refusing include those that overflow an integer.
  double bytes = model.reals_per_cell * itemsize(precision);
  for (std::size_t i = 0; i < model.axes.size(); ++i) {
    bytes *= std::ceil(1.0 * model.axes[i].size / (sharding.grid.empty() ? 1 : sharding.parts[i]));
  }
  return bytes;
}

Tensors Case::initial_fields() const {
  Tensors values;
  for (const InitialField& field : fields) values.push_back(make_field(field, model, precision, sharding));
  return values;
}

CompileOptions Case::sharded(CompileOptions options) const {
  options.sharding = sharding;
  return options;
}

void read_schedule(const Key& dt, const Key& steps, Case& setup) {
  setup.dt = dt.live().positive_real();
  setup.steps = steps.integer(0, max_steps);
  setup.dt_key = dt.path();
  setup.steps_key = steps.path();
}

Case describe_case(const DeckOptions& options, Sharing sharing) {
  Config deck(options.deck, options.overrides);
  const std::optional lane = drbx::is_in_format(deck) ? std::optional(drbx::read_lane(deck)) : std::nullopt;
  Case setup = lane ? drbx::read_run_keys(deck, *lane) : read_own_keys(deck, options);
  read_shared_keys(deck, setup);
  deck.finish();

  if (sharing != Sharing::nothing) {
    setup.sharding = {setup.model.shape(), choose_process_grid(setup.model, options.process_grid),
                      sharing == Sharing::work_and_fields};
  }
  expect_to_fit_in_memory(setup, deck["mesh"]);
  name_outputs(setup, options);
  setup.resolved_deck = deck.resolved();
  const Stopwatch stopwatch;
  if (lane) drbx::check(setup, *lane, options);
  setup.folding_seconds = stopwatch.seconds();
  return setup;
}

void complete_case(Case& setup, const DeckOptions& options) {
  const Stopwatch stopwatch;
  if (setup.drbx) drbx::take_up_restart(setup, options);
  setup.equations = setup.model.make_equations({.precision = setup.precision,
                                                .dt = setup.dt,
                                                .time = setup.start_time,
                                                .fields = [&] { return setup.initial_fields(); },
                                                .options = setup.sharded({.threads = options.compile.threads})});
  setup.folding_seconds += stopwatch.seconds();
}

Case read_case(const DeckOptions& options, Sharing sharing) {
  Case setup = describe_case(options, sharing);
  complete_case(setup, options);
  return setup;
}

Case read_case(const std::filesystem::path& deck_file, const std::vector<std::string>& overrides) {
  DeckOptions options;
  options.deck = deck_file;
  options.overrides = overrides;
  return read_case(options);
}

}  // namespace wholestep::cli
