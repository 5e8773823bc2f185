// Adam, by Kingma and Ba, with the decoupled weight decay of Loshchilov and Hutter.

#include <wholestep/adam_step.h>

#include "frontends/cpp/optimise/monitor.h"
#include "frontends/cpp/optimise/objectives.h"

namespace wholestep::optimise {
namespace {

/// The moments are running means of the gradient and of its square, which alternate.
void take_adam_step(std::span<double> x, std::span<const double> gradient, std::span<double> moments,
                    std::int64_t steps, const AdamWOptions& options) {
  // The means start at zero, so their weights sum to less than 1.
  const double first_weight = 1 - std::pow(options.beta1, steps + 1);
  const double second_weight = 1 - std::pow(options.beta2, steps + 1);
  const double shrinkage = 1 - options.learning_rate * options.weight_decay;
  for (std::size_t i = 0; i < x.size(); ++i) {
    double& first = moments[2 * i];
    double& second = moments[2 * i + 1];
    first = options.beta1 * first + (1 - options.beta1) * gradient[i];
    second = options.beta2 * second + (1 - options.beta2) * gradient[i] * gradient[i];
    const double direction = (first / first_weight) / (std::sqrt(second / second_weight) + options.epsilon);
    x[i] = shrinkage * x[i] - options.learning_rate * direction;
  }
}

void check(const AdamWOptions& options, const Caller& caller) {
  caller.require_positive("learning_rate", options.learning_rate);
  caller.require_fraction("beta1", options.beta1);
  caller.require_fraction("beta2", options.beta2);
  caller.require_positive("epsilon", options.epsilon);
  caller.require(options.weight_decay >= 0 && std::isfinite(options.weight_decay), "weight_decay",
                 "at least 0 and finite", options.weight_decay);
}

Optimum<Leaves> run_adam(const detail::Objective& objective, const detail::Search& search, const AdamWOptions& options,
                         const Caller& caller) {
  check(options, caller);
  const Domain domain(search, caller);
  Monitor monitor(options.stop, domain, caller);
  if (options.weight_decay > 0) monitor.ignore_gradient();
  Loss loss(objective, domain.layout(), caller);
  Vector moments(2 * domain.layout().size());

  // Iterates are not rounded to the type of the unknowns, so that steps too small for float32 still add up.
  Point point = loss.evaluate(domain.start());
  std::int64_t steps = 0;
  for (monitor.record(point); monitor.running(); monitor.record(point)) {
    take_adam_step(point.x, point.gradient, moments, steps++, options);
    point = loss.evaluate(domain.clamp(point.x));
  }
  return monitor.result(loss.evaluations());
}

}  // namespace
}  // namespace wholestep::optimise

void wholestep::adam_step(std::span<double> x, std::span<const double> gradient, std::span<double> moments,
                          std::int64_t steps, const AdamWOptions& options, Location where) {
  const optimise::Caller caller{"adam_step", where};
  optimise::check(options, caller);
  caller.require(gradient.size() == x.size(), "the size of the gradient", "that of x", gradient.size());
  caller.require(moments.size() == 2 * x.size(), "the number of moments", "twice the size of x", moments.size());
  caller.require(steps >= 0, "steps", "at least 0", steps);
  optimise::take_adam_step(x, gradient, moments, steps, options);
}

namespace wholestep::detail {

Optimum<Leaves> minimise(const Objective& objective, const Search& search, const AdamOptions& options) {
  const AdamWOptions without_decay{.learning_rate = options.learning_rate,
                                   .beta1 = options.beta1,
                                   .beta2 = options.beta2,
                                   .epsilon = options.epsilon,
                                   .weight_decay = 0,
                                   .stop = options.stop};
  return optimise::run_adam(objective, search, without_decay, {"adam", search.where});
}

Optimum<Leaves> minimise(const Objective& objective, const Search& search, const AdamWOptions& options) {
  return optimise::run_adam(objective, search, options, {"adamw", search.where});
}

}  // namespace wholestep::detail
