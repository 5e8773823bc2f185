#include <wholestep/adam_step.h>
#include <wholestep/optimise.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "frontends/bloch/refinement/loss.h"
#include "frontends/bloch/refinement/minimiser.h"
#include "frontends/bloch/refinement/parametrisation.h"
#include "frontends/bloch/refinement/thickness_models.h"

namespace wholestep::bloch {
namespace {

SummedLoss with_fitted_terms(const SummedLoss& loss) {
  if (loss.fitted_terms > 0) return loss;
  throw InputError(
      "no fitted rotation has a residual: the model gives its reflections no intensity, or "
      "loss_metrics.residual is robs and none of them is above 3 sigma");
}

/// What the methods of descent share.
class Descent : public Minimiser {
 public:
  explicit Descent(Simulator& simulator) : simulator_(simulator), parametrisation_(simulator) {}

  [[nodiscard]] Iterate start() const override { return {.x = parametrisation_.raw().start()}; }
  [[nodiscard]] bool ends_at_its_best() const override { return false; }
  [[nodiscard]] Model model(const std::vector<double>& x) const override { return parametrisation_.model(x); }

  Assessment assess(const Iterate& iterate) override {
    // A resumed refinement must know the terms of the start too.
    if (!first_loss_ && iterate.steps > 0) evaluate(start().x);
    return {evaluate(iterate.x)};
  }

  int describe(const std::vector<double>& x, Refinement& result) const override {
    result.parameters = parametrisation_.raw().by_name(x);
    if (const auto found = result.parameters.find(log_thickness); found != result.parameters.end()) {
      for (const double logarithm : found->second.values<double>()) result.thicknesses.push_back({std::exp(logarithm)});
    }
    // However many weights a network has, it can do no more than give each rotation its own thickness.
    const bool network = thickness_model(settings()) == ThicknessModel::network;
    return std::ranges::count(simulator_.experiment().crystal().freedoms(), false, &Freedom::redundant) +
           (network ? simulator_.fitted().size() : result.thicknesses.size());
  }

 protected:
  [[nodiscard]] const RefinementSettings& settings() const { return simulator_.experiment().settings().refinement; }

  Loss evaluate(const std::vector<double>& x) {
    latest_ = simulator_.simulate(model(x));
    const SummedLoss loss = total_loss(simulator_, latest_);
    if (!first_loss_) first_loss_ = with_fitted_terms(loss);
    // A sum that has lost a term would pass for a better fit.
    const bool whole =
        loss.fitted_terms >= first_loss_->fitted_terms && loss.held_out_terms >= first_loss_->held_out_terms;
    return {whole ? loss.fitted : std::numeric_limits<double>::infinity(), loss.held_out};
  }

  /// At the x that was evaluated last.
  std::vector<double> gradient(const std::vector<double>& x) {
    return parametrisation_.pull_back(x, loss_gradient(simulator_, latest_));
  }

 private:
  Simulator& simulator_;
  Parametrisation parametrisation_;
  Simulation latest_;
  std::optional<SummedLoss> first_loss_;
};

/// The memory holds the moments.
class AdamSteps final : public Descent {
 public:
  using Descent::Descent;

  [[nodiscard]] Iterate start() const override {
    Iterate first = Descent::start();
    first.memory.resize(2 * first.x.size());
    return first;
  }

  bool advance(Iterate& iterate) override {
    AdamWOptions options{.learning_rate = settings().optimizer.lr};
    if (settings().optimizer.name == Optimiser::adam) options.weight_decay = 0;
    adam_step(iterate.x, gradient(iterate.x), iterate.memory, iterate.steps, options);
    return true;
  }
};

/// A step is a search of its own, so there is no memory to save.
class LbfgsSteps final : public Descent {
 public:
  using Descent::Descent;

  bool advance(Iterate& iterate) override {
    constexpr int inner_iterations = 20;
    const auto objective = [&](const Tensor& point) {
      const std::vector<double> x = as_vector(point.array());
      const double loss = evaluate(x).fitted;
      return std::pair<Tensor, Tensor>(loss, as_array(gradient(x)));
    };
    const auto found = lbfgs(objective, as_array(iterate.x),
                             {.memory = inner_iterations, .stop = {.max_iterations = inner_iterations}});
    iterate.x = as_vector(found.x.array());
    return found.loss < found.losses.front();
  }
};

}  // namespace

std::unique_ptr<Minimiser> make_descent(Simulator& simulator) {
  if (simulator.experiment().settings().refinement.optimizer.name == Optimiser::lbfgs) {
    return std::make_unique<LbfgsSteps>(simulator);
  }
  return std::make_unique<AdamSteps>(simulator);
}

}  // namespace wholestep::bloch
