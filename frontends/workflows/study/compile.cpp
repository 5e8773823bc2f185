#include <fmt/core.h>
#include <unistd.h>
#include <wholestep/case.h>
#include <wholestep/ops.h>

#include "frontends/workflows/common/placement.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/output/ownership.h"
#include "frontends/workflows/study/export.h"
#include "frontends/workflows/study/linearisation.h"
#include "frontends/workflows/study/objective.h"

namespace wholestep::workflows {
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

std::filesystem::path destination_of(const Setup& setup, const CompileRequest& request) {
  if (!request.export_file) return writable_cache();
  expect_inputs_kept(joined(files_to_start_from(setup), files_of_targets(setup)), {*request.export_file});
  return *request.export_file;
}

std::vector<ProgramReport> compile_for_run(const Setup& setup, const CompileOptions& options) {
  Simulation simulation(setup, options);
  simulation.prepare_all(setup.initial_fields());
  return simulation.reports();
}

std::vector<ProgramReport> compile_for_grad(const Setup& setup, const GradientRequest& request,
                                            std::optional<Mode> mode, const CompileOptions& options) {
  const GradientPlan plan = plan_gradient(request, setup);
  const Seeds seeds = plan_seeds(mode, count_of(plan.inputs), 1);
  const Conditions conditions = conditions_of(setup, plan.inputs);
  std::vector<ProgramReport> reports;
  // The values of targets are no part of the code, so zeros can stand in for those of a twin.
  const auto prepare_twin = [&](const Rollout& rollout, const Tensor& point, const Conditions& its_conditions) {
    const Program twin(Response(rollout), options);
    twin.prepare(point, its_conditions);
    reports.push_back({twin_purpose, twin.report()});
    return zeros({rollout.output_count()});
  };
  const Program derivatives(lineariser_of(response_to(plan, setup, prepare_twin), seeds.mode), options);
  derivatives.prepare(point_of(conditions, plan.inputs), Tensor(seeds.batch_from(0)), conditions);
  const Program check(first_observation(setup), options);
  check.prepare(conditions.fields, conditions.parameters);
  return joined(reports, {{purpose_of(seeds.mode), derivatives.report()}, {first_observation_purpose, check.report()}});
}

std::vector<ProgramReport> compile_programs(const Setup& setup, const CompileRequest& request, std::optional<Mode> mode,
                                            const CompileOptions& options) {
  const auto& [gradient, file] = request;
  if (!file) return gradient ? compile_for_grad(setup, *gradient, mode, options) : compile_for_run(setup, options);
  return {gradient ? export_gradient(setup, *gradient, mode, *file, options) : export_run(setup, *file, options)};
}

std::string kernels_text(const std::vector<ProgramReport>& programs, Device device) {
  const auto [compiled, cached] = count_kernels(programs);
  // The library reports on an export only if its architecture was named.
  if (compiled + cached == 0) return {};
  std::string text = "\n";
  for (const ProgramReport& program : programs) text += work_table(program, device) + "\n";
  return text + fmt::format("{} compiled, {} found in the cache\n", counted(compiled, "kernel"), cached);
}

Result compile_case(const Case& subject, const CompileRequest& request, const Options& options, Reporter& reporter) {
  if (request.export_file) expect_one_rank("compile --export", "an export runs in one process");
  const Setup setup = prepare(subject, options, request.gradient ? Use::derivatives : Use::check_of_run, reporter);
  const Placement placement = place_to_compile(options, setup.workload(), reporter);
  const Paths files{destination_of(setup, request)};
  const Costs costs{.device = placement.compile.device,
                    .programs = compile_programs(setup, request, options.mode, setup.sharded(placement.compile))};
  return reporter.result(fmt::format("device: {}\n{}{}", placement.description,
                                     kernels_text(costs.programs, costs.device), files_text(files)),
                         costs, files, options.profile ? phase_table(costs.programs) + "\n" : "");
}

}  // namespace

}  // namespace wholestep::workflows

namespace wholestep {

Result compile_ahead(const Case& subject, const CompileRequest& request, const Options& options,
                     const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer,
                                           std::bind_front(workflows::compile_case, subject, request));
}

}  // namespace wholestep
