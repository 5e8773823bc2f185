#pragma once

#include <dlfcn.h>
#include <fmt/core.h>
#include <wholestep/bundle.h>

#include <cstdlib>
#include <string>
#include <string_view>

namespace wholestep::ir {

/// Opens a library of the CUDA toolkit, from NVIDIA's wheel beside ours, the library path or CUDA_HOME. Where it is
/// missing, throws a `Failure` that begins with `subject` and says where it was sought.
template <class Failure>
[[nodiscard]] void* open_toolkit_library(const std::string& name, std::string_view subject) {
  const char* home = std::getenv("CUDA_HOME");
  const std::string in_toolkit = fmt::format("{}/lib64/{}", home != nullptr ? home : "/usr/local/cuda", name);
  const std::string in_wheel = wholestep::detail::bundled_file("../../nvidia/cu13/lib/" + name).value_or(name);
  for (const std::string& path : {in_wheel, name, in_toolkit}) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw Failure(
      fmt::format("{} is neither on the library path nor at {}; install the CUDA 13 toolkit, or set CUDA_HOME", subject,
                  in_toolkit));
}

}  // namespace wholestep::ir
