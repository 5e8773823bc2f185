#include "frontends/workflows/study/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "frontends/workflows/study/linearisation.h"
#include "frontends/workflows/study/objective.h"

namespace wholestep::workflows {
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

}  // namespace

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
    return joined(evolution.fields(last, start.parameters), evolution.diagnostics(last, start.parameters));
  };
  const ExportNames names{signature.names(),
                          joined(names_of(model.system.all_fields()), names_of(model.diagnostics()))};
  return {"The whole run", save(whole_run, file, names, signature.example(), options)};
}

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

}  // namespace wholestep::workflows
