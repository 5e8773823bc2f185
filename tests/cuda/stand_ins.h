#pragma once

#include <dlfcn.h>
#include <wholestep/compile.h>

#include <array>
#include <functional>

namespace wholestep::testing {

// Once they are loaded, the product finds these under the real libraries' names.
inline void* const stand_in_driver = dlopen(DRIVER, RTLD_NOW);
inline const std::array stand_in_libraries{dlopen(NVRTC, RTLD_NOW), dlopen(CUBLAS, RTLD_NOW),
                                           dlopen(CUSOLVER, RTLD_NOW)};

inline CompileOptions on_gpu(CompileOptions options = {}) {
  options.device = Device::cuda;
  return options;
}

inline std::int64_t calls_during(const char* function, const std::function<void()>& action) {
  const auto count = reinterpret_cast<long long (*)(const char*)>(dlsym(stand_in_driver, "stand_in_count"));
  const std::int64_t before = count(function);
  action();
  return count(function) - before;
}

}  // namespace wholestep::testing
