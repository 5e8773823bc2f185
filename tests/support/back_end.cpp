// WHOLESTEP_TEST_BACK_END sends every program that a test compiles elsewhere:
//   cuda    to the CUDA driver, real or a stand-in;
//   nvrtc   through the real NVRTC, some for sm_90 and some for sm_80, and then to the CPU as usual.

#include <fmt/core.h>

#include <cstdlib>

#include "codegen/cuda/nvrtc.h"
#include "frontends/cpp/compiled_graph.h"

namespace wholestep::testing {
namespace {

CompileOptions to_cuda(const ir::Graph& /*graph*/, CompileOptions options) {
  options.device = Device::cuda;
  return options;
}

CompileOptions through_nvrtc(const ir::Graph& graph, CompileOptions options) {
  CompileOptions ahead = to_cuda(graph, options);
  ahead.architecture = graph.size() % 2 == 0 ? "sm_90" : "sm_80";
  const detail::CompiledGraph compiled(graph, ahead, {detail::make_backend(ahead)});
  return options;
}

detail::Intercept choose_back_end() {
  const char* variable = std::getenv("WHOLESTEP_TEST_BACK_END");
  const std::string_view name = variable == nullptr ? "" : variable;
  if (name != "nvrtc") return name == "cuda" ? to_cuda : nullptr;
  try {
    (void)codegen::cuda::nvrtc_version();
  } catch (const InputError& error) {
    fmt::print("SKIPPED: {}\n", error.what());
    std::exit(0);
  }
  return through_nvrtc;
}

[[maybe_unused]] const detail::Intercept chosen = detail::intercept = choose_back_end();

}  // namespace
}  // namespace wholestep::testing
