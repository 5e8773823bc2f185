#include "frontends/python/binding/binding.h"

#include <nanobind/stl/tuple.h>

// What runs on the host and calls Python functions of lists of tensors, which is when Ctrl-C is seen.

namespace wholestep::python {
namespace {

/// Where to search, and for how long.
struct Task {
  detail::Search search;
  Stopping stop;
  nb::object progress;

  [[nodiscard]] Stopping stopping() const {
    Stopping all = stop;
    all.progress = [this](std::int64_t iteration, double loss) {
      const nb::gil_scoped_acquire lock;
      return nb::cast<bool>(progress(iteration, loss));
    };
    return all;
  }

  /// A function of the unknowns, and perhaps of more. Those that began as Python numbers stay weak.
  [[nodiscard]] Body function(nb::handle of_unknowns) const { return body_of(of_unknowns, search.start); }
};

void make_task(Task* self, const Leaves& start, const Leaves& lower, const Leaves& upper, std::int64_t max_iterations,
               double gradient_tolerance, double loss_tolerance, double step_tolerance, nb::object progress) {
  const auto bound = [](const Leaves& leaves) { return leaves.empty() ? std::nullopt : std::optional(leaves); };
  new (self) Task{{start, {bound(lower), bound(upper)}, user_line()},
                  {max_iterations, gradient_tolerance, loss_tolerance, step_tolerance},
                  std::move(progress)};
}

/// The point, its loss, the losses, the evaluations, the reason for stopping, and whether that is convergence.
using Found = std::tuple<Leaves, double, std::vector<double>, std::int64_t, std::string_view, bool>;

template <class Functions, class Options>
Found search_with(const Functions& functions, const Task& task, Options options) {
  options.stop = task.stopping();
  const Running running;
  const Optimum<Leaves> best = detail::minimise(functions, task.search, options);
  return {best.x, best.loss, best.losses, best.evaluations, to_string(best.reason), converged(best.reason)};
}

/// The Python function gives the loss and then the gradient.
detail::Objective objective_of(nb::handle function, const Task& task) {
  return [body = task.function(function)](const Leaves& x) {
    const Leaves both = body(x);
    return std::pair{both.at(0), Leaves(both.begin() + 1, both.end())};
  };
}

/// The Python function takes the point and then the vector.
auto product_of(nb::handle function, const Task& task) {
  return [body = task.function(function)](Leaves x, const Leaves& v) {
    x.insert(x.end(), v.begin(), v.end());
    return body(x);
  };
}

Found least_squares(nb::handle residuals, const std::vector<nb::object>& derivatives, const Task& task,
                    double initial_damping, int max_inner_iterations) {
  detail::LeastSquares functions{.residuals = task.function(residuals)};
  if (derivatives.size() == 1) {
    functions.jacobian = task.function(derivatives[0]);
  } else {
    functions.forward = product_of(derivatives.at(0), task);
    functions.reverse = product_of(derivatives.at(1), task);
  }
  return search_with(functions, task, LevenbergMarquardtOptions{initial_damping, max_inner_iterations});
}

std::tuple<std::optional<double>, double, bool> compare_derivatives(nb::handle function, const Leaves& point,
                                                                    std::uint64_t seed) {
  const Location where = user_line();
  const Running running;
  const GradientCheck check = detail::check_gradient(body_of(function, point), point, seed, where);
  return {check.forward_error, check.reverse_error, check.passed};
}

}  // namespace

void bind_optimisers(nb::module_& module) {
  nb::class_<Task>(module, "Task").def("__init__", make_task);
  module.def("adam",
             [](nb::handle objective, const Task& task, double rate, double beta1, double beta2, double epsilon) {
               return search_with(objective_of(objective, task), task, AdamOptions{rate, beta1, beta2, epsilon});
             });
  module.def("adamw", [](nb::handle objective, const Task& task, double rate, double beta1, double beta2,
                         double epsilon, double decay) {
    return search_with(objective_of(objective, task), task, AdamWOptions{rate, beta1, beta2, epsilon, decay});
  });
  module.def("lbfgs", [](nb::handle objective, const Task& task, int memory) {
    return search_with(objective_of(objective, task), task, LbfgsOptions{memory});
  });
  module.def("levenberg_marquardt", least_squares);
  module.def("check_gradient", compare_derivatives);
}

}  // namespace wholestep::python
