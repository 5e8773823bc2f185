#include "frontends/workflows/study/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/study/failure.h"

namespace wholestep::workflows {
namespace {

Tensor as_row(const Tensor& vector) { return reshape(vector, {1, -1}); }
Tensor as_vector(const Tensor& row) { return reshape(row, {-1}); }

class Search {
 public:
  Search(Study& study, const Misfit& misfit, const SearchSpace& space, FitRecord& record, const Stoppable& stoppable)
      : study_(study),
        plan_(*study.setup().fit),
        misfit_(misfit),
        space_(space),
        record_(record),
        stoppable_(stoppable) {}

  StopReason by_gradients() {
    const Jacobian gradient(study_, space_.rescaled(std::bind_front(&Misfit::loss, misfit_)), record_.start(), 1);
    const auto objective = [&](const Tensor& coordinates) {
      const auto [evaluation, derivatives] = gradient(coordinates);
      add_evaluation(coordinates, evaluation.values.item(), evaluation.diagnostics);
      return std::pair{Tensor(evaluation.values.item()), as_vector(derivatives)};
    };
    if (plan_.method == "adam") {
      const AdamOptions options{.learning_rate = plan_.learning_rate, .stop = stopping()};
      return adam(objective, record_.start(), options, space_.bounds()).reason;
    }
    if (plan_.method == "adamw") {
      const AdamWOptions options{
          .learning_rate = plan_.learning_rate, .weight_decay = plan_.weight_decay, .stop = stopping()};
      return adamw(objective, record_.start(), options, space_.bounds()).reason;
    }
    return lbfgs(objective, record_.start(), {.stop = stopping()}, space_.bounds()).reason;
  }

  StopReason by_jacobians() {
    const Jacobian jacobian(study_, residuals(), record_.start(), misfit_.residual_count());
    return least_squares([&](const Tensor& coordinates) { return jacobian(coordinates).derivatives; });
  }

  StopReason by_jacobian_products() {
    study_.reporter().note("mode: forward and reverse in turn, since the Jacobian by a field is too large to form");
    const auto product = [&](Mode mode, std::int64_t length) {
      const Products products = compile_products(study_, residuals(), mode, record_.start(), {1, length});
      return [products](const Tensor& coordinates, const Tensor& vector) {
        return as_vector(products(coordinates, as_row(vector)).derivatives);
      };
    };
    const auto reverse = product(Mode::reverse, misfit_.residual_count());
    return least_squares(JacobianProducts(product(Mode::forward, record_.start().size()), reverse));
  }

 private:
  [[nodiscard]] Response residuals() const { return space_.rescaled(std::bind_front(&Misfit::residuals, misfit_)); }

  template <class Derivatives>
  StopReason least_squares(const Derivatives& derivatives) {
    const auto program = study_.compile("Residuals", residuals(), record_.start(), study_.conditions());
    const auto evaluate = [&](const Tensor& coordinates) {
      const Evaluation evaluation = program(coordinates, study_.conditions());
      const double norm = norm_of(evaluation.values.array().values<double>());
      add_evaluation(coordinates, norm * norm / 2, evaluation.diagnostics);
      return evaluation.values;
    };
    return levenberg_marquardt(evaluate, derivatives, record_.start(), {.stop = stopping()}, space_.bounds()).reason;
  }

  void add_evaluation(const Tensor& coordinates, double loss, const Tensors& diagnostics) {
    if (record_.evaluations() == 0 && std::isfinite(loss)) expect_stable(study_, diagnostics, "the loss at the start");
    record_.add_evaluation(coordinates, loss, diagnostics);
  }

  Stopping stopping() {
    return {.max_iterations = plan_.iterations - record_.earlier_iterations(),
            .gradient_tolerance = plan_.tolerance,
            .loss_tolerance = plan_.tolerance,
            .step_tolerance = plan_.tolerance,
            .progress = std::bind_front(&Search::after_iteration, this)};
  }

  bool after_iteration(std::int64_t iteration, double loss) {
    record_.add_iteration(iteration, loss);
    const std::int64_t done = record_.earlier_iterations() + iteration;
    if (iteration == 0) {
      study_.reporter().note(
          fmt::format("{}: iteration {} of at most {}, loss {:.4g}", plan_.method, done, plan_.iterations, loss));
      progress_.emplace(study_.reporter(), "iteration", done, plan_.iterations);
    } else {
      progress_->update(done, fmt::format("loss {:.3g}", loss));
    }
    stoppable_.stop_if_asked();
    return loss > plan_.goal;
  }

  Study& study_;
  const FitPlan& plan_;
  const Misfit& misfit_;
  const SearchSpace& space_;
  FitRecord& record_;
  const Stoppable& stoppable_;
  /// It starts with the iterations, so that compilation does not count against their rate.
  std::optional<ProgressMeter> progress_;
};

}  // namespace

StopReason minimise(Study& study, const Misfit& misfit, const SearchSpace& space, FitRecord& record,
                    const Stoppable& stoppable) {
  const FitPlan& plan = *study.setup().fit;
  Search search(study, misfit, space, record, stoppable);
  if (plan.method != "lm") return search.by_gradients();
  return std::ranges::any_of(plan.inputs(), &Input::is_field) ? search.by_jacobian_products() : search.by_jacobians();
}

}  // namespace wholestep::workflows
