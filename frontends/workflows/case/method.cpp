#include "frontends/workflows/case/method.h"

#include <fmt/core.h>

#include <cmath>

#include "frontends/workflows/case/survey.h"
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

struct Choice {
  std::string name;
  std::string reason;
};

/// One that is stable at the start, if there is any.
std::optional<Choice> fixed_steps_for(const Setup& setup, Survey& survey, const std::string& measured) {
  const bool is_limited = setup.model.character.is_limited;
  const Equations::Split& split = setup.evolution->equations().split;
  const double scales = survey.time_scales(rk4_steps());
  if (is_limited && scales <= bounded_time_scales)
    return Choice{"ssprk3", measured + ", and it keeps the bounds that advect keeps"};
  if (!is_limited && scales <= safe_share * rk4_reach)
    return Choice{"rk4", fmt::format("{}, and it is stable to {}", measured, rk4_reach)};
  const double of_rest = survey.time_scales(imex_steps());
  const double reach = split.coupling ? rk4_reach : is_limited ? bounded_time_scales : imex_reach;
  if (!split.rest || !(of_rest <= safe_share * reach)) return std::nullopt;
  return Choice{split.coupling ? "etdrk4" : "imex",
                fmt::format("{}, but only {:.2g} times without the linear terms", measured, of_rest)};
}

Choice choice_for(const Setup& setup, Survey& survey) {
  const bool is_line = setup.model.axes().size() == 1 && !setup.evolution->equations().from_grid;
  const std::string may_stiffen =
      "reactions or nonlinear diffusion may make the equations far stiffer than they are at the start";
  if (setup.model.character.may_stiffen && is_line) return {"implicit", may_stiffen};
  const double scales = survey.time_scales(rk4_steps());
  if (!std::isfinite(scales)) return {"adaptive", "the rates have no finite derivative at the start"};
  if (setup.model.character.may_stiffen) return {scales > explicit_time_scales ? "implicit" : "adaptive", may_stiffen};

  const std::string measured = fmt::format("dt is {:.2g} times the shortest time scale", scales);
  std::string reason = measured + ", which no method of fixed steps would bear";
  if (const std::optional<Choice> fixed = fixed_steps_for(setup, survey, measured)) {
    const Rehearsal outcome = survey.rehearsal_of(integrator_named(fixed->name, {}));
    // The height of a front that is a cell or two wide tells nothing of the error.
    if (outcome == Rehearsal::sound || (outcome == Rehearsal::inaccurate && fixed->name == "ssprk3")) return *fixed;
    reason = fmt::format("in a trial, steps of {} with this dt {}", fixed->name,
                         outcome == Rehearsal::unstable ? "blew up" : "were wrong by more than 1%");
    if (outcome == Rehearsal::unstable && is_line && !setup.model.character.is_limited) return {"implicit", reason};
  }
  if (scales <= explicit_time_scales) return {"adaptive", reason};
  const double of_rest = survey.time_scales(imex_steps());
  const bool is_stiff = is_line || scales > explicit_time_scales * of_rest || of_rest > 10 * explicit_time_scales;
  return {is_stiff ? "implicit" : "adaptive", reason};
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
  const bool is_scaled = follows_tolerance(name) && !plan.absolute_tolerance;
  const double absolute = is_scaled ? 1e-2 * plan.tolerance * survey.scale() : plan.absolute_tolerance.value_or(0);
  setup.model.integrator = integrator_named(name, {plan.tolerance, absolute, plan.max_attempts});
  setup.solver[method_key] = name;
  if (!follows_tolerance(name)) return;
  setup.solver["time.tolerance"] = to_toml(plan.tolerance);
  setup.solver["time.absolute_tolerance"] = to_toml(absolute);
}

/// Most methods reach further along the real axis than `reach` says.
bool is_surely_beyond(const Setup& setup, double limit) {
  const std::string& name = setup.model.integrator.name;
  return setup.dt > (name == "ssprk3" || name == "imex" ? 1.45 : 1.05) * limit;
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
    const bool goes_on = follows_tolerance(earlier) ||
                         (!earlier.empty() && setup.dt <= std::strtod(before[setup.time_settings.dt].c_str(), nullptr));
    choice = goes_on ? Choice{earlier, "the run began with it"} : choice_for(setup, survey);
    reporter.note(fmt::format("method: {}, since {}", choice.name, choice.reason));
  }
  use_method(setup, choice.name, survey);
  if (resumes) expect_to_take_over(setup, earlier);
  const Integrator& integrator = setup.model.integrator;
  setup.evolution = setup.evolution->under(integrator);
  if (std::isinf(integrator.reach)) return;
  const double limit = setup.dt * integrator.reach / survey.time_scales(integrator);
  if (is_surely_beyond(setup, limit)) reporter.warn(too_long_text(setup, limit));
}

// Beyond its limit a Runge-Kutta method has steady states of its own, so a run need not blow up.
void warn_of_late_instability(const Setup& setup, const Tensors& state, std::int64_t steps_taken, Reporter& reporter) {
  constexpr std::int64_t steps_that_repay_check = 2000;
  if (!setup.model.character.is_written || std::isinf(setup.model.integrator.reach) ||
      steps_taken < steps_that_repay_check)
    return;
  const double limit = stability_limit(setup, state);
  if (is_surely_beyond(setup, limit))
    reporter.warn("the results may be those of the method and not of the equations: in the last state, " +
                  too_long_text(setup, limit));
}

Case for_ranges(const Case& subject, std::vector<Range> ranges) {
  Setup setup = subject.setup();
  if (setup.method.name == "auto") setup.method.ranges = std::move(ranges);
  return Case(std::make_shared<const Setup>(std::move(setup)));
}

double stability_limit(const Setup& setup, const Tensors& state) {
  const Program fastest(std::bind_front(&Evolution::fastest_rate, *setup.evolution), setup.sharded({}));
  return setup.model.integrator.reach / fastest(state, setup.parameter_tensors()).item();
}

std::string too_long_text(const Setup& setup, double limit) {
  const auto [key, step] = setup.step_factor.value_or(std::pair{setup.dt_key, setup.dt});
  limit *= step / setup.dt;
  const double unit = std::pow(10, std::floor(std::log10(safe_share * limit)) - 1);
  return fmt::format(
      "{} = {:g} is unstable: it is {:.3g} times the limit of {}, which is about {:.2g}; {:.2g} would do", to_toml(key),
      step, step / limit, setup.model.integrator.name, limit, std::floor(safe_share * limit / unit) * unit);
}

}  // namespace wholestep::workflows
