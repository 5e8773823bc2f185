#include "frontends/cli/compile/compile.h"

#include <fmt/core.h>
#include <unistd.h>
#include <wholestep/ops.h>

#include "frontends/cli/agreement.h"
#include "frontends/cli/compile/export.h"
#include "frontends/cli/console.h"
#include "frontends/cli/placement.h"
#include "frontends/cli/run/ownership.h"
#include "frontends/cli/study/linearisation.h"
#include "frontends/cli/study/question.h"
#include "frontends/cli/tables.h"

namespace wholestep::cli {
namespace {

/// Other commands do without a cache that they cannot write, but this one would have worked for nothing.
std::filesystem::path writable_cache() {
  const std::optional<std::filesystem::path> folder = cache_info().folder;
  if (!folder) throw InputError("there is no cache to fill; set WHOLESTEP_CACHE_DIR or HOME");
  std::error_code error;
  std::filesystem::create_directories(*folder, error);
  if (!error && access(folder->c_str(), W_OK | X_OK) == 0) return *folder;
  throw InputError(fmt::format("cannot write to the cache {}; set WHOLESTEP_CACHE_DIR", folder->string()));
}

std::filesystem::path destination_of(const Case& setup, const AheadOfTimeOptions& options) {
  if (!options.export_file) return writable_cache();
  expect_inputs_kept(joined(files_to_start_from(setup, options), files_of_targets(setup)), {*options.export_file});
  return *options.export_file;
}

std::vector<ProgramReport> compile_for_run(const Case& setup, const CompileOptions& options) {
  Simulation simulation(setup, options);
  simulation.prepare_all(setup.initial_fields());
  return simulation.reports();
}

std::vector<ProgramReport> compile_for_grad(const Case& setup, const AheadOfTimeOptions& request,
                                            const CompileOptions& options) {
  const Question question = find_question(request.gradient, setup);
  const Sweep sweep = plan_sweep(request.mode, count_of(question.inputs), 1);
  const Conditions conditions = conditions_of(setup, question.inputs);
  std::vector<ProgramReport> reports;
  // The values of targets are no part of the code, so zeros can stand in for those of a twin.
  const auto prepare_twin = [&](const Rollout& rollout, const Tensor& point, const Conditions& its_conditions) {
    const Program twin(Response(rollout), options);
    twin.prepare(point, its_conditions);
    reports.push_back({twin_purpose, twin.report()});
    return zeros({rollout.output_count()});
  };
  const Program derivatives(lineariser_of(response_to(question, setup, prepare_twin), sweep.mode), options);
  derivatives.prepare(point_of(conditions, question.inputs), Tensor(sweep.batch_from(0)), conditions);
  const Program check(outlook_of(setup), options);
  check.prepare(conditions.fields, conditions.parameters);
  return joined(reports, {{purpose_of(sweep.mode), derivatives.report()}, {outlook_purpose, check.report()}});
}

bool is_for_run(const AheadOfTimeOptions& request) { return request.gradient.with_respect_to.empty(); }

std::vector<ProgramReport> compile_programs(const Case& setup, const AheadOfTimeOptions& request,
                                            const CompileOptions& options) {
  const bool for_run = is_for_run(request);
  if (request.export_file) return {(for_run ? export_run : export_gradient)(setup, request, options)};
  return for_run ? compile_for_run(setup, options) : compile_for_grad(setup, request, options);
}

std::string kernels_text(const std::vector<ProgramReport>& programs, Device device) {
  const auto [compiled, cached] = count_kernels(programs);
  // The library reports on an export only if its architecture was named.
  if (compiled + cached == 0) return {};
  std::string text = "\n";
  for (const ProgramReport& program : programs) text += work_table(program, device) + "\n";
  return text + fmt::format("{} compiled, {} found in the cache\n", counted(compiled, "kernel"), cached);
}

}  // namespace

void compile_ahead(const AheadOfTimeOptions& options) {
  if (options.export_file) expect_one_rank("compile --export", "an export runs in one process");
  const Case setup = read_case(options, is_for_run(options) ? Sharing::work_and_fields : Sharing::work);
  const Placement placement = place_to_compile(options, workload_of(setup));
  const std::filesystem::path destination = destination_of(setup, options);
  const std::vector<ProgramReport> programs = compile_programs(setup, options, setup.sharded(placement.compile));
  if (options.compile.profile) print(phase_table(programs) + "\n");
  if (options.quiet) return;
  print(fmt::format("device: {}\n{}  {}\n", placement.description, kernels_text(programs, placement.compile.device),
                    destination.string()));
}

}  // namespace wholestep::cli
