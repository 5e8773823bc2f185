#include "codegen/cuda/nvrtc.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <wholestep/parallel.h>

#include <array>
#include <climits>
#include <cstdio>
#include <sstream>

#include "ir/check.h"
#include "ir/cuda_toolkit.h"

namespace wholestep::codegen::cuda {
namespace {

class Nvrtc {
 public:
  Nvrtc() { open_builtins(); }

  /// Such as "13.0".
  [[nodiscard]] std::string version() const {
    int major = 0;
    int minor = 0;
    call("nvrtcVersion", &major, &minor);
    return fmt::format("{}.{}", major, minor);
  }

  /// Calls a function of the library, which returns 0 for success.
  template <class... Arguments>
  int try_call(const char* name, Arguments... arguments) const {
    void* function = dlsym(library_, name);
    if (function == nullptr) throw InputError(fmt::format("NVRTC lacks {}", name));
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    if (const int status = try_call(name, arguments...); status != 0)
      throw Error(fmt::format("{} failed with status {}", name, status));
  }

  /// What a pair of functions, for its size and for itself, give of a program.
  std::string fetch(void* program, const std::string& name) const {
    std::size_t size = 0;
    call((name + "Size").c_str(), program, &size);
    std::string bytes(size, '\0');
    call(name.c_str(), program, bytes.data());
    return bytes;
  }

 private:
  /// NVRTC opens this by name when it first compiles, and so looks on the library path but not beside itself. It does
  /// find one that is loaded already.
  void open_builtins() const {
    const std::string name = "libnvrtc-builtins.so." + version();
    std::array<char, PATH_MAX> folder{};
    dlinfo(library_, RTLD_DI_ORIGIN, folder.data());
    for (const std::string& path : {fmt::format("{}/{}", folder.data(), name), name}) {
      if (dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr) return;
    }
    throw InputError(
        fmt::format("NVRTC is incomplete: {} is neither in {} nor on the library path", name, folder.data()));
  }

  void* library_ = ir::open_toolkit_library<InputError>("libnvrtc.so.13", "there is no NVRTC: libnvrtc.so.13");
};

const Nvrtc& nvrtc() {
  static const Nvrtc library;
  return library;
}

struct Compiled {
  std::string cubin;
  std::string log;
};

Compiled compile_unit(const std::string& text, const Target& target) {
  void* program = nullptr;
  nvrtc().call("nvrtcCreateProgram", &program, text.c_str(), "wholestep.cu", 0, nullptr, nullptr);
  const std::unique_ptr<void*, void (*)(void**)> owner(
      &program, [](void** done) { nvrtc().try_call("nvrtcDestroyProgram", done); });
  // Multiply-adds are fused where the graph says so, and nowhere else.
  const std::string architecture = "--gpu-architecture=" + target.name();
  const std::array options{architecture.c_str(), "--fmad=false", "-std=c++20", "--ptxas-options=-v"};
  const int status = nvrtc().try_call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data());
  std::string log = nvrtc().fetch(program, "nvrtcGetProgramLog");
  if (status != 0) throw DeviceError("NVRTC cannot compile the program: " + log);
  return {nvrtc().fetch(program, "nvrtcGetCUBIN"), std::move(log)};
}

/// The assembler reports on each kernel, and then on each function that it calls.
void read_resources(const std::string& log, std::vector<ir::GpuKernel>& kernels) {
  ir::GpuKernel other;
  ir::GpuKernel* kernel = &other;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    const auto number_after = [&](std::string_view words) {
      const std::size_t at = line.find(words);
      return at == std::string::npos ? -1 : std::stoi(line.substr(at + words.size()));
    };
    if (line.find("Compiling entry function") != std::string::npos) {
      const int number = number_after("'kernel");
      kernel = number < 0 ? &other : &kernels.at(number);
    }
    kernel->registers = std::max(kernel->registers, number_after(": Used "));
    kernel->spilled_bytes += std::max(0, number_after("bytes stack frame, "));
  }
}

}  // namespace

std::string nvrtc_version() { return "NVRTC " + nvrtc().version(); }

std::vector<std::string> compile_units(Source& source, const Target& target, int threads) {
  std::vector<Compiled> units(source.units.size());
  in_parallel(units.size(), threads, [&](std::size_t i) { units[i] = compile_unit(source.units[i], target); });
  for (const Compiled& unit : units) read_resources(unit.log, source.kernels);
  return ir::mapped(units, std::mem_fn(&Compiled::cubin));
}

}  // namespace wholestep::codegen::cuda
