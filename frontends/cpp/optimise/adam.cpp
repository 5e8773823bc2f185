// Adam, by Kingma and Ba, with the decoupled weight decay of Loshchilov and Hutter.

#include "frontends/cpp/optimise/monitor.h"
#include "frontends/cpp/optimise/objectives.h"

namespace wholestep::optimise {
namespace {

/// Running means of the gradient and of its square.
class Moments {
 public:
  Moments(std::size_t size, const AdamWOptions& options) : options_(options), first_(size), second_(size) {}

  /// Takes in a gradient, and returns the step for a learning rate of 1.
  Vector direction(const Vector& gradient) {
    ++count_;
    // The means start at zero, so their weights sum to less than 1.
    const double first_weight = 1 - std::pow(options_.beta1, count_);
    const double second_weight = 1 - std::pow(options_.beta2, count_);
    Vector result(gradient.size());
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      first_[i] = options_.beta1 * first_[i] + (1 - options_.beta1) * gradient[i];
      second_[i] = options_.beta2 * second_[i] + (1 - options_.beta2) * gradient[i] * gradient[i];
      result[i] = -(first_[i] / first_weight) / (std::sqrt(second_[i] / second_weight) + options_.epsilon);
    }
    return result;
  }

 private:
  const AdamWOptions& options_;
  Vector first_;
  Vector second_;
  std::int64_t count_ = 0;
};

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
  Moments moments(domain.layout().size(), options);
  const double shrinkage = 1 - options.learning_rate * options.weight_decay;

  // Iterates are not rounded to the type of the unknowns, so that steps too small for float32 still add up.
  Point point = loss.evaluate(domain.start());
  for (monitor.record(point); monitor.running(); monitor.record(point)) {
    const Vector direction = moments.direction(point.gradient);
    point = loss.evaluate(domain.clamp(add_scaled(scaled(shrinkage, point.x), options.learning_rate, direction)));
  }
  return monitor.result(loss.evaluations());
}

}  // namespace
}  // namespace wholestep::optimise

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
