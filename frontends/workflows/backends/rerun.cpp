#include "frontends/workflows/backends/rerun.h"

namespace wholestep::workflows::backends {
namespace {

Setup on_one_rank(const FinishedRun& run) {
  Setup setup = run.setup;
  if (ranks::count() == 1) return setup;
  setup.sharding = {};
  setup.evolution.emplace(setup.model.system, setup.model.integrator,
                          RunConstants{.dt = setup.dt, .parameters = setup.named_parameters(), .options = run.options});
  return setup;
}

/// As `conditions_of`, which is collective.
Conditions whole_conditions(const Setup& setup, const std::vector<Input>& inputs) {
  Setup no_fields = setup;
  no_fields.fields.clear();
  Conditions conditions = conditions_of(no_fields, inputs);
  for (const InitialField& field : setup.fields) {
    const auto* formula = std::get_if<Formula>(&field.source);
    const Tensor values = formula != nullptr ? formula->evaluate(coordinates_of(setup.model.system.domain))
                                             : std::get<ArrayInHand>(field.source).values;
    conditions.fields.push_back(broadcast_to(values, setup.model.shape()));
  }
  return conditions;
}

}  // namespace

double Rerun::Slope::relative_error() const {
  return std::abs(exact - central_difference) / std::max(std::abs(central_difference), 1e-30);
}

Rerun::Rerun(const FinishedRun& run, const Path& key, Course course)
    : setup_(on_one_rank(run)),
      options_(run.options),
      course_(std::move(course)),
      substitution_(setup_, {Catalogue(setup_).find(to_toml(key), to_toml(key)).value()}),
      conditions_(whole_conditions(setup_, substitution_.inputs())) {}

Rerun::Course Rerun::to_last(const Model& model, const std::vector<std::string>& diagnostics) {
  return [diagnostics, all = names_of(model.diagnostics())](const Evolution& evolution, const Tensors& start,
                                                            const Conditions& given) {
    const Tensors last = evolution.advance(start, given.parameters, given.dt, given.steps);
    return stack(NamedTensors(all, evolution.diagnostics(last, given.parameters)).in_order(diagnostics));
  };
}

Tensor Rerun::result(const Tensor& value, const Conditions& conditions) const {
  const Conditions moved = substitution_.moved_to(reshape(value, {1}), conditions);
  return course_(*setup_.evolution, setup_.evolution->start(moved.fields, moved.parameters), moved);
}

Tensors Rerun::at_each(const std::vector<double>& values) const {
  const Program program([this](const Tensor& value, const Conditions& given) { return result(value, given); },
                        options_);
  Tensors results;
  for (const double value : values) results.push_back(program(value, conditions_));
  return results;
}

Rerun::Slope Rerun::slope_at(double value, double step) const {
  const auto tangent = [this](const Tensor& at, const Conditions& given) {
    return jvp([&](const Tensor& x) { return result(x, given); }, at, ones({})).second;
  };
  const Tensors sides = at_each({value - step, value + step});
  return {sum(compile(tangent, options_)(value, conditions_)).item(), sum(sides[1] - sides[0]).item() / (2 * step)};
}

}  // namespace wholestep::workflows::backends
