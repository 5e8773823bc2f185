#include "frontends/cli/case.h"

#include <fmt/format.h>
#include <wholestep/system.h>

#include "frontends/cli/console.h"
#include "frontends/cli/models/kinds.h"
#include "frontends/cli/stopwatch.h"

namespace wholestep::cli {
namespace {

/// Step numbers stay exact in float64, and sums of two of them cannot overflow.
constexpr std::int64_t max_steps = std::int64_t{1} << 53;

DType read_precision(const Key& key) {
  return key.defaults_to("float64").one_of({"float32", "float64"}) == "float32" ? DType::float32 : DType::float64;
}

void read_schedule(const Key& dt, const Key& steps, Case& setup) {
  setup.dt = dt.live().positive_real();
  setup.steps = steps.integer(0, max_steps);
  setup.dt_key = dt.path();
  setup.steps_key = steps.path();
}

OutputPlan read_output(const Key& table) {
  return {.every = table["every"].defaults_to(0).integer(0, max_steps),
          .plots = table["plots"].defaults_to(false).boolean(),
          .movie = table["movie"].defaults_to(false).boolean(),
          .restart_seconds = table["restart_seconds"].defaults_to(5.0).positive_real()};
}

void expect_to_fit_in_memory(const Case& setup, const Key& mesh) {
  const std::int64_t limit = memory_limit();
  if (setup.estimated_bytes() <= limit) return;
  mesh.refuse(fmt::format("is too large: {} cells need about {} of memory in {}, and this process may use {}",
                          fmt::join(setup.model.shape(), " x "), format_bytes(setup.estimated_bytes()),
                          to_string(setup.precision), format_bytes(limit)));
}

}  // namespace

double Case::estimated_bytes() const {
  // In floating point, since the grids worth refusing include those that overflow an integer.
  double bytes = model.reals_per_cell * itemsize(precision);
  for (const Axis& axis : model.axes) bytes *= axis.size;
  return bytes;
}

Tensors Case::initial_fields() const {
  Tensors values;
  for (const InitialField& field : fields) values.emplace_back(make_field(field, model, precision));
  return values;
}

Case read_case(const std::filesystem::path& deck_file, const std::vector<std::string>& overrides, int threads) {
  Deck deck(deck_file, overrides);
  Case setup{.name = deck_file.stem(), .model = read_model(deck)};
  setup.precision = read_precision(deck["runtime"]["precision"]);
  for (const auto& entry : deck.settings()) {
    (entry.first.starts_with("solver.") ? setup.solver : setup.structure).insert(entry);
  }
  setup.parameters = read_parameters(deck, setup.model.parameters);
  read_schedule(deck["time"]["dt"], deck["time"]["steps"], setup);
  setup.average_after = deck["time"]["average_after"].defaults_to(0).integer(0, max_steps);
  for (const Field& field : setup.model.fields) setup.fields.push_back(read_initial_field(deck, field, setup.model));
  setup.output = read_output(deck["output"]);
  read_studies(deck, setup);
  deck.finish();

  expect_to_fit_in_memory(setup, deck["mesh"]);
  setup.resolved_deck = deck.resolved();
  const Stopwatch stopwatch;
  setup.equations = setup.model.make_equations({.precision = setup.precision,
                                                .dt = setup.dt,
                                                .fields = [&] { return setup.initial_fields(); },
                                                .options = {.threads = threads}});
  setup.folding_seconds = stopwatch.seconds();
  return setup;
}

}  // namespace wholestep::cli
