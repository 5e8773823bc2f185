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
  Signature(const Case& setup, const std::vector<Input>& inputs, bool averages)
      : deck_(conditions_of(setup, inputs)),
        influence_(setup, inputs),
        names_(names_of(setup.model.fields)),
        averages_(averages) {
    for (std::size_t i = 0; i < setup.model.parameters.size(); ++i) {
      const Parameter& parameter = setup.model.parameters[i];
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
    std::ranges::copy_if(influence_.followers(), std::back_inserter(moving_shapes_),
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
      const Numbers numbers = influence_.numbers_at(point_of(start, influence_.inputs()));
      start.parameters[shape.index] = shape.number.formula.evaluate({}, numbers);
    }
    return start;
  }

 private:
  Conditions deck_;
  Influence influence_;
  std::vector<std::size_t> open_parameters_;
  /// The shape parameters that are no arguments, but follow from some that are.
  std::vector<Input> moving_shapes_;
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
  const auto whole_run = [&](const ExportArguments& given) {
    const Conditions start = signature.conditions(given);
    const auto equations =
        varied(setup.equations, {.parameters = start.parameters, .dt = start.dt, .free_fields = true});
    const Tensors state =
        equations->advance(equations->to_state(start.fields), start.parameters, start.dt, start.steps);
    return joined(equations->all_fields(state), equations->diagnostics(state, start.parameters));
  };
  const ExportNames names{signature.names(), joined(names_of(model.all_fields()), names_of(model.diagnostics))};
  return {"The whole run", save(whole_run, *request.export_file, names, signature.example(), options)};
}

ProgramReport export_gradient(const Case& setup, const AheadOfTimeOptions& request, const CompileOptions& options) {
  const Question question = find_question(request.gradient, setup);
  const Sweep sweep = single_sweep(request.mode, question.inputs);
  // The file holds the targets, and the device that it is for need not be at hand.
  const auto run_here = [&](const Rollout& rollout, const Tensor& point, const Conditions& conditions) {
    return compile(Response(rollout), {.threads = options.threads})(point, conditions).values;
  };
  const Lineariser lineariser =
      lineariser_of(response_to(question, setup, run_here, StartsFrom::any_fields), sweep.mode);
  const Signature signature(setup, question.inputs, question.averages());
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
