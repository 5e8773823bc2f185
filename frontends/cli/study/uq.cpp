#include "frontends/cli/study/uq.h"

#include <fmt/core.h>

#include <cmath>

#include "frontends/cli/study/failure.h"
#include "frontends/cli/study/sampling.h"

namespace wholestep::cli {

namespace {

struct Uncertainty {
  std::string name;
  double value = 0;
  /// By each uncertain parameter.
  std::vector<double> derivatives;
  Estimate sampled;
};

double linear_sigma(const Uncertainty& uncertainty, const UqPlan& plan) {
  double sigma = 0;
  for (std::size_t i = 0; i < plan.sigmas.size(); ++i) {
    sigma = std::hypot(sigma, uncertainty.derivatives[i] * plan.sigmas[i]);
  }
  return sigma;
}

std::vector<Uncertainty> compute(Study& study, const Rollout& rollout, const UqPlan& plan) {
  const ExitOnInterrupt guard = study.exit_on_interrupt();
  const Tensor centre = point_of(study.conditions(), plan.parameters);
  const Linearisation linear = Jacobian(study, rollout, centre, count_of(plan.objectives))(centre);
  expect_finite(study, linear, plan.objectives, plan.parameters);
  const std::vector<std::vector<double>> samples = draw_samples(study, rollout, plan, centre);

  std::vector<Uncertainty> uncertainties;
  for (std::size_t i = 0; i < plan.objectives.size(); ++i) {
    const auto row = linear.derivatives.array().values<double>().subspan(i * centre.size(), centre.size());
    uncertainties.push_back({.name = plan.objectives[i].name,
                             .value = linear.evaluation.values.array().values<double>()[i],
                             .derivatives = {row.begin(), row.end()},
                             .sampled = estimate_from(samples[i])});
  }
  return uncertainties;
}

Json by_parameter(const std::vector<double>& values, const UqPlan& plan) {
  Json json;
  for (std::size_t i = 0; i < values.size(); ++i) json[plan.parameters[i].name] = values[i];
  return json;
}

void write_record(const Study& study, const std::vector<Uncertainty>& uncertainties, const UqPlan& plan) {
  Json json;
  for (const Uncertainty& uncertainty : uncertainties) {
    json[uncertainty.name] = {{"value", uncertainty.value},
                              {"derivatives", by_parameter(uncertainty.derivatives, plan)},
                              {"sigma_linear", linear_sigma(uncertainty, plan)},
                              {"mean_sampled", uncertainty.sampled.mean},
                              {"mean_sampled_error", uncertainty.sampled.mean_error},
                              {"sigma_sampled", uncertainty.sampled.sigma},
                              {"sigma_sampled_error", uncertainty.sampled.sigma_error}};
  }
  json.update({{"samples", plan.samples},
               {"seed", plan.seed},
               {"sigma", by_parameter(plan.sigmas, plan)},
               {"average_after", study.setup().average_after}});
  json.update(costs_json(study.costs()));
  write_json(study.folder().path(Output::uq_record), record_of(study.setup(), study.provenance(), json));
}

std::string table_of(const std::vector<Uncertainty>& uncertainties, const UqPlan& plan) {
  std::string table =
      fmt::format("{:<24}{:<14}{:<14}{:<25}{}\n", "", "value", "linear sigma", "sampled mean", "sampled sigma");
  for (const Uncertainty& uncertainty : uncertainties) {
    const auto [mean, mean_error, sigma, sigma_error] = uncertainty.sampled;
    table += fmt::format("{:<24}{:<14.6g}{:<14.4g}{:<25}{:.4g} +- {:.2g}\n", uncertainty.name, uncertainty.value,
                         linear_sigma(uncertainty, plan), fmt::format("{:.6g} +- {:.2g}", mean, mean_error), sigma,
                         sigma_error);
  }
  return table;
}

}  // namespace

void quantify_uncertainty(const StudyOptions& options) {
  Study study(options);
  if (!study.setup().uq) {
    throw InputError(options.deck.string() + " has no [uq] table, which would give uq.of and uq.sigma");
  }
  const UqPlan& plan = *study.setup().uq;
  const Rollout rollout(study.setup(), plan.parameters, plan.objectives);
  study.begin({Output::uq_record}, Output::uq_profile_trace);

  const std::vector<Uncertainty> uncertainties = compute(study, rollout, plan);
  write_record(study, uncertainties, plan);
  study.conclude(table_of(uncertainties, plan));
}

}  // namespace wholestep::cli
