#include "runtime/cuda/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <wholestep/error.h>

namespace wholestep::runtime::cuda {
namespace {

/// Code from NVRTC 13 needs a driver for CUDA 13.
constexpr int least_version = 13000;

[[noreturn]] void refuse_as_old(std::string_view found) {
  throw InputError(
      fmt::format("the NVIDIA driver is too old: it supports {}, and CUDA 13.0 (driver 580) is needed", found));
}

std::string describe(const Driver& functions, Status status) {
  const char* text = nullptr;
  const bool known = functions.cuGetErrorString(status, &text) == success && text != nullptr;
  return fmt::format("{} (CUDA error {})", known ? text : "unknown error", status);
}

Driver load() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw InputError(fmt::format("there is no NVIDIA driver: {}", dlerror()));
  // The plain names in the library are the oldest ABIs, with 32-bit sizes.
  using Lookup = Status (*)(const char*, void**, int, std::uint64_t, int*);
  const auto lookup = reinterpret_cast<Lookup>(dlsym(library, "cuGetProcAddress_v2"));
  if (lookup == nullptr) refuse_as_old("no more than CUDA 11");
  const auto find = [&]<class Function>(Function& function, const char* name, int version) {
    void* address = nullptr;
    const Status status = lookup(name, &address, version, 0, nullptr);
    if (status == stub_library) throw InputError("there is no NVIDIA driver: libcuda.so.1 is the toolkit's stub");
    if (status != success || address == nullptr) throw InputError(fmt::format("the NVIDIA driver lacks {}", name));
    function = reinterpret_cast<Function>(address);
  };

  Driver functions;
#define WHOLESTEP_FIND(name, version, ...) find(functions.name, #name, version);
  WHOLESTEP_CUDA_FUNCTIONS(WHOLESTEP_FIND)
#undef WHOLESTEP_FIND
  const Status status = functions.cuInit(0);
  if (status == no_device) throw InputError("the NVIDIA driver finds no GPU");
  if (status != success) throw InputError("the NVIDIA driver does not start: " + describe(functions, status));
  int version = 0;
  functions.cuDriverGetVersion(&version);
  if (version < least_version) refuse_as_old(fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10));
  return functions;
}

}  // namespace

const Driver& driver() {
  static const Driver functions = load();
  return functions;
}

void expect(Status status, std::string_view doing) {
  if (status != success) throw Error(fmt::format("the GPU failed to {}: {}", doing, describe(driver(), status)));
}

}  // namespace wholestep::runtime::cuda
