#include "bench/gpu_report/decks.h"

#include "frontends/workflows/case/setup.h"

namespace wholestep::gpu_bundle {
namespace {

constexpr std::int64_t first_steps = 3;

Problem steps_of(const workflows::Setup& setup) {
  const auto function = [evolution = *setup.evolution, count = std::ssize(setup.fields)](const Tensors& in) {
    const Tensors parameters(in.begin() + count, in.end() - 2);
    const Tensors first = evolution.start({in.begin(), in.begin() + count}, parameters);
    return evolution.fields(evolution.advance(first, parameters, in.end()[-2], in.back()), parameters);
  };
  Tensors arguments = workflows::joined(setup.initial_fields(), setup.parameter_tensors());
  arguments.insert(arguments.end(), {setup.dt, std::min(setup.steps, first_steps)});
  std::vector<std::string> names(arguments.size());
  names.back() = "steps";
  return {function, names, arguments, std::max<std::int64_t>(setup.steps, 1)};
}

}  // namespace

Case deck_case(const std::filesystem::path& deck, const std::vector<std::string>& overrides) {
  const Observer nobody;
  workflows::Reporter reporter(nobody);
  const workflows::Setup setup = prepare(load(deck, overrides), {}, workflows::Use::ensemble, reporter);
  return {deck.string(), [setup] { return steps_of(setup); }, setup.precision == DType::float32 ? 1e-4 : 1e-9};
}

}  // namespace wholestep::gpu_bundle
