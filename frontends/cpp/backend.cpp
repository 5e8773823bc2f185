#include "frontends/cpp/backend.h"

#include <fmt/core.h>

#include <cstdlib>

#include "codegen/cuda/nvrtc.h"
#include "codegen/llvm/objects.h"
#include "codegen/llvm/render.h"
#include "frontends/cpp/cost.h"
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

  [[nodiscard]] Cost cost(const ir::Schedule& schedule, int threads, bool /*may_steer*/) const override {
    return cost_on_cpu(schedule, target_.machine, threads);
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
  CudaBackend(const cuda::Target& target, bool driver_steers) : target_(target), driver_steers_(driver_steers) {}

  [[nodiscard]] const ir::Machine& machine() const override { return target_.machine; }
  [[nodiscard]] std::string fingerprint() const override {
    return fmt::format("{} {} shared={} fma={}", cuda::nvrtc_version(target_), target_.name(),
                       target_.machine.gpu->shared_bytes, target_.machine.fma);
  }
  [[nodiscard]] std::string_view language() const override { return "cuda"; }
  [[nodiscard]] std::vector<std::string> render(const codegen::Module& module) const override {
    return cuda::render(module, target_).units;
  }

  [[nodiscard]] runtime::Image compile(codegen::Lowered lowered, int threads) const override {
    const bool steers = runtime::cuda::divide(lowered.schedule, true).is_steered();
    auto [objects, code] = cuda::compile_units(cuda::render(lowered.module, target_), target_, steers, threads);
    return {std::move(lowered.schedule), std::move(objects), std::move(code)};
  }

  [[nodiscard]] Cost cost(const ir::Schedule& schedule, int /*threads*/, bool may_steer) const override {
    return cost_on_gpu(schedule, target_, may_steer && driver_steers_);
  }

  [[nodiscard]] std::unique_ptr<runtime::Executable> load(const runtime::Image& image,
                                                          const runtime::RunOptions& options) const override {
    return std::make_unique<runtime::cuda::GpuExecutable>(image, options);
  }

 private:
  cuda::Target target_;
  bool driver_steers_;
};

}  // namespace

std::shared_ptr<const Backend> cpu_backend(llvm::Target target, const CompileOptions& options) {
  target.machine.fma = target.machine.fma && options.fma;
  if (std::getenv("WHOLESTEP_CHECK_BOUNDS") != nullptr) target.machine.checks_bounds = true;
  return std::make_shared<CpuBackend>(std::move(target));
}

cuda::Target target_for(const runtime::cuda::Card& card) {
  return {card.capability, card.shared_bytes, card.newest_cuda()};
}

std::shared_ptr<const Backend> make_backend(const CompileOptions& options) {
  const std::string& named = options.architecture;
  if (options.device == Device::cpu)
    return cpu_backend(named.empty() ? llvm::Target::host() : llvm::Target::named(named), options);
  cuda::Target target = named.empty() ? target_for(runtime::cuda::chosen_card()) : cuda::Target(named);
  target.machine.fma = options.fma;
  return std::make_shared<CudaBackend>(target, !named.empty() || runtime::cuda::driver().can_steer());
}

}  // namespace wholestep::detail
