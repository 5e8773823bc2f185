#include <wholestep/bundle.h>

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

namespace wholestep::detail {
namespace {

std::filesystem::path folder_of_code() {
  Dl_info info{};
  void* map = nullptr;
  const bool is_found = dladdr1(reinterpret_cast<void*>(&folder_of_code), &info, &map, RTLD_DL_LINKMAP) != 0;
  // The loader has no name for the main program.
  const std::string_view file = is_found ? static_cast<const link_map*>(map)->l_name : "";
  std::error_code ignored;
  return std::filesystem::canonical(file.empty() ? "/proc/self/exe" : file, ignored).parent_path();
}

}  // namespace

std::optional<std::string> bundled_file(std::string_view name) {
  static const std::filesystem::path folder = folder_of_code();
  const std::filesystem::path file = (folder / "_bundle" / name).lexically_normal();
  std::error_code ignored;
  return !folder.empty() && exists(file, ignored) ? std::optional(file.string()) : std::nullopt;
}

}  // namespace wholestep::detail
