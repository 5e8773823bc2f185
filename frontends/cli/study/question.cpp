#include "frontends/cli/study/question.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/cli/study/catalogue.h"
#include "frontends/cli/study/failure.h"
#include "frontends/cli/study/misfit.h"
#include "frontends/io/spelling.h"

namespace wholestep::cli {
namespace {

[[noreturn]] void refuse(std::string_view flag, const std::string& name, const std::vector<std::string>& choices) {
  throw InputError(fmt::format("{} cannot be '{}'; it takes {}", flag, name, io::listed(choices, "or")));
}

std::vector<Observable> find_observables(const std::string& objective, const Case& setup) {
  if (objective == misfit_name) {
    if (!setup.fit) throw InputError("--of misfit needs targets, which the deck would give as fit.target");
    return setup.fit->observables();
  }
  const std::vector<Observable> objectives = objectives_of(setup.model);
  const auto found = std::ranges::find(objectives, objective, &Observable::name);
  if (found == objectives.end()) refuse("--of", objective, joined(names_of(objectives), {misfit_name}));
  return {*found};
}

std::vector<Input> find_inputs(const std::vector<std::string>& names, const Catalogue& catalogue) {
  std::vector<Input> inputs;
  for (const std::string& name : names) {
    const std::optional<Input> input = catalogue.find(name, "--wrt " + name);
    if (!input) refuse("--wrt", name, names_of(catalogue.inputs()));
    if (std::ranges::count(inputs, input->place(), &Input::place) > 0) {
      throw InputError(fmt::format("--wrt names {} more than once", name));
    }
    inputs.push_back(*input);
  }
  return inputs;
}

}  // namespace

bool Question::averages() const {
  return std::ranges::count(observables, Observable::Kind::time_average, &Observable::kind) > 0;
}

Question find_question(const GradientRequest& request, const Case& setup) {
  Question question{request.of, find_observables(request.of, setup),
                    find_inputs(request.with_respect_to, Catalogue(setup))};
  expect_no_moving_step(question.inputs);
  return question;
}

Response response_to(const Question& question, const Case& setup, const Runner& run, StartsFrom start) {
  Rollout rollout(setup, question.inputs, question.observables, start);
  if (question.objective != misfit_name) return rollout;
  return std::bind_front(&Misfit::loss, Misfit(std::move(rollout), setup.fit->targets, target_values(setup, run)));
}

}  // namespace wholestep::cli
