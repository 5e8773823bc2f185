// What the report asks of the library. Each answer is a line of JSON, printed as soon as it is known. A CASE is one of
// the bundle's, or a deck with any overrides.
//   gpu_probe about                      the machine, and the bundle's cases
//   gpu_probe count ARCHITECTURE CASE    what the compiled code asks of such a card, or with "card" of the one at hand
//   gpu_probe check CASE                 the card's results against the CPU's, and then the time on each

#include <nlohmann/json.hpp>

#include <iostream>

#include "bench/gpu_bundle/measure.h"
#include "bench/gpu_report/decks.h"
#include "codegen/cuda/nvrtc.h"
#include "frontends/cpp/backend.h"
#include "ir/lists.h"
#include "runtime/cuda/device.h"

namespace wholestep::gpu_bundle {
namespace {

using Words = std::span<const std::string>;

void answer(const nlohmann::json& facts) { std::cout << facts << '\n' << std::flush; }

void describe_card() try {
  const runtime::cuda::Card& card = runtime::cuda::chosen_card();
  answer({{"card", card.description()},
          {"cuda", runtime::cuda::driver().release()},
          {"nvrtc", codegen::cuda::nvrtc_version(detail::target_for(card))}});
} catch (const Error& error) {
  answer({{"no_card", error.what()}});
}

void describe_machine() {
  answer({{"version", version()},
          {"cpu", devices().front().description},
          {"cores", available_cores()},
          {"cases", ir::mapped(cases(), [](const Case& each) { return each.name; })}});
  describe_card();
}

Case case_in(Words words) {
  if (words.front().ends_with(".toml")) return deck_case(words.front(), {words.begin() + 1, words.end()});
  return case_named(words.front());
}

void count(const std::string& architecture, const Case& chosen) {
  const Problem problem = chosen.make();
  const bool is_at_hand = architecture == "card";
  const auto program =
      compile(problem.function, {.device = Device::cuda, .architecture = is_at_hand ? "" : architecture});
  program.prepare(problem.arguments);
  const Report report = program.report();
  int registers = 0;
  int spilled_bytes = 0;
  for (const Report::Kernel& kernel : report.kernels) {
    registers = std::max(registers, kernel.registers);
    spilled_bytes += kernel.spilled_bytes;
  }
  const auto in_unit = [&](double Cost::Work::* part) {
    return report.cost.step.*part + (problem.has_steps() ? 0 : report.cost.rest.*part);
  };
  answer({{"unit", problem.has_steps() ? "step" : "call"},
          {"launches", in_unit(&Cost::Work::launches)},
          {"host_waits", in_unit(&Cost::Work::host_waits)},
          {"bytes", in_unit(&Cost::Work::bytes)},
          {"kernels", report.kernels.size()},
          {"registers", registers},
          {"spilled_bytes", spilled_bytes}});
  if (!is_at_hand) return answer({{"nvrtc", codegen::cuda::nvrtc_version(codegen::cuda::Target(architecture))}});
  // Counts are made side by side and checks in turn, so this is the time to fill the cache.
  compile(problem.function).prepare(problem.arguments);
}

Call on_device(const Problem& problem, const CompileOptions& options) {
  return [program = compile(problem.function, options)](const Arrays& arguments) {
    return ir::mapped(program(Tensors(arguments.begin(), arguments.end())), [](const Tensor& x) { return x.array(); });
  };
}

void check(const Case& chosen) {
  const Problem problem = chosen.make();
  const Arrays arguments = ir::mapped(problem.arguments, [](const Tensor& x) { return x.array(); });
  const Call cpu = on_device(problem, {.checkpoint_bytes = chosen.checkpoint_bytes});
  const Call card = on_device(problem, {.checkpoint_bytes = chosen.checkpoint_bytes, .device = Device::cuda});
  // JSON has no infinity.
  const double error = std::min(worst_error(card(arguments), cpu(arguments)), 1e300);
  answer({{"unit", problem.has_steps() ? "step" : "call"}, {"difference", error}, {"tolerance", chosen.tolerance}});
  const auto seconds_on = [&](const Call& device) {
    return problem.has_steps() ? step_seconds(device, arguments, problem.most_steps) : call_seconds(device, arguments);
  };
  answer({{"ours", seconds_on(card)}});
  answer({{"theirs", seconds_on(cpu)}});
}

void obey(Words words) {
  if (words.size() == 1 && words[0] == "about") return describe_machine();
  if (words.size() > 2 && words[0] == "count") return count(words[1], case_in(words.subspan(2)));
  if (words.size() > 1 && words[0] == "check") return check(case_in(words.subspan(1)));
  throw InputError("usage: gpu_probe about | count ARCHITECTURE CASE [OVERRIDE]... | check CASE [OVERRIDE]...");
}

}  // namespace
}  // namespace wholestep::gpu_bundle

int main(int argc, char** argv) try {
  ws::gpu_bundle::obey(std::vector<std::string>(argv + 1, argv + argc));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
