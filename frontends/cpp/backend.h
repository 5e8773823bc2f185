#pragma once

#include <wholestep/compile.h>

#include <memory>

#include "codegen/cuda/target.h"
#include "codegen/llvm/target.h"
#include "codegen/lower.h"
#include "runtime/cuda/device.h"
#include "runtime/executable.h"
#include "runtime/image.h"

namespace wholestep::detail {

/// What differs from one kind of device to another, between a plan and running code.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual const ir::Machine& machine() const = 0;
  /// The target and the version of its compiler. Code is interchangeable only between equal fingerprints.
  [[nodiscard]] virtual std::string fingerprint() const = 0;
  /// Of the text that `render` gives: "llvm" or "cuda".
  [[nodiscard]] virtual std::string_view language() const = 0;
  [[nodiscard]] virtual std::vector<std::string> render(const codegen::Module& module) const = 0;
  [[nodiscard]] virtual runtime::Image compile(codegen::Lowered lowered, int threads) const = 0;
  /// `may_steer` is false for code that lacks the kernels by which a card does.
  [[nodiscard]] virtual Cost cost(const ir::Schedule& schedule, int threads, bool may_steer) const = 0;
  /// Throws an InputError if this machine cannot run the image.
  [[nodiscard]] virtual std::unique_ptr<runtime::Executable> load(const runtime::Image& image,
                                                                  const runtime::RunOptions& options) const = 0;
};

/// For the device and architecture in the options. Throws an InputError if they cannot be had.
[[nodiscard]] std::shared_ptr<const Backend> make_backend(const CompileOptions& options);
[[nodiscard]] std::shared_ptr<const Backend> cpu_backend(codegen::llvm::Target target, const CompileOptions& options);
[[nodiscard]] codegen::cuda::Target target_for(const runtime::cuda::Card& card);

}  // namespace wholestep::detail
