#include "runtime/cuda/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <wholestep/error.h>

#include "ir/cuda_toolkit.h"

namespace wholestep::runtime::cuda {
namespace {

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
  Driver functions;
  if (const auto ask = reinterpret_cast<Status (*)(int*)>(dlsym(library, "cuDriverGetVersion"))) {
    if (ask(&functions.version) == stub_library)
      throw InputError("there is no NVIDIA driver: libcuda.so.1 is the toolkit's stub");
  }
  if (lookup == nullptr || functions.version < 1000 * ir::oldest_cuda) {
    throw InputError(fmt::format("the NVIDIA driver is too old: it supports {}, and CUDA 12.0 (driver 525) is needed",
                                 functions.release()));
  }
  const auto find = [&]<class Function>(Function& function, const char* name, int version) {
    void* address = nullptr;
    const Status status = lookup(name, &address, version, 0, nullptr);
    if (status != success || address == nullptr) throw InputError(fmt::format("the NVIDIA driver lacks {}", name));
    function = reinterpret_cast<Function>(address);
  };

#define WHOLESTEP_FIND(name, version, ...) find(functions.name, #name, version);
  WHOLESTEP_CUDA_FUNCTIONS(WHOLESTEP_FIND)
  if (functions.version >= ir::first_steering_version) {
    WHOLESTEP_STEERING_FUNCTIONS(WHOLESTEP_FIND)
  }
#undef WHOLESTEP_FIND
  const Status status = functions.cuInit(0);
  if (status == no_device) throw InputError("the NVIDIA driver finds no GPU");
  if (status != success) throw InputError("the NVIDIA driver does not start: " + describe(functions, status));
  return functions;
}

}  // namespace

std::string Driver::release() const { return fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10); }

const Driver& driver() {
  static const Driver functions = load();
  return functions;
}

void expect(Status status, std::string_view doing) {
  if (status != success) throw Error(fmt::format("the GPU failed to {}: {}", doing, describe(driver(), status)));
}

}  // namespace wholestep::runtime::cuda
