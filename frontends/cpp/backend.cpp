#include "frontends/cpp/backend.h"

#include <fmt/core.h>

#include <cstdlib>

#include "codegen/cuda/nvrtc.h"
#include "codegen/llvm/objects.h"
#include "codegen/llvm/render.h"
#include "runtime/cpu_executable.h"
#include "runtime/cuda/gpu_executable.h"

namespace wholestep::detail {
namespace {

namespace llvm = codegen::llvm;
namespace cuda = codegen::cuda;

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(llvm::Target target) : target_(std::move(target)) {}

  [[nodiscard]] const ir::Machine& machine() const override { return target_.machine; }
  [[nodiscard]] std::string fingerprint() const override { return target_.fingerprint(); }
  [[nodiscard]] std::string_view language() const override { return "llvm"; }
  [[nodiscard]] std::vector<std::string> render(const codegen::Module& module) const override {
    return llvm::render(module, target_);
  }

  [[nodiscard]] runtime::Image compile(codegen::Lowered lowered, int threads) const override {
    return {std::move(lowered.schedule), llvm::compile_units(render(lowered.module), target_, threads)};
  }

  [[nodiscard]] std::unique_ptr<runtime::Executable> load(const runtime::Image& image,
                                                          const runtime::RunOptions& options) const override {
    for (const std::string& feature : target_.features) {
      if (feature[0] == '-' || llvm::Target::host().has(feature.substr(1))) continue;
      throw InputError(
          fmt::format("the program was compiled for {}, and this processor lacks {}", target_.cpu, feature.substr(1)));
    }
    return std::make_unique<runtime::CpuExecutable>(
        image.schedule, llvm::load_objects(image.objects, image.schedule.kernel_count), options);
  }

 private:
  llvm::Target target_;
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const cuda::Target& target) : target_(target) {}

  [[nodiscard]] const ir::Machine& machine() const override { return target_.machine; }
  [[nodiscard]] std::string fingerprint() const override {
    return fmt::format("{} {} fma={}", cuda::nvrtc_version(), target_.name(), target_.machine.fma);
  }
  [[nodiscard]] std::string_view language() const override { return "cuda"; }
  [[nodiscard]] std::vector<std::string> render(const codegen::Module& module) const override {
    return cuda::render(module, target_).units;
  }

  [[nodiscard]] runtime::Image compile(codegen::Lowered lowered, int threads) const override {
    cuda::Source source = cuda::render(lowered.module, target_);
    std::vector<std::string> cubins = cuda::compile_units(source, target_, threads);
    return {std::move(lowered.schedule), std::move(cubins), target_.capability, std::move(source.kernels)};
  }

  [[nodiscard]] std::unique_ptr<runtime::Executable> load(const runtime::Image& image,
                                                          const runtime::RunOptions& options) const override {
    return std::make_unique<runtime::cuda::GpuExecutable>(image, options);
  }

 private:
  cuda::Target target_;
};

}  // namespace

std::shared_ptr<const Backend> cpu_backend(llvm::Target target, const CompileOptions& options) {
  target.machine.fma = target.machine.fma && options.fma;
  if (std::getenv("WHOLESTEP_CHECK_BOUNDS") != nullptr) target.machine.checks_bounds = true;
  return std::make_shared<CpuBackend>(std::move(target));
}

std::shared_ptr<const Backend> make_backend(const CompileOptions& options) {
  const std::string& named = options.architecture;
  if (options.device == Device::cpu)
    return cpu_backend(named.empty() ? llvm::Target::host() : llvm::Target::named(named), options);
  cuda::Target target(named.empty() ? fmt::format("sm_{}", runtime::cuda::chosen_card().capability) : named);
  target.machine.fma = options.fma;
  return std::make_shared<CudaBackend>(target);
}

}  // namespace wholestep::detail
