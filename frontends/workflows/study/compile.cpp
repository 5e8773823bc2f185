#include <fmt/core.h>
#include <unistd.h>
#include <wholestep/case.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <iterator>
#include <vector>

#include "frontends/workflows/common/placement.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/output/ownership.h"
#include "frontends/workflows/run/simulation.h"
#include "frontends/workflows/study/jacobian.h"
#include "frontends/workflows/study/objective.h"

namespace wholestep::workflows {
namespace {

using Names = std::vector<std::string>;

/// An export is a whole case as one program in a file. These are its arguments, in their order.
struct ExportArguments {
  Tensors fields;
  Tensors parameters;
  Tensors numbers;
  Tensor dt;
  Tensor steps;
  /// Empty unless there is a time average, so that no export asks for what it would ignore.
  Tensors average_after;
};

/// Which of a case's values an export takes as arguments. The geometry and the deck's other numbers are part of the
/// file, like the mesh, except for those that it differentiates by.
class Signature {
 public:
  Signature(const Setup& setup, const std::vector<Input>& inputs, bool averages)
      : deck_(conditions_of(setup, inputs)),
        substitution_(setup, inputs),
        names_(names_of(setup.model.system.fields)),
        averages_(averages) {
    for (std::size_t i = 0; i < setup.model.system.parameters.size(); ++i) {
      const Parameter& parameter = setup.model.system.parameters[i];
      const bool is_input = std::ranges::count(inputs, std::pair{Input::Kind::parameter, i}, &Input::place) > 0;
      if (parameter.shapes_geometry && !is_input) continue;
      open_parameters_.push_back(i);
      names_.push_back(parameter.name);
    }
    for (const Input& input : inputs) {
      if (input.kind == Input::Kind::number) names_.push_back(input.name);
    }
    names_.insert(names_.end(), {"dt", "steps"});
    if (averages) names_.emplace_back("average_after");
    std::ranges::copy_if(substitution_.followers(), std::back_inserter(moving_shapes_),
                         [&](const Input& follower) { return shapes_geometry(follower, setup.model); });
  }

  [[nodiscard]] const Names& names() const { return names_; }

  [[nodiscard]] ExportArguments example() const {
    ExportArguments given{deck_.fields, {},          deck_.numbers,
                          deck_.dt,     deck_.steps, Tensors(averages_ ? 1 : 0, deck_.average_after)};
    for (const std::size_t i : open_parameters_) given.parameters.push_back(deck_.parameters[i]);
    return given;
  }

  [[nodiscard]] Conditions conditions(const ExportArguments& given) const {
    Conditions start{.parameters = deck_.parameters,
                     .fields = given.fields,
                     .dt = given.dt,
                     .steps = given.steps,
                     .average_after = averages_ ? given.average_after.front() : Tensor(0),
                     .numbers = given.numbers};
    for (std::size_t i = 0; i < open_parameters_.size(); ++i)
      start.parameters[open_parameters_[i]] = given.parameters[i];
    for (const Input& shape : moving_shapes_) {
      const Numbers numbers = substitution_.numbers_at(point_of(start, substitution_.inputs()));
      start.parameters[shape.index] = shape.number.formula.evaluate({}, numbers);
    }
    return start;
  }

 private:
  Conditions deck_;
  Substitution substitution_;
  std::vector<std::size_t> open_parameters_;
  /// The shape parameters that are no arguments, but follow from some that are.
  std::vector<Input> moving_shapes_;
  Names names_;
  bool averages_;
};

/// `grad` can call its program once for each batch of directions, but an export is called only once.
Seeds seeds_at_once(std::optional<Mode> mode, const std::vector<Input>& inputs) {
  Seeds seeds = plan_seeds(mode, count_of(inputs), 1);
  const auto field = std::ranges::find(inputs, Input::Kind::initial_field, &Input::kind);
  if (seeds.mode == Mode::forward && field != inputs.end() && count_of(field->shape) > 1) {
    throw InputError(fmt::format("--export in forward mode would hold a state for each cell of {}; use --mode reverse",
                                 field->name));
  }
  seeds.batch = seeds.directions;
  return seeds;
}

Report save(const std::function<Tensors(const ExportArguments&)>& function, const std::filesystem::path& file,
            const ExportNames& names, const ExportArguments& given, const CompileOptions& options) {
  const Program program(function, options);
  program.save(file, names, given);
  return program.report();
}

/// The results are the last fields, diagnostics and profiles.
ProgramReport export_run(const Setup& setup, const std::filesystem::path& file, const CompileOptions& options) {
  const Model& model = setup.model;
  const Signature signature(setup, {}, /*averages=*/false);
  const auto whole_run = [&](const ExportArguments& given) {
    const Conditions start = signature.conditions(given);
    const NamedTensors parameters(names_of(model.system.parameters), start.parameters);
    const Evolution evolution =
        setup.evolution->varied({.parameters = parameters, .dt = start.dt, .free_fields = true});
    const Tensors first = evolution.start(start.fields, start.parameters);
    const Tensors last = evolution.advance(first, start.parameters, start.dt, start.steps);
    return joined(joined(evolution.fields(last, start.parameters), evolution.diagnostics(last, start.parameters)),
                  evolution.profiles(last, start.parameters));
  };
  const ExportNames names{signature.names(),
                          joined(joined(names_of(model.system.all_fields()), names_of(model.diagnostics())),
                                 names_of(model.system.profiles))};
  return {"The whole run", save(whole_run, file, names, signature.example(), options)};
}

/// The results are `value` and each `d_<name>`. Named numbers among the inputs are arguments, after the parameters. For
/// a time average, `average_after` is a last argument.
ProgramReport export_gradient(const Setup& setup, const GradientRequest& request, std::optional<Mode> mode,
                              const std::filesystem::path& file, const CompileOptions& options) {
  const GradientPlan plan = plan_gradient(request, setup);
  const Seeds seeds = seeds_at_once(mode, plan.inputs);
  // The file holds the targets, and the device that it is for need not be at hand.
  const auto run_here = [&](const Rollout& rollout, const Tensor& point, const Conditions& conditions) {
    return compile(Response(rollout), {.threads = options.threads})(point, conditions).values;
  };
  const Lineariser lineariser = lineariser_of(response_to(plan, setup, run_here, StartsFrom::any_fields), seeds.mode);
  const Signature signature(setup, plan.inputs, plan.averages());
  const auto gradient = [&](const ExportArguments& given) {
    const Conditions conditions = signature.conditions(given);
    const Linearisation found = lineariser(point_of(conditions, plan.inputs), seeds.batch_from(0), conditions);
    Tensors results = unpack(reshape(found.derivatives, {-1}), plan.inputs);
    results.insert(results.begin(), reshape(found.evaluation.values, Shape()));
    return results;
  };
  ExportNames names{signature.names(), {"value"}};
  for (const Input& input : plan.inputs) names.results.push_back("d_" + input.name);
  return {purpose_of(seeds.mode), save(gradient, file, names, signature.example(), options)};
}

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
  const Use use = request.gradient ? Use::derivatives : Use::check_of_run;
  const Setup setup = prepare(subject, options, use, reporter);
  const Placement placement = place_to_compile(options, workload_of(setup, use), reporter);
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
