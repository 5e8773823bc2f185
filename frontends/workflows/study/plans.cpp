#include "frontends/workflows/study/plans.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/study/quantities.h"

namespace wholestep::workflows {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// A standard deviation needs two samples. All are kept, and this many already give it to a few parts in 10,000.
constexpr std::int64_t least_samples = 2;
constexpr std::int64_t most_samples = 10'000'000;
constexpr std::int64_t most_covariance_rows = 4096;
/// A cubic is fitted to an ensemble, and the scatter about it must mean something.
constexpr std::int64_t least_runs = 8;
constexpr std::int64_t most_runs = 10'000;

double fraction(const Key& key) {
  const double value = key.non_negative_real();
  if (value >= 1) key.refuse(fmt::format("must be less than 1, not {}", value));
  return value;
}

std::optional<double> optional_positive_real(const Key& key) {
  return key.given() ? std::optional(key.positive_real()) : std::nullopt;
}

/// A key that is named after an input.
struct Mention {
  Input input;
  Key key;
};

enum class Fields { allowed, refused };

/// The keys of a table that name inputs, in the order of those. Any others are left for Config::finish to report.
std::vector<Mention> mentions_in(const Key& table, const Catalogue& catalogue, Fields fields) {
  const auto is_allowed = [&](const Input& input) { return fields == Fields::allowed || !input.is_field(); };
  // One spelling of each is enough for advice.
  for (const Input& input : catalogue.inputs()) {
    if (is_allowed(input)) std::ignore = table[input.name];
  }
  std::vector<Mention> mentions;
  std::optional<Path> latest;
  for (const Path& path : table.contents()) {
    if (latest && is_within(path, *latest)) continue;
    const std::string name = path.size() == 1 ? path.front() : to_toml(path);
    const std::optional<Input> input = catalogue.find(name, table.context() + "." + to_toml(path));
    if (!input || !is_allowed(*input)) continue;
    mentions.push_back({*input, std::accumulate(path.begin(), path.end(), table, std::mem_fn(&Key::operator[]))});
    latest = path;
  }
  const auto place = [](const Mention& mention) { return mention.input.place(); };
  std::ranges::sort(mentions, {}, place);
  if (const auto twice = std::ranges::adjacent_find(mentions, {}, place); twice != mentions.end()) {
    twice->key.refuse(fmt::format("names the same number as {}; keep one", to_toml(std::next(twice)->key.path())));
  }
  if (mentions.empty())
    table.refuse_later(fields == Fields::allowed ? "must name a number or a field" : "must name a number");
  return mentions;
}

Unknown read_unknown(const Key& table, const Input& input) {
  const double least = input.can_be_negative() ? -infinity : 0;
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

std::vector<Unknown> read_unknowns(const Key& table, const Catalogue& catalogue) {
  std::vector<Unknown> unknowns;
  if (!table.given()) return unknowns;
  for (const auto& [input, key] : mentions_in(table, catalogue, Fields::allowed)) {
    unknowns.push_back(read_unknown(key, input));
  }
  return unknowns;
}

Twin read_twin(const Key& table, const Catalogue& catalogue) {
  Twin twin{table.context()};
  for (const auto& [input, key] : mentions_in(table, catalogue, Fields::refused)) {
    twin.inputs.push_back(input);
    twin.values.push_back(key.real(input.number.sign));
  }
  return twin;
}

decltype(Target::value) read_target(const Key& value, const Observable& observable, const Catalogue& catalogue) {
  if (!value.contents().empty() && value["twin"].given()) return read_twin(value["twin"], catalogue);
  if (!observable.shape.empty()) return read_stored_field(value, observable.name);
  return value.real();
}

decltype(Target::sigma) read_sigma(const Key& sigma, const Observable& observable) {
  if (!sigma.given()) return {};
  if (observable.shape.empty() || sigma.contents().empty()) return sigma.positive_real();
  InitialField stored = read_stored_field(sigma, observable.name);
  stored.positive = true;
  return stored;
}

std::vector<Target> read_targets(const Key& values, const Key& weights, const Key& sigmas, const Model& model,
                                 const Catalogue& catalogue) {
  std::vector<Target> targets;
  for (const Observable& observable : observables_of(model)) {
    const Key value = values[observable.name];
    const Key weight = weights[observable.name];
    const Key sigma = sigmas[observable.name];
    if (weight.given() && sigma.given())
      sigma.refuse("sets the weight to 1/sigma^2, so leave out fit.weight." + observable.name);
    if (value.given()) {
      targets.push_back({observable, read_target(value, observable, catalogue), optional_positive_real(weight),
                         read_sigma(sigma, observable)});
    } else if (weight.given() || sigma.given()) {
      (weight.given() ? weight : sigma)
          .refuse(fmt::format("has nothing to weigh, as there is no fit.target.{}", observable.name));
    }
  }
  if (targets.empty()) values.refuse_later("must name a diagnostic or a field");
  return targets;
}

std::vector<Observable> read_objectives(const Key& key, const Model& model) {
  std::vector<Observable> objectives = joined(objectives_of(model), profiles_of(model));
  const std::vector<std::string> names = key.some_of(names_of(objectives));
  std::erase_if(objectives,
                [&](const Observable& objective) { return std::ranges::count(names, objective.name) == 0; });
  return objectives;
}

FitPlan read_fit_plan(const Key& fit, const Model& model, const Catalogue& catalogue) {
  return {.method = fit["method"].defaults_to("lbfgs").one_of({"lbfgs", "adam", "adamw", "lm"}),
          .iterations = fit["iterations"].defaults_to(100).integer(1),
          .tolerance = fraction(fit["tolerance"].defaults_to(1e-10)),
          .goal = fit["goal"].defaults_to(0.0).non_negative_real(),
          .learning_rate = fit["learning_rate"].defaults_to(0.05).positive_real(),
          .weight_decay = fit["weight_decay"].defaults_to(0.01).non_negative_real(),
          .covariance_limit = fit["covariance_limit"].defaults_to(256).integer(0, most_covariance_rows),
          .unknowns = read_unknowns(fit["free"], catalogue),
          .targets = read_targets(fit["target"], fit["weight"], fit["sigma"], model, catalogue)};
}

GradPlan read_grad_plan(const Key& grad, const Catalogue& catalogue) {
  GradPlan plan;
  plan.method = grad["method"].defaults_to(plan.method).one_of({"auto", "derivative", "ensemble"});
  plan.runs = grad["runs"].defaults_to(plan.runs).integer(least_runs, most_runs);
  if (!grad["step"].given()) return plan;
  for (const auto& [input, key] : mentions_in(grad["step"], catalogue, Fields::refused))
    plan.steps.emplace_back(input, key.positive_real());
  return plan;
}

UqPlan read_uq_plan(const Key& uq, const Model& model, const Catalogue& catalogue) {
  UqPlan plan{.objectives = read_objectives(uq["of"], model),
              .samples = uq["samples"].defaults_to(256).integer(least_samples, most_samples),
              .seed = uq["seed"].defaults_to(1).integer(0)};
  for (const auto& [input, key] : mentions_in(uq["sigma"], catalogue, Fields::refused)) {
    plan.inputs.push_back(input);
    plan.sigmas.push_back(key.non_negative_real());
  }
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

void read_studies(Config& deck, Setup& setup) {
  setup.numbers = deck.named_numbers();
  if (deck["grad"].given()) setup.grad = read_grad_plan(deck["grad"], Catalogue(setup));
  if (deck["fit"].given()) setup.fit = read_fit_plan(deck["fit"], setup.model, Catalogue(setup));
  if (deck["uq"].given()) setup.uq = read_uq_plan(deck["uq"], setup.model, Catalogue(setup));
}

}  // namespace wholestep::workflows
