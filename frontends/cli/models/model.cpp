#include "frontends/cli/models/model.h"

#include <wholestep/control.h>

namespace wholestep::cli {

Tensors Equations::all_fields(const Tensors& state) const { return joined(to_fields(state), derived_fields(state)); }

Tensors Equations::advance(const Tensors& state, const Tensors& parameters, const Tensor& dt,
                           const Tensor& steps) const {
  const auto next = [&](const Tensors& now) { return step(with_fixed_parts(now, state), parameters, dt); };
  return with_fixed_parts(scan(steps, state, next), state);
}

std::shared_ptr<const Equations> varied(const std::shared_ptr<const Equations>& equations, const Variation& variation) {
  const std::shared_ptr<const Equations> refolded = equations->refolded(variation);
  return refolded ? refolded : equations;
}

std::vector<double> Axis::points() const {
  std::vector<double> positions(size);
  for (std::int64_t i = 0; i < size; ++i) positions[i] = origin + (i + shift) * length / size;
  return positions;
}

std::vector<double> read_parameters(Config& deck, const std::vector<Parameter>& parameters) {
  const auto key_of = [&](const Parameter& parameter) { return deck[parameter.table()][parameter.name]; };
  // The defaults go in first, so that one parameter's expression may use another that the deck leaves out.
  for (const Parameter& parameter : parameters) key_of(parameter).defaults_to(parameter.default_value);
  std::vector<double> values;
  values.reserve(parameters.size());
  for (const Parameter& parameter : parameters) values.push_back(key_of(parameter).live().real(parameter.sign));
  return values;
}

Shape Model::shape() const {
  Shape extents;
  for (const Axis& axis : axes) extents.push_back(axis.size);
  return extents;
}

Variables Model::coordinates() const {
  Variables variables{{"t", 0.0}};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Shape along_axis(axes.size(), 1);
    along_axis[i] = axes[i].size;
    variables.emplace(axes[i].name, Array(along_axis, axes[i].points()));
  }
  return variables;
}

std::vector<Field> Model::all_fields() const { return joined(fields, derived_fields); }

std::vector<std::string> Model::state_names() const { return joined(names_of(fields), carried); }

}  // namespace wholestep::cli
