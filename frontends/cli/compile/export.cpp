#include "frontends/cli/compile/export.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/cli/study/linearisation.h"
#include "frontends/cli/study/question.h"

namespace wholestep::cli {
namespace {

using Names = std::vector<std::string>;

/// The arguments of an export, in their order.
struct ExportArguments {
  Tensors fields;
  Tensors parameters;
  Tensor dt;
  Tensor steps;
  /// Empty unless there is a time average, so that no export asks for what it would ignore.
  Tensors average_after;
};

/// Which of a case's values an export takes as arguments. The geometry is part of the file, like the mesh, except for
/// the shape parameters that it differentiates by.
class Signature {
 public:
  Signature(const Case& setup, const std::vector<Input>& varied, bool averages)
      : deck_(conditions_of(setup)), names_(names_of(setup.model.fields)), averages_(averages) {
    for (std::size_t i = 0; i < setup.model.parameters.size(); ++i) {
      const Parameter& parameter = setup.model.parameters[i];
      if (parameter.shapes_geometry && std::ranges::count(varied, parameter.name, &Input::name) == 0) continue;
      open_parameters_.push_back(i);
      names_.push_back(parameter.name);
    }
    names_.insert(names_.end(), {"dt", "steps"});
    if (averages) names_.emplace_back("average_after");
  }

  [[nodiscard]] const Names& names() const { return names_; }

  [[nodiscard]] ExportArguments example() const {
    ExportArguments given{deck_.fields, {}, deck_.dt, deck_.steps, Tensors(averages_ ? 1 : 0, deck_.average_after)};
    for (const std::size_t i : open_parameters_) given.parameters.push_back(deck_.parameters[i]);
    return given;
  }

  [[nodiscard]] Conditions conditions(const ExportArguments& given) const {
    Tensors parameters = deck_.parameters;
    for (std::size_t i = 0; i < open_parameters_.size(); ++i) parameters[open_parameters_[i]] = given.parameters[i];
    return {parameters, given.fields, given.dt, given.steps, averages_ ? given.average_after.front() : Tensor(0)};
  }

 private:
  Conditions deck_;
  std::vector<std::size_t> open_parameters_;
  Names names_;
  bool averages_;
};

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

Report save(const std::function<Tensors(const ExportArguments&)>& function, const std::filesystem::path& file,
            const ExportNames& names, const ExportArguments& given, const CompileOptions& options) {
  const Program program(function, options);
  program.save(file, names, given);
  return program.report();
}

}  // namespace

ProgramReport export_run(const Case& setup, const AheadOfTimeOptions& request, const CompileOptions& options) {
  const Model& model = setup.model;
  const Signature signature(setup, {}, /*averages=*/false);
  const auto whole_run = [&, equations = setup.equations](const ExportArguments& given) {
    const Conditions start = signature.conditions(given);
    const Tensors state =
        equations->advance(equations->to_state(start.fields), start.parameters, start.dt, start.steps);
    return joined(equations->all_fields(state), equations->diagnostics(state, start.parameters));
  };
  const ExportNames names{signature.names(), joined(names_of(model.all_fields()), names_of(model.diagnostics))};
  return {"The whole run", save(whole_run, *request.export_file, names, signature.example(), options)};
}

ProgramReport export_gradient(const Case& setup, const AheadOfTimeOptions& request, const CompileOptions& options) {
  const Question question = find_question(request.gradient, setup.model);
  const Sweep sweep = single_sweep(request.mode, question.inputs);
  const Lineariser lineariser = lineariser_of(Rollout(setup, question.inputs, {question.objective}), sweep.mode);
  const Signature signature(setup, question.inputs, question.objective.kind == Observable::Kind::time_average);
  const auto gradient = [&](const ExportArguments& given) {
    const Conditions conditions = signature.conditions(given);
    const Linearisation found = lineariser(point_of(conditions, question.inputs), sweep.batch_from(0), conditions);
    Tensors results = unpack(reshape(found.derivatives, {-1}), question.inputs);
    results.insert(results.begin(), reshape(found.evaluation.values, Shape()));
    return results;
  };
  ExportNames names{signature.names(), {"value"}};
  for (const Input& input : question.inputs) names.results.push_back("d_" + input.name);
  return {purpose_of(sweep.mode), save(gradient, *request.export_file, names, signature.example(), options)};
}

}  // namespace wholestep::cli
