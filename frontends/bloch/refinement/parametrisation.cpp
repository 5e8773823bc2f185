#include "frontends/bloch/refinement/parametrisation.h"

#include <wholestep/derivatives.h>
#include <wholestep/ops.h>

#include "frontends/bloch/refinement/thickness_models.h"

namespace wholestep::bloch {
namespace {

std::size_t place_of(const Freedom& freedom) { return std::size_t{slot_count} * freedom.site + freedom.slot; }

Array thicknesses_of(const std::vector<Mounting>& mountings) {
  std::vector<double> values;
  for (const Mounting& each : mountings) values.insert(values.end(), each.thicknesses.begin(), each.thicknesses.end());
  return {{std::ssize(mountings), std::ssize(mountings.front().thicknesses)}, values};
}

}  // namespace

Tensor RawParameters::Block::operator()(const Tensor& all) const {
  return reshape(slice(all, 0, offset, offset + size), shape);
}

RawParameters::Block RawParameters::add(const std::string& name, const Shape& shape, const std::vector<double>& start) {
  Block block{std::ssize(start_), std::ssize(start), shape};
  start_.insert(start_.end(), start.begin(), start.end());
  blocks_.emplace(name, block);
  return block;
}

NamedArrays RawParameters::by_name(const std::vector<double>& all) const {
  NamedArrays arrays;
  for (const auto& [name, block] : blocks_) {
    const auto first = all.begin() + block.offset;
    arrays.emplace(name, Array(block.shape, std::vector(first, first + block.size)));
  }
  return arrays;
}

Tensor softplus(const Tensor& x) { return maximum(x, 0) + log(1 + exp(-abs(x))); }

Parametrisation::Parametrisation(const Simulator& simulator)
    : simulator_(simulator),
      fixed_thickness_(thickness_model(simulator.experiment().settings().refinement) == ThicknessModel::fixed),
      decode_(add_parameters(), simulator.experiment().host_options()),
      pull_back_([decode = decode_](const Tensor& x, const Decoded& by) { return vjp(decode, x).second(by); },
                 simulator.experiment().host_options()) {}

Parametrisation::Decode Parametrisation::add_parameters() {
  const Experiment& experiment = simulator_.experiment();
  const Decoder sites = add_site_parameters(raw_, experiment.crystal());
  const Decoder thicknesses = add_thickness_parameters(raw_, simulator_);
  return [=](const Tensor& x) { return Decoded{sites(x), thicknesses ? thicknesses(x) : Tensor()}; };
}

Model Parametrisation::model(const std::vector<double>& x) const {
  const Decoded decoded = decode_(as_array(x));
  const std::span<const double> values = decoded.sites.array().values<double>();
  Model result = simulator_.start();
  for (const Freedom& freedom : simulator_.experiment().crystal().freedoms()) {
    add_scaled(result.atoms, values[place_of(freedom)] - freedom.start, freedom.effect);
  }
  result.atoms = simulator_.experiment().crystal().idealised(std::move(result.atoms));
  for (std::size_t view = 0; !fixed_thickness_ && view < result.mountings.size(); ++view) {
    const std::span<const double> own = row_of(decoded.thicknesses.array(), view);
    result.mountings[view].thicknesses.assign(own.begin(), own.end());
  }
  return result;
}

std::vector<double> Parametrisation::pull_back(const std::vector<double>& x, const Model& gradient) const {
  Array by_sites(DType::float64, {std::ssize(gradient.atoms), slot_count});
  for (const Freedom& freedom : simulator_.experiment().crystal().freedoms()) {
    by_sites.values<double>()[place_of(freedom)] = inner_product(gradient.atoms, freedom.effect);
  }
  const Decoded cotangent{std::move(by_sites), fixed_thickness_ ? Array() : thicknesses_of(gradient.mountings)};
  return as_vector(pull_back_(as_array(x), cotangent).array());
}

}  // namespace wholestep::bloch
