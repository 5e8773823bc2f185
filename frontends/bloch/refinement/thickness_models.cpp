#include "frontends/bloch/refinement/thickness_models.h"

#include <fmt/core.h>
#include <wholestep/linalg.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontends/bloch/arrays.h"

namespace wholestep::bloch {
namespace {

/// In degrees. Towards 90 the path through a slab grows without limit.
constexpr double steepest_slab = 85;

double path_through_slab(const Experiment& experiment, int rotation) {
  const double alpha = std::remainder(experiment.frame(rotation).alpha, 180);
  if (std::abs(alpha) > steepest_slab) {
    throw InputError(fmt::format("refinement.thickness_model is slab, but rotation {} sees it edge on, at alpha = {}",
                                 rotation, experiment.frame(rotation).alpha));
  }
  return 1 / std::cos(alpha * std::numbers::pi / 180);
}

constexpr std::int64_t hidden_width = 64;

/// [datasets, views, 1]: 1 where a view is from a data file.
Tensor membership(const Simulator& simulator) {
  const Experiment& experiment = simulator.experiment();
  std::vector<double> values;
  for (int dataset = 0; dataset < experiment.measurements().size(); ++dataset) {
    for (const View& view : simulator.views()) values.push_back(experiment.dataset(view.rotation) == dataset);
  }
  return Array({std::ssize(experiment.measurements()), std::ssize(simulator.views()), 1}, values);
}

Decoder profile_decoder(RawParameters& raw, const Simulator& simulator, ThicknessProfile profile) {
  for (double& thickness : profile.start) thickness = std::log(thickness);
  return [logarithms = raw.add(log_thickness, {std::ssize(profile.start)}, profile.start),
          member = membership(simulator), factors = Tensor(as_array(profile.factors))](const Tensor& x) {
    return expand_dims(factors, 1) * sum(member * reshape(exp(logarithms(x)), {-1, 1, 1}), 0);
  };
}

/// Each data file has its own weights, along the first axis.
struct Layer {
  RawParameters::Block weights;
  RawParameters::Block biases;

  Tensor operator()(const Tensor& raw, const Tensor& inputs) const {
    return matmul(inputs, weights(raw)) + biases(raw);
  }
};

Layer add_layer(RawParameters& raw, const std::string& name, const Shape& shape, RandomStream& random) {
  const auto initial = [&](std::int64_t count) {
    std::vector<double> values(count);
    for (double& value : values) value = (2 * random.uniform() - 1) / std::sqrt(shape[1]);
    return values;
  };
  return {raw.add(name + "_weights", shape, initial(shape[0] * shape[1] * shape[2])),
          raw.add(name + "_biases", {shape[0], 1, shape[2]}, initial(shape[0] * shape[2]))};
}

/// It starts by giving every rotation of a data file the thickness that the alignments suggest.
Layer add_output_layer(RawParameters& raw, const Simulator& simulator, const NetworkSettings& settings) {
  const double range = settings.max_thickness - settings.min_thickness;
  std::vector<double> biases;
  for (const double thickness : ThicknessProfile(simulator, ThicknessModel::uniform).start) {
    biases.insert(biases.end(), {range > 0 ? 2 * (thickness - settings.min_thickness) / range - 1 : 0, 0});
  }
  const std::int64_t datasets = std::ssize(biases) / 2;
  return {raw.add("network_3_weights", {datasets, hidden_width, 2}, std::vector<double>(hidden_width * biases.size())),
          raw.add("network_3_biases", {datasets, 1, 2}, biases)};
}

/// [views, 1]: alpha, mapped so that the range of its data file is [-1, 1].
Tensor network_inputs(const Simulator& simulator) {
  const Experiment& experiment = simulator.experiment();
  std::vector<double> inputs;
  for (const View& view : simulator.views()) {
    const std::vector<Frame>& frames = experiment.measurements()[experiment.dataset(view.rotation)].frames;
    const auto [least, greatest] = std::ranges::minmax_element(frames, {}, &Frame::alpha);
    const double range = greatest->alpha - least->alpha;
    inputs.push_back(range > 0 ? 2 * (experiment.frame(view.rotation).alpha - least->alpha) / range - 1 : 0);
  }
  return Array({std::ssize(inputs), 1}, inputs);
}

/// [views, samples]. A rotation has the same ones whatever others are used.
Tensor normal_draws(const Simulator& simulator, const NetworkSettings& settings) {
  std::vector<double> values;
  for (const View& view : simulator.views()) {
    RandomStream random(settings.init_seed, 1 + view.rotation);
    std::ranges::copy(gaussian_noise(random, settings.num_samples), std::back_inserter(values));
  }
  return Array({std::ssize(simulator.views()), settings.num_samples}, values);
}

Decoder network_decoder(RawParameters& raw, const Simulator& simulator, const NetworkSettings& settings) {
  const std::int64_t datasets = std::ssize(simulator.experiment().measurements());
  RandomStream random(settings.init_seed, 0);
  const Layer first = add_layer(raw, "network_1", {datasets, 1, hidden_width}, random);
  const Layer second = add_layer(raw, "network_2", {datasets, hidden_width, hidden_width}, random);
  const Layer third = add_output_layer(raw, simulator, settings);
  return [=, member = membership(simulator), alpha = network_inputs(simulator),
          noise = normal_draws(simulator, settings)](const Tensor& x) {
    const Tensor y = sum(member * third(x, tanh(second(x, tanh(first(x, alpha))))), 0);
    const Tensor centre =
        settings.min_thickness + (slice(y, 1, 0, 1) + 1) * ((settings.max_thickness - settings.min_thickness) / 2);
    const Tensor spread = 1 + 199 / (1 + exp(-exp(slice(y, 1, 1, 2))));
    return settings.sample_thickness ? softplus(centre + spread * noise) : centre;
  };
}

}  // namespace

ThicknessProfile::ThicknessProfile(const Simulator& simulator, ThicknessModel model) {
  const Experiment& experiment = simulator.experiment();
  std::vector<std::vector<double>> suggestions(experiment.measurements().size());
  for (const View& view : simulator.views()) {
    datasets.push_back(experiment.dataset(view.rotation));
    factors.push_back(model == ThicknessModel::slab ? path_through_slab(experiment, view.rotation) : 1);
    for (const double thickness : view.mounting.thicknesses)
      suggestions[datasets.back()].push_back(thickness / factors.back());
  }
  for (const std::vector<double>& own : suggestions) {
    start.push_back(median(own.empty() ? experiment.settings().sample.thicknesses : own));
  }
}

Decoder add_thickness_parameters(RawParameters& raw, const Simulator& simulator) {
  const RefinementSettings& settings = simulator.experiment().settings().refinement;
  const ThicknessModel model = thickness_model(settings);
  if (model == ThicknessModel::fixed) return {};
  if (model == ThicknessModel::network) return network_decoder(raw, simulator, settings.thickness_nn);
  return profile_decoder(raw, simulator, {simulator, model});
}

}  // namespace wholestep::bloch
