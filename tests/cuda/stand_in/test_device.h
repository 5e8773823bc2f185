#pragma once

#include <dlfcn.h>
#include <doctest/doctest.h>

#include <array>
#include <string>
#include <vector>

/// Drives the stand-ins as a user of the real libraries would, through their exported symbols alone.
namespace wholestep::testing {

template <class Result = int, class... Arguments>
Result call_export(const char* library, const char* name, Arguments... arguments) {
  void* address = dlsym(dlopen(library, RTLD_NOW), name);
  REQUIRE(address != nullptr);
  return reinterpret_cast<Result (*)(Arguments...)>(address)(arguments...);
}

inline void* driver_function(const char* name, int version) {
  void* address = nullptr;
  call_export(DRIVER, "cuGetProcAddress_v2", name, &address, version, 0ULL, static_cast<int*>(nullptr));
  return address;
}

/// The arguments must have the exact types of the function's parameters.
template <class... Arguments>
int driver(const char* name, Arguments... arguments) {
  void* address = driver_function(name, 12000);
  REQUIRE(address != nullptr);
  return reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
}

/// The cubin, which is empty if NVRTC refuses.
inline std::string compile_cubin(const char* source, const std::string& architecture) {
  void* program = nullptr;
  call_export(NVRTC, "nvrtcCreateProgram", &program, source, "test.cu", 0, nullptr, nullptr);
  const std::string target = "--gpu-architecture=" + architecture;
  const std::array options{target.c_str(), "--fmad=false", "-std=c++20"};
  std::size_t size = 0;
  if (call_export(NVRTC, "nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data()) == 0) {
    call_export(NVRTC, "nvrtcGetCUBINSize", program, &size);
  }
  std::string cubin(size, ' ');
  call_export(NVRTC, "nvrtcGetCUBIN", program, cubin.data());
  call_export(NVRTC, "nvrtcDestroyProgram", &program);
  return cubin;
}

struct Shape {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned shared_bytes = 0;
};

/// A stream, a module, and an array that starts as 0, 1, 2, ... and is the first argument of every kernel.
struct TestDevice {
  static constexpr std::size_t count = 100;
  static constexpr std::size_t bytes = count * sizeof(double);

  explicit TestDevice(const char* source) {
    void* context = nullptr;
    REQUIRE(driver("cuInit", 0U) == 0);
    REQUIRE(driver("cuDevicePrimaryCtxRetain", &context, 0) == 0);
    REQUIRE(driver("cuCtxSetCurrent", context) == 0);
    REQUIRE(driver("cuStreamCreate", &stream, 1U) == 0);
    REQUIRE(driver("cuModuleLoadData", &module, compile_cubin(source, "sm_90").data()) == 0);
    REQUIRE(driver("cuMemAlloc", &array, bytes) == 0);
    std::vector<double> values;
    for (std::size_t index = 0; index < count; ++index) values.push_back(index);
    REQUIRE(driver("cuMemcpyHtoDAsync", array, values.data(), bytes, stream) == 0);
  }

  [[nodiscard]] void* kernel(const char* name) const {
    void* function = nullptr;
    REQUIRE(driver("cuModuleGetFunction", &function, module, name) == 0);
    return function;
  }

  template <class... Arguments>
  int launch(const char* name, const Shape& shape, Arguments... arguments) {
    void* addresses[]{static_cast<void*>(&array), &arguments...};
    const auto& [grid, block, shared_bytes] = shape;
    return driver("cuLaunchKernel", kernel(name), grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes,
                  stream, addresses, nullptr);
  }

  template <class... Arguments>
  int run(const char* name, const Shape& shape, Arguments... arguments) {
    REQUIRE(launch(name, shape, arguments...) == 0);
    return driver("cuStreamSynchronize", stream);
  }

  [[nodiscard]] std::vector<double> read() const {
    std::vector<double> values(count);
    REQUIRE(driver("cuMemcpyDtoHAsync", values.data(), array, bytes, stream) == 0);
    REQUIRE(driver("cuStreamSynchronize", stream) == 0);
    return values;
  }

  void* stream = nullptr;
  void* module = nullptr;
  double* array = nullptr;
};

}  // namespace wholestep::testing
