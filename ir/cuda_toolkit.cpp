#include "ir/cuda_toolkit.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <wholestep/bundle.h>
#include <wholestep/error.h>

#include <array>
#include <cstdlib>
#include <vector>

namespace wholestep::ir {
namespace {

struct Naming {
  std::string_view name;
  /// How far the number in its file's name is behind the release's.
  int lag;
  /// The wheels of CUDA 12 have a folder each. Later ones share one.
  std::string_view wheel;
};

constexpr std::array<Naming, 3> namings{
    {{"nvrtc", 0, "cuda_nvrtc"}, {"cublas", 0, "cublas"}, {"cusolver", 1, "cusolver"}}};

std::vector<int> releases_to_try(int newest) {
  const char* asked = std::getenv("WHOLESTEP_CUDA");
  std::vector<int> releases;
  for (int release = newest; release >= oldest_cuda; --release) {
    if (asked == nullptr || *asked == '\0' || asked == std::to_string(release)) releases.push_back(release);
  }
  if (!releases.empty()) return releases;
  throw InputError(fmt::format("WHOLESTEP_CUDA is '{}', but only {} can serve this card and driver", asked,
                               newest == oldest_cuda ? "12" : "12 or 13"));
}

}  // namespace

ToolkitLibrary open_toolkit_library(ToolkitPart part, int newest) {
  const auto& [name, lag, wheel] = namings.at(static_cast<int>(part));
  const char* home = std::getenv("CUDA_HOME");
  const std::string toolkit = fmt::format("{}/lib64/", home != nullptr ? home : "/usr/local/cuda");
  const std::vector<int> releases = releases_to_try(newest);
  std::vector<std::string> files;
  for (const int release : releases) {
    const std::string& file = files.emplace_back(fmt::format("lib{}.so.{}", name, release - lag));
    const std::string folder = release == 12 ? std::string(wheel) : fmt::format("cu{}", release);
    const auto in_wheel = wholestep::detail::bundled_file(fmt::format("../../nvidia/{}/lib/{}", folder, file));
    for (const std::string& path : {std::string(in_wheel.value_or(file)), file, toolkit + file}) {
      if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return {handle};
    }
  }
  return {nullptr,
          fmt::format("{} is neither on the library path nor in {}; install the toolkit of CUDA {}, or set CUDA_HOME",
                      fmt::join(files, " or "), toolkit, fmt::join(releases, " or "))};
}

}  // namespace wholestep::ir
