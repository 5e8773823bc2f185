#include "frontends/workflows/case/method.h"

#include <fmt/core.h>

#include <cmath>

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/run/stability.h"
#include "frontends/workflows/run/start.h"

namespace wholestep::workflows {
namespace {

constexpr const char* method_key = "time.method";
/// Of a stability limit, since the fastest rate is found a little low and may grow.
constexpr double safe_share = 0.9;
/// Adaptive explicit steps cost less than implicit ones up to about this many time scales.
constexpr double explicit_time_scales = 30;
/// Limited fluxes keep their bounds up to a Courant number of 1/2, which is this many time scales.
constexpr double bounded_time_scales = 1;

bool follows_tolerance(const std::string& name) { return name == "adaptive" || name == "implicit"; }

Integrator integrator_named(const std::string& name, const AdaptiveOptions& options) {
  if (follows_tolerance(name)) return name == "adaptive" ? adaptive_steps(options) : implicit_steps(options);
  return name == "ssprk3"   ? ssprk3_steps()
         : name == "etdrk4" ? etdrk4_steps()
         : name == "imex"   ? imex_steps()
                            : rk4_steps();
}

/// What the method's choice asks of the initial state. Each number is found only if it is needed.
class Survey {
 public:
  Survey(const Setup& setup, const Options& options)
      : setup_(setup), options_(setup.sharded({.threads = options.threads})), fields_(setup.initial_fields()) {}

  /// The fastest rate that an integrator treats explicitly. A state that starts at rest may hide its stiffness, as one
  /// does whose radicals are still to form, so it is also taken an Euler step later.
  double fastest_rate(const Integrator& integrator) {
    const bool is_split = integrator.splits && setup_.evolution->equations().split.rest;
    const auto [known, is_new] = fastest_.try_emplace(is_split);
    if (!is_new) return known->second;
    const Evolution evolution = setup_.evolution->under(is_split ? imex_steps() : ssprk3_steps());
    const Program after(std::bind_front(fastest_after, evolution, setup_.model.system.fields), options_);
    const double whole = is_split ? fastest_rate(rk4_steps()) : 0;
    for (const std::vector<double>& values : joined({setup_.parameters}, setup_.method.other_parameters)) {
      const Tensors parameters(values.begin(), values.end());
      const double first = after(fields_, parameters, 0.0).item();
      const double later = after(fields_, parameters, std::min(setup_.dt, 1 / std::max(first, whole))).item();
      known->second =
          std::isnan(first + known->second) ? first + known->second : std::max({known->second, first, later});
    }
    return known->second;
  }

  /// The least peak of a field that evolves and is not zero, up to 1.
  [[nodiscard]] double scale() const {
    double least = 1;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const double peak = peak_of(fields_[i]);
      if (setup_.model.system.fields[i].evolves && peak > 0) least = std::min(least, peak);
    }
    return least;
  }

 private:
  static Tensor fastest_after(const Evolution& evolution, const std::vector<Field>& declared, Tensors fields,
                              const Tensors& parameters, const Tensor& time) {
    const Tensors rates = evolution.rates(evolution.start(fields, parameters), parameters);
    for (std::size_t i = 0, k = 0; i < fields.size(); ++i) {
      if (declared[i].evolves) fields[i] = fields[i] + astype(time, fields[i].dtype()) * rates[k++];
    }
    return evolution.fastest_rate(evolution.start(fields, parameters), parameters);
  }

  const Setup& setup_;
  CompileOptions options_;
  Tensors fields_;
  /// With and without the linear terms.
  std::map<bool, double> fastest_;
};

struct Choice {
  std::string name;
  std::string reason;
};

Choice choice_for(const Setup& setup, Survey& survey) {
  const Model::Character& character = setup.model.character;
  const Equations::Split& split = setup.evolution->equations().split;
  const bool is_line = setup.model.axes().size() == 1 && !setup.evolution->equations().from_grid;
  const std::string may_stiffen =
      "reactions or nonlinear diffusion may make the equations far stiffer than they are at the start";
  if (character.may_stiffen && is_line) return {"implicit", may_stiffen};
  const double scales = setup.dt * survey.fastest_rate(rk4_steps());
  const std::string measured = fmt::format("dt is {:.2g} times the shortest time scale", scales);
  if (!std::isfinite(scales)) return {"adaptive", "the rates have no finite derivative at the start"};
  if (character.may_stiffen) return {scales > explicit_time_scales ? "implicit" : "adaptive", may_stiffen};
  if (character.is_limited && scales <= bounded_time_scales)
    return {"ssprk3", measured + ", and it keeps the bounds that advect keeps"};
  if (!character.is_limited && scales <= safe_share * rk4_reach)
    return {"rk4", fmt::format("{}, and it is stable to {}", measured, rk4_reach)};
  const double of_rest = setup.dt * survey.fastest_rate(imex_steps());
  const double reach = split.coupling ? rk4_reach : character.is_limited ? bounded_time_scales : imex_reach;
  if (split.rest && of_rest <= safe_share * reach)
    return {split.coupling ? "etdrk4" : "imex",
            fmt::format("{}, but only {:.2g} times without the linear terms", measured, of_rest)};
  const bool is_stiff = scales > explicit_time_scales &&
                        (is_line || scales > explicit_time_scales * of_rest || of_rest > 10 * explicit_time_scales);
  return {is_stiff ? "implicit" : "adaptive", measured + ", which no method of fixed steps would bear"};
}

Settings settings_of_earlier_run(const Setup& setup) {
  const std::optional<Restart> restart = latest_restart_of(setup);
  return restart ? restart->provenance.settings : Settings();
}

/// Methods that carry the same parts in their state can take over from one another.
void expect_to_take_over(const Setup& setup, const std::string& earlier) {
  if (setup.model.state_names() == state_names(setup.model.system, integrator_named(earlier, {}))) return;
  throw InputError(
      fmt::format("--resume: the run was made with time.method = \"{}\", whose state \"{}\" cannot continue; keep "
                  "that method, or start a new case from its last fields",
                  earlier, setup.solver.at(method_key)));
}

void use_method(Setup& setup, const std::string& name, const Survey& survey) {
  const MethodPlan& plan = setup.method;
  const double absolute = plan.absolute_tolerance.value_or(1e-2 * plan.tolerance * survey.scale());
  setup.model.integrator = integrator_named(name, {plan.tolerance, absolute, plan.max_attempts});
  setup.solver[method_key] = name;
  if (!follows_tolerance(name)) return;
  setup.solver["time.tolerance"] = to_toml(plan.tolerance);
  setup.solver["time.absolute_tolerance"] = to_toml(absolute);
}

}  // namespace

