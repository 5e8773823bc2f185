#include "frontends/bloch/intensity_function.h"

#include <fmt/core.h>
#include <wholestep/linalg.h>
#include <wholestep/ops.h>

#include "frontends/bloch/arrays.h"
#include "frontends/bloch/refinement/unknowns.h"

namespace wholestep::bloch {
namespace {

std::vector<double> numbers_of(const Model& model) {
  std::vector<double> numbers;
  for (const Atom& atom : model.atoms) numbers.insert(numbers.end(), atom.begin(), atom.end());
  for (const Mounting& mounting : model.mountings) std::ranges::copy(mounting.numbers(), std::back_inserter(numbers));
  return numbers;
}

}  // namespace

struct IntensityFunction::State {
  Experiment experiment;
  Simulator simulator;
  Unknowns unknowns;
  std::vector<double> start;
  Simulation at_start;
  std::vector<std::string> names;
  std::vector<ScoredReflection> reflections;
  /// What each parameter does to the numbers of the model: which it changes, and by how much.
  std::vector<std::int64_t> causes;
  std::vector<std::int64_t> changed;
  std::vector<double> slopes;

  State(Experiment source, std::span<const Alignment> alignments)
      : experiment(std::move(source)),
        simulator(experiment, alignments),
        unknowns(simulator, experiment.settings().preprocess.optimize_orientation),
        start(unknowns.start()),
        at_start(simulator.simulate(unknowns.model(start, start))),
        names(unknowns.names()) {
    for (std::size_t i = 0; const View& view : simulator.views()) {
      const std::span<const double> calculated = row_of(at_start.intensities[i++], 0);
      for (std::size_t k = 0; const auto& [index, intensity, sigma] : view.scored)
        reflections.push_back({view.rotation, index, intensity, sigma, calculated[k++]});
    }
    for (std::size_t i = 0; i < start.size(); ++i) add_effects_of(i);
  }

  void add_effects_of(std::size_t parameter) {
    std::vector<double> moved = start;
    ++moved[parameter];
    const std::vector<double> change = plus(numbers_of(unknowns.model(moved, start)), -1, numbers_of(at_start.model));
    for (std::size_t k = 0; k < change.size(); ++k) {
      if (change[k] == 0) continue;
      causes.push_back(static_cast<std::int64_t>(parameter));
      changed.push_back(static_cast<std::int64_t>(k));
      slopes.push_back(change[k]);
    }
  }

  void require_shape(const Shape& shape) const {
    if (shape == Shape{std::ssize(start)}) return;
    throw InputError(
        fmt::format("the intensities take {} parameters, and not shape {}", start.size(), wholestep::to_string(shape)));
  }
};

IntensityFunction::IntensityFunction(const Experiment& experiment, std::span<const Alignment> alignments)
    : state_(std::make_shared<const State>(experiment, alignments)) {}

const std::vector<std::string>& IntensityFunction::names() const { return state_->names; }
const std::vector<double>& IntensityFunction::start() const { return state_->start; }
const std::vector<ScoredReflection>& IntensityFunction::reflections() const { return state_->reflections; }

Tensor IntensityFunction::operator()(const Tensor& parameters) const {
  const State& state = *state_;
  state.require_shape(parameters.shape());
  const Model& model = state.at_start.model;
  const Tensor first = as_array(numbers_of(model));
  const Shape effects{std::ssize(state.slopes)};
  const Tensor changes =
      take(parameters - as_array(state.start), Array(effects, state.causes)) * as_array(state.slopes);
  const Tensor numbers = first + segment_sum(changes, Array(effects, state.changed), first.size());
  const std::int64_t of_atoms = slot_count * std::ssize(model.atoms);
  const Variables variables{reshape(slice(numbers, 0, 0, of_atoms), {-1, slot_count}),
                            reshape(slice(numbers, 0, of_atoms, first.size()), {std::ssize(model.mountings), -1})};
  const Tensor all = state.simulator.record(state.at_start, variables).intensities;
  std::vector<std::int64_t> scored;
  for (std::int64_t start = 0; const View& view : state.simulator.views()) {
    for (std::int64_t i = 0; i < std::ssize(view.scored); ++i) scored.push_back(start + i);
    start += all.shape().back();
  }
  return take(reshape(all, {-1}), Array({std::ssize(scored)}, scored));
}

Structure IntensityFunction::structure(const std::vector<double>& parameters) const {
  state_->require_shape({std::ssize(parameters)});
  return with_atoms(state_->experiment.structure(), state_->unknowns.model(parameters, state_->start).atoms);
}

}  // namespace wholestep::bloch
