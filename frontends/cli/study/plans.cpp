#include "frontends/cli/study/plans.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "frontends/cli/case.h"

namespace wholestep::cli {

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// A standard deviation needs two samples. All are kept, and this many already give it to a few parts in 10,000.
constexpr std::int64_t least_samples = 2;
constexpr std::int64_t most_samples = 10'000'000;

double fraction(const Key& key) {
  const double value = key.non_negative_real();
  if (value >= 1) key.refuse(fmt::format("must be less than 1, not {}", value));
  return value;
}

std::optional<double> optional_positive_real(const Key& key) {
  return key.given() ? std::optional(key.positive_real()) : std::nullopt;
}

Unknown read_unknown(const Key& table, const Input& input, const Model& model) {
  const double least = can_be_negative(input, model) ? -infinity : 0;
  Unknown unknown{.input = input,
                  .context = table.context(),
                  .lower = table["min"].given() ? table["min"].real() : least,
                  .upper = table["max"].given() ? table["max"].real() : infinity,
                  .scale = optional_positive_real(table["scale"])};
  if (unknown.lower < least)
    table["min"].refuse(fmt::format("is {}, but {} cannot be negative", unknown.lower, input.name));
  if (unknown.lower >= unknown.upper) table.refuse("needs a min that is less than its max");
  return unknown;
}

std::vector<Unknown> read_unknowns(const Key& table, const Model& model) {
  std::vector<Unknown> unknowns;
  for (const Input& input : inputs_of(model)) {
    if (table[input.name].given()) unknowns.push_back(read_unknown(table[input.name], input, model));
  }
  if (unknowns.empty()) table.refuse_later("must name a parameter or a field");
  return unknowns;
}

Target read_target(const Key& value, const Key& weight, const Observable& observable) {
  if (observable.kind != Observable::Kind::last_field)
    return {observable, value.real(), optional_positive_real(weight)};
  return {observable, read_stored_field(value, observable.name), optional_positive_real(weight)};
}

std::vector<Target> read_targets(const Key& values, const Key& weights, const Model& model) {
  std::vector<Target> targets;
  for (const Observable& observable : observables_of(model)) {
    const Key value = values[observable.name];
    const Key weight = weights[observable.name];
    if (value.given()) {
      targets.push_back(read_target(value, weight, observable));
    } else if (weight.given()) {
      weight.refuse(fmt::format("has nothing to weigh, as there is no fit.target.{}", observable.name));
    }
  }
  if (targets.empty()) values.refuse_later("must name a diagnostic or a field");
  return targets;
}

std::vector<Observable> read_objectives(const Key& key, const Model& model) {
  std::vector<Observable> objectives = objectives_of(model);
  const std::vector<std::string> names = key.some_of(names_of(objectives));
  std::erase_if(objectives,
                [&](const Observable& objective) { return std::ranges::count(names, objective.name) == 0; });
  return objectives;
}

FitPlan read_fit_plan(const Key& fit, const Model& model) {
  return {.method = fit["method"].defaults_to("lbfgs").one_of({"lbfgs", "adam", "adamw", "lm"}),
          .iterations = fit["iterations"].defaults_to(100).integer(1),
          .tolerance = fraction(fit["tolerance"].defaults_to(1e-10)),
          .goal = fit["goal"].defaults_to(0.0).non_negative_real(),
          .learning_rate = fit["learning_rate"].defaults_to(0.05).positive_real(),
          .weight_decay = fit["weight_decay"].defaults_to(0.01).non_negative_real(),
          .unknowns = read_unknowns(fit["free"], model),
          .targets = read_targets(fit["target"], fit["weight"], model)};
}

UqPlan read_uq_plan(const Key& uq, const Model& model) {
  UqPlan plan{.objectives = read_objectives(uq["of"], model),
              .samples = uq["samples"].defaults_to(256).integer(least_samples, most_samples),
              .seed = uq["seed"].defaults_to(1).integer(0)};
  for (const Input& input : inputs_of(model)) {
    if (input.kind != Input::Kind::parameter || !uq["sigma"][input.name].given()) continue;
    plan.parameters.push_back(input);
    plan.sigmas.push_back(uq["sigma"][input.name].non_negative_real());
  }
  if (plan.parameters.empty()) uq["sigma"].refuse_later("must name a parameter");
  return plan;
}

}  // namespace

std::vector<Input> FitPlan::inputs() const {
  std::vector<Input> all;
  for (const Unknown& unknown : unknowns) all.push_back(unknown.input);
  return all;
}

std::vector<Observable> FitPlan::observables() const {
  std::vector<Observable> all;
  for (const Target& target : targets) all.push_back(target.observable);
  return all;
}

void read_studies(Deck& deck, Case& setup) {
  setup.numbers = deck.named_numbers();
  if (deck["fit"].given()) setup.fit = read_fit_plan(deck["fit"], setup.model);
  if (deck["uq"].given()) setup.uq = read_uq_plan(deck["uq"], setup.model);
}

}  // namespace wholestep::cli
