#include "frontends/cli/study/question.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/io/spelling.h"

namespace wholestep::cli {
namespace {

template <class Named>
Named find_named(std::string_view flag, const std::string& name, const std::vector<Named>& choices) {
  const auto found = std::ranges::find(choices, name, &Named::name);
  if (found != choices.end()) return *found;
  throw InputError(fmt::format("{} cannot be '{}'; it takes {}", flag, name, io::listed(names_of(choices), "or")));
}

std::vector<Input> find_inputs(const std::vector<std::string>& names, const Model& model) {
  std::vector<Input> inputs;
  for (const std::string& name : names) {
    inputs.push_back(find_named("--wrt", name, inputs_of(model)));
    if (std::ranges::count(names, name) > 1) throw InputError(fmt::format("--wrt names {} more than once", name));
  }
  return inputs;
}

}  // namespace

Question find_question(const GradientRequest& request, const Model& model) {
  return {find_named("--of", request.of, objectives_of(model)), find_inputs(request.with_respect_to, model)};
}

}  // namespace wholestep::cli
