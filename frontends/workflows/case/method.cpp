#include "frontends/workflows/case/method.h"

#include <fmt/core.h>

#include <cmath>

#include "frontends/workflows/case/setup.h"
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

/// The fastest rates that an integrator treats explicitly, and how large the fields are.
struct Survey {
  Tensor fastest;
  /// Without the linear terms.
  Tensor fastest_of_rest;
  /// The least peak that is not zero, up to 1.
  Tensor scale;
};

// A state that starts at rest may hide its stiffness, as one does whose radicals are still to form. So the fastest rate
// is also taken a little later.
Survey survey_of(const Evolution& evolution, const std::vector<Field>& declared, const Tensors& fields,
                 const Tensors& parameters, const Tensor& dt) {
  const Evolution whole = evolution.under(ssprk3_steps());
  const Evolution split = evolution.under(imex_steps());
  Survey found{0.0, 0.0, 1.0};
  const Tensors start = whole.start(fields, parameters);
  const Tensors rates = whole.rates(start, parameters);
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const Tensor peak = astype(max(abs(fields[i])), DType::float64);
    found.scale = where(declared[i].evolves & (peak > 0), minimum(found.scale, peak), found.scale);
  }
  return scan(2, found, [&](Survey so_far, const Tensor& visit) {
    const Tensor time = where(visit == 0, 0, minimum(dt, 1 / so_far.fastest));
    Tensors moved = fields;
    for (std::size_t i = 0, k = 0; i < fields.size(); ++i) {
      if (declared[i].evolves) moved[i] = fields[i] + astype(time, fields[i].dtype()) * rates[k++];
    }
    const Tensors state = whole.start(moved, parameters);
    const Tensor fastest = whole.fastest_rate(state, parameters);
    const Tensor of_rest = evolution.equations().split.rest ? split.fastest_rate(state, parameters) : fastest;
    return Survey{maximum(so_far.fastest, fastest), maximum(so_far.fastest_of_rest, of_rest), so_far.scale};
  });
}

struct Choice {
  std::string name;
  std::string reason;
};

Choice choice_for(const Setup& setup, const Survey& survey) {
  const Model::Character& character = setup.model.character;
  const Equations::Split& split = setup.evolution->equations().split;
  const double scales = setup.dt * survey.fastest.item();
  const double of_rest = setup.dt * survey.fastest_of_rest.item();
  const std::string measured = fmt::format("dt is {:.2g} times the shortest time scale", scales);
  if (!std::isfinite(scales)) return {"adaptive", "the rates have no finite derivative at the start"};
  const bool is_line = setup.model.axes().size() == 1 && !setup.evolution->equations().from_grid;
  if (character.may_stiffen) {
    return {is_line || scales > explicit_time_scales ? "implicit" : "adaptive",
            "reactions or nonlinear diffusion may make the equations far stiffer than they are at the start"};
  }
  if (character.is_limited && scales <= bounded_time_scales)
    return {"ssprk3", measured + ", and it keeps the bounds that advect keeps"};
  if (!character.is_limited && scales <= safe_share * rk4_reach)
    return {"rk4", fmt::format("{}, and it is stable to {}", measured, rk4_reach)};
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

void use_method(Setup& setup, const std::string& name, double scale) {
  const MethodPlan& plan = setup.method;
  const double absolute = plan.absolute_tolerance.value_or(1e-2 * plan.tolerance * scale);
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
  const Tensors fields = setup.initial_fields();
  const Program measure(std::bind_front(survey_of, *setup.evolution, setup.model.system.fields),
                        setup.sharded({.threads = options.threads}));
  Survey survey = measure(fields, setup.parameter_tensors(), setup.dt);
  for (const std::vector<double>& parameters : setup.method.other_parameters) {
    const Survey other = measure(fields, Tensors(parameters.begin(), parameters.end()), setup.dt);
    survey = {maximum(survey.fastest, other.fastest), maximum(survey.fastest_of_rest, other.fastest_of_rest),
              survey.scale};
  }
  Choice choice{setup.method.name};
  Settings before = resumes ? settings_of_earlier_run(setup) : Settings();
  const std::string earlier = before[method_key];
  if (choice.name == "auto") {
    const bool goes_on =
        follows_tolerance(earlier) || (!earlier.empty() && before[setup.time_settings.dt] == to_toml(setup.dt));
    choice = goes_on ? Choice{earlier, "the run began with it"} : choice_for(setup, survey);
    reporter.note(fmt::format("method: {}, since {}", choice.name, choice.reason));
  }
  use_method(setup, choice.name, survey.scale.item());
  if (resumes) expect_to_take_over(setup, earlier);
  const Integrator& integrator = setup.model.integrator;
  setup.evolution = setup.evolution->under(integrator);
  const double limit = integrator.reach / (integrator.splits ? survey.fastest_of_rest : survey.fastest).item();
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