void read_method(Config& deck, Setup& setup) {
  const Key time = deck["time"];
  if (!time["method"].given() && !setup.model.character.is_written) return;
  MethodPlan& plan = setup.method;
  plan.name =
      time["method"].defaults_to("auto").one_of({"auto", "rk4", "ssprk3", "etdrk4", "imex", "adaptive", "implicit"});
  const bool is_single = setup.precision == DType::float32;
  // These are read whatever the method, so that --set time.method alone changes it.
  plan.tolerance = time["tolerance"].defaults_to(is_single ? 1e-4 : 1e-6).positive_real();
  const double least = is_single ? 1e-6 : 1e-14;
  if (plan.tolerance < least || plan.tolerance >= 1)
    time["tolerance"].refuse(
        fmt::format("must be from {} to below 1 in {}, not {}", least, to_string(setup.precision), plan.tolerance));
  if (time["absolute_tolerance"].given()) plan.absolute_tolerance = time["absolute_tolerance"].positive_real();
  plan.max_attempts = time["max_attempts"].defaults_to(std::int64_t{100'000}).integer(1);
  if (plan.name != "auto") setup.model.integrator = integrator_named(plan.name, {});
}

void choose_method(Setup& setup, const Options& options, bool resumes, Reporter& reporter) {
  if (setup.method.name.empty()) return;
  if (setup.method.name == "etdrk4" && setup.evolution->equations().split.linear) {
    throw InputError(
        setup.deck_name +
        ": time.method = \"etdrk4\" needs a spectral space; on a grid, \"imex\" takes the linear terms implicitly");
  }
  Survey survey(setup, options);
  Choice choice{setup.method.name};
  Settings before = resumes ? settings_of_earlier_run(setup) : Settings();
  const std::string earlier = before[method_key];
  if (choice.name == "auto") {
    const bool goes_on =
        follows_tolerance(earlier) || (!earlier.empty() && before[setup.time_settings.dt] == to_toml(setup.dt));
    choice = goes_on ? Choice{earlier, "the run began with it"} : choice_for(setup, survey);
    reporter.note(fmt::format("method: {}, since {}", choice.name, choice.reason));
  }
  use_method(setup, choice.name, survey);
  if (resumes) expect_to_take_over(setup, earlier);
  const Integrator& integrator = setup.model.integrator;
  setup.evolution = setup.evolution->under(integrator);
  if (std::isinf(integrator.reach)) return;
  const double limit = integrator.reach / survey.fastest_rate(integrator);
  // Most methods reach further along the real axis than `reach` says.
  if (setup.dt > (choice.name == "ssprk3" || choice.name == "imex" ? 1.45 : 1.05) * limit)
    reporter.warn(too_long_text(setup, limit));
}

double stability_limit(const Setup& setup, const Tensors& state) {
  const Program fastest(std::bind_front(&Evolution::fastest_rate, *setup.evolution), setup.sharded({}));
  return setup.model.integrator.reach / fastest(state, setup.parameter_tensors()).item();
}

std::string too_long_text(const Setup& setup, double limit) {
  const double unit = std::pow(10, std::floor(std::log10(safe_share * limit)) - 1);
  return fmt::format(
      "{} = {:g} is unstable: it is {:.3g} times the limit of {}, which is about {:.2g}; {:.2g} would do",
      to_toml(setup.dt_key), setup.dt, setup.dt / limit, setup.model.integrator.name, limit,
      std::floor(safe_share * limit / unit) * unit);
}

}  // namespace wholestep::workflows
