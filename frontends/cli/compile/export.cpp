#include "frontends/cli/compile/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "frontends/cli/study/linearisation.h"
#include "frontends/cli/study/question.h"

namespace wholestep::cli {
namespace {

using Names = std::vector<std::string>;

/// The arguments of an export, in their order.
struct Start {
  Tensors fields;
  Tensors parameters;
  Tensor dt;
  Tensor steps;
  /// Empty unless there is a time average, so that no export asks for what it would ignore.
  Tensors average_after;

  [[nodiscard]] Conditions conditions() const {
    return {parameters, fields, dt, steps, average_after.empty() ? Tensor(0) : average_after.front()};
  }
};

Start start_of(const Case& setup) {
  const Conditions conditions = conditions_of(setup);
  return {conditions.fields, conditions.parameters, conditions.dt, conditions.steps};
}

Names joined(Names first, const Names& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Names argument_names(const Model& model, const Start& start) {
  Names names = joined(joined(names_of(model.fields), names_of(model.parameters)), {"dt", "steps"});
  if (!start.average_after.empty()) names.emplace_back("average_after");
  return names;
}

/// `grad` can call its program once for each batch of directions, but an export is called only once.
Sweep single_sweep(const std::string& mode, const std::vector<Input>& inputs) {
  Sweep sweep = plan_sweep(mode, count_of(inputs), 1);
  const auto field = std::ranges::find(inputs, Input::Kind::initial_field, &Input::kind);
  if (sweep.mode == Mode::forward && field != inputs.end() && count_of(field->shape) > 1) {
    throw InputError(fmt::format("--export in forward mode would hold a state for each cell of {}; use --mode reverse",
                                 field->name));
  }
  sweep.batch = sweep.directions;
  return sweep;
}

Report save(const std::function<Tensors(const Start&)>& function, const std::filesystem::path& file,
            const ExportNames& names, const Start& start, const CompileOptions& options) {
  const Program program(function, options);
  program.save(file, names, start);
  return program.report();
}

}  // namespace

ProgramReport export_run(const Case& setup, const AheadOfTimeOptions& request, const CompileOptions& options) {
  const Model& model = setup.model;
  const auto whole_run = [equations = model.make_equations(setup.precision)](const Start& start) {
    const Tensors state =
        equations->advance(equations->to_state(start.fields), start.parameters, start.dt, start.steps);
    Tensors results = equations->to_fields(state);
    std::ranges::copy(equations->diagnostics(state, start.parameters), std::back_inserter(results));
    return results;
  };
  const Start start = start_of(setup);
  const ExportNames names{argument_names(model, start), joined(names_of(model.fields), names_of(model.diagnostics))};
  return {"The whole run", save(whole_run, *request.export_file, names, start, options)};
}

ProgramReport export_gradient(const Case& setup, const AheadOfTimeOptions& request, const CompileOptions& options) {
  const Question question = find_question(request.gradient, setup.model);
  const Sweep sweep = single_sweep(request.mode, question.inputs);
  const Lineariser lineariser = lineariser_of(Rollout(setup, question.inputs, {question.objective}), sweep.mode);
  const auto gradient = [&](const Start& start) {
    const Conditions conditions = start.conditions();
    const Linearisation found = lineariser(point_of(conditions, question.inputs), sweep.batch_from(0), conditions);
    Tensors results = unpack(reshape(found.derivatives, {-1}), question.inputs);
    results.insert(results.begin(), reshape(found.evaluation.values, Shape()));
    return results;
  };
  Start start = start_of(setup);
  if (question.objective.kind == Observable::Kind::time_average) start.average_after = {setup.average_after};
  ExportNames names{argument_names(setup.model, start), {"value"}};
  for (const Input& input : question.inputs) names.results.push_back("d_" + input.name);
  return {purpose_of(sweep.mode), save(gradient, *request.export_file, names, start, options)};
}

}  // namespace wholestep::cli
