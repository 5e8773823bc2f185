#include <fmt/core.h>
#include <wholestep/case.h>
#include <wholestep/machine.h>

#include <algorithm>
#include <cmath>

#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/study/failure.h"
#include "frontends/workflows/study/pictures.h"

namespace wholestep::workflows {
namespace {

/// A linear estimate that is so many times the true spread comes from derivatives that chaos has blown up.
constexpr double chaotic_excess = 1e3;

void expect_room_for_samples(const UqPlan& plan) {
  const double bytes = 1.0 * sizeof(double) * plan.samples * count_of(plan.objectives);
  if (bytes <= memory_limit()) return;
  throw InputError(fmt::format("uq.samples is too large: {} samples of {} need {}, and this process may use {}",
                               plan.samples, counted(count_of(plan.objectives), "value"), format_bytes(bytes),
                               format_bytes(memory_limit())));
}

Spread spread_of(const Linearisation& linear, std::size_t output, std::vector<double> samples, const UqPlan& plan) {
  const auto row = linear.derivatives.array().values<double>().subspan(output * plan.sigmas.size(), plan.sigmas.size());
  double sigma = 0;
  for (std::size_t i = 0; i < row.size(); ++i) sigma = std::hypot(sigma, row[i] * plan.sigmas[i]);
  const Estimate sampled = estimate_from(samples);
  Spread spread{.value = linear.evaluation.values.array().values<double>()[output],
                .derivatives = {row.begin(), row.end()},
                .linear_sigma = sigma,
                .samples = std::move(samples),
                .sampled = sampled};
  const bool is_chaotic = sampled.sigma > 0 && sigma > chaotic_excess * sampled.sigma;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (is_chaotic || plan.inputs[i].number.moves_step_in) spread.linear_sigma = spread.derivatives[i] = std::nan("");
  }
  return spread;
}

std::vector<Uncertainty> propagate(Study& study, const Rollout& rollout, const UqPlan& plan) {
  const Stoppable stoppable(study.reporter(), study.folder().lock(), [&] {
    return study.folder().has(Output::uq_samples) ? "; the same command goes on from the samples that are saved"
                                                  : "; nothing was written";
  });
  const Tensor centre = point_of(study.conditions(), plan.inputs);
  const Linearisation linear = Jacobian(study, rollout, centre, count_of(plan.objectives))(centre);
  expect_sound(study, linear, element_names(plan.objectives), plan.inputs);
  std::vector<std::vector<double>> samples =
      draw_samples(study, rollout, plan, centre, linear.evaluation.values, stoppable);

  std::vector<Uncertainty> uncertainties;
  std::size_t output = 0;
  for (const Observable& objective : plan.objectives) {
    std::vector<Spread>& spreads = uncertainties.emplace_back(Uncertainty{objective}).spreads;
    for (; std::ssize(spreads) < count_of(objective.shape); ++output) {
      spreads.push_back(spread_of(linear, output, std::move(samples[output]), plan));
    }
  }
  return uncertainties;
}

Json by_input(const std::vector<double>& values, const UqPlan& plan) {
  Json json;
  for (std::size_t i = 0; i < values.size(); ++i) json[plan.inputs[i].name] = values[i];
  return json;
}

Json spread_json(const Spread& spread, const UqPlan& plan) {
  return {{"value", spread.value},
          {"derivatives", by_input(spread.derivatives, plan)},
          {"sigma_linear", spread.linear_sigma},
          {"mean_sampled", spread.sampled.mean},
          {"mean_sampled_error", spread.sampled.mean_error},
          {"sigma_sampled", spread.sampled.sigma},
          {"sigma_sampled_error", spread.sampled.sigma_error}};
}

/// The entries of a single number, with an array in place of each value.
Json profile_json(const Uncertainty& profile, const UqPlan& plan) {
  const std::vector<Axis>& axes = profile.objective.axes;
  Json json = axes.size() == 1 ? Json{{"axis", axes.front().name}, {"points", axes.front().points()}}
                               : Json{{"axes", names_of(axes)}, {"shape", profile.objective.shape}};
  for (const Spread& spread : profile.spreads) {
    const Json entries = spread_json(spread, plan).flatten();
    for (const auto& [pointer, value] : entries.items()) json[Json::json_pointer(pointer)].push_back(value);
  }
  return json;
}

void write_record(Study& study, const std::vector<Uncertainty>& uncertainties, const UqPlan& plan) {
  Json json;
  for (const Uncertainty& uncertainty : uncertainties) {
    json[uncertainty.objective.name] =
        uncertainty.is_profile() ? profile_json(uncertainty, plan) : spread_json(uncertainty.spreads.front(), plan);
  }
  json.update({{"samples", plan.samples},
               {"seed", plan.seed},
               {"sigma", by_input(plan.sigmas, plan)},
               {"average_after", study.setup().average_after}});
  json.update(costs_json(study.costs()));
  write_json(study.folder().path(Output::uq_record), study.make_record(json));
}

/// The point where it is least certain stands for a profile.
std::string table_row(const Uncertainty& uncertainty) {
  const std::vector<Spread>& spreads = uncertainty.spreads;
  const auto widest = std::ranges::max_element(spreads, {}, [](const Spread& spread) { return spread.sampled.sigma; });
  const auto [mean, mean_error, sigma, sigma_error] = widest->sampled;
  std::string place;
  for (std::int64_t stride = std::ssize(spreads); const Axis& axis : uncertainty.objective.axes) {
    stride /= axis.size;
    place += fmt::format(" {} = {:.3g}", axis.name, axis.points()[(widest - spreads.begin()) / stride % axis.size]);
  }
  return fmt::format("{:<24}{:<14.6g}{:<14}{:<25}{:.4g} +- {:.2g}{}\n", uncertainty.objective.name, widest->value,
                     std::isnan(widest->linear_sigma) ? "none" : fmt::format("{:.4g}", widest->linear_sigma),
                     fmt::format("{:.6g} +- {:.2g}", mean, mean_error), sigma, sigma_error,
                     uncertainty.is_profile() ? "  (largest, at" + place + ")" : "");
}

std::string table_of(const std::vector<Uncertainty>& uncertainties) {
  std::string table =
      fmt::format("{:<24}{:<14}{:<14}{:<25}{}\n", "", "value", "linear sigma", "sampled mean", "sampled sigma");
  for (const Uncertainty& uncertainty : uncertainties) table += table_row(uncertainty);
  if (std::ranges::all_of(uncertainties, &Uncertainty::has_linear_estimate)) return table;
  return table + "there is no linear estimate where the run is chaotic, or an input moves a step H()\n";
}

Settings settings_of(const UqPlan& plan, const Setup& setup) {
  Settings settings{{"uq.of", to_toml(names_of(plan.objectives))},
                    {"uq.samples", to_toml(plan.samples)},
                    {"uq.seed", to_toml(plan.seed)},
                    {"time.average_after", to_toml(setup.average_after)}};
  for (std::size_t i = 0; i < plan.inputs.size(); ++i)
    settings["uq.sigma." + plan.inputs[i].name] = to_toml(plan.sigmas[i]);
  return settings;
}

std::vector<Range> ranges_of(const UqPlan& plan) {
  constexpr double deviations = 4;
  std::vector<Range> ranges;
  for (const Input& input : plan.inputs) {
    const double centre = input.number.formula.evaluate().item();
    const double reach = deviations * plan.sigmas[ranges.size()];
    // One that changes its sign is likely to blow up, under any method.
    ranges.push_back({input, centre > 0 ? std::max(centre - reach, centre / 2) : centre - reach, centre + reach});
  }
  return ranges;
}

UqResult uq_of_case(const Case& subject, const Options& options, Reporter& reporter) {
  if (options.resume) throw InputError("uq takes no --resume: the same call goes on with one that was stopped");
  Study study(for_ranges(subject, ranges_of(subject.setup().uq.value_or(UqPlan()))), options, Use::ensemble, reporter);
  if (!study.setup().uq) {
    throw InputError(study.setup().deck_name + " has no [uq] table, which would give uq.of and uq.sigma");
  }
  const UqPlan& plan = *study.setup().uq;
  expect_room_for_samples(plan);
  study.vary(plan.inputs);
  const Rollout rollout(study.setup(), plan.inputs, plan.objectives);
  study.begin({Output::uq_samples, Output::uq_plot, Output::uq_record}, Output::uq_profile_trace,
              settings_of(plan, study.setup()));

  const std::vector<Uncertainty> uncertainties = propagate(study, rollout, plan);
  on_lead([&] {
    write_record(study, uncertainties, plan);
    study.folder().remove({Output::uq_samples, Output::uq_plot});
    if (study.setup().output.plots) draw_uncertainties(study, uncertainties);
  });
  UqResult result{study.conclude(table_of(uncertainties)), names_of(plan.inputs)};
  for (const auto& [objective, spreads] : uncertainties) {
    result.spreads[objective.name] = spreads;
    result.shapes[objective.name] = objective.shape;
  }
  return result;
}

}  // namespace

}  // namespace wholestep::workflows

namespace wholestep {

UqResult uq(const Case& subject, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer, std::bind_front(workflows::uq_of_case, subject));
}

}  // namespace wholestep
