// WHOLESTEP_TEST_BACK_END sends every program that a test compiles elsewhere:
//   cuda    to the CUDA driver, real or a stand-in;
//   nvrtc   through the real NVRTC, for sm_90, sm_80 and sm_70 in turn, and then to the CPU as usual. Only CUDA 12
//           has the last, and WHOLESTEP_CUDA=12 sends all there.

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

std::vector<std::string> with_nvrtc(std::vector<std::string> architectures) {
  std::erase_if(architectures, [](const std::string& name) {
    try {
      return codegen::cuda::nvrtc_version(codegen::cuda::Target(name)).empty();
    } catch (const InputError& error) {
      fmt::print("not for {}: {}\n", name, error.what());
      return true;
    }
  });
  return architectures;
}

CompileOptions through_nvrtc(const ir::Graph& graph, CompileOptions options) {
  CompileOptions ahead = to_cuda(graph, options);
  static const std::vector<std::string> architectures = with_nvrtc({"sm_90", "sm_80", "sm_70"});
  ahead.architecture = architectures[graph.size() % architectures.size()];
  const detail::CompiledGraph compiled(graph, ahead, {detail::make_backend(ahead)});
  return options;
}

detail::Intercept choose_back_end() {
  const char* variable = std::getenv("WHOLESTEP_TEST_BACK_END");
  const std::string_view name = variable == nullptr ? "" : variable;
  if (name != "nvrtc") return name == "cuda" ? to_cuda : nullptr;
  if (with_nvrtc({"sm_90"}).empty()) {
    fmt::print("SKIPPED: there is no NVRTC\n");
    std::exit(0);
  }
  return through_nvrtc;
}

[[maybe_unused]] const detail::Intercept chosen = detail::intercept = choose_back_end();

}  // namespace
}  // namespace wholestep::testing
