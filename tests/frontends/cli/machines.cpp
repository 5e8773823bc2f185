#include "tests/frontends/cli/machines.h"

#include <cstdlib>

namespace wholestep::testing {
namespace {

/// The loader stops at the first file with the right name, so an empty one hides any that is installed.
std::string folder_of_blanks() {
  static const ScratchFolder folder;
  for (const char* library : {"libcuda.so.1", "libnvrtc.so.12", "libnvrtc.so.13", "libnvrtc-builtins.so.13.0"})
    write_text(folder / library, "");
  return folder.path();
}

Environment with_libraries(const std::vector<std::string>& folders, Environment settings = {}) {
  std::string path;
  for (const std::string& folder : folders) path += folder + ":";
  path += folder_of_blanks();
  if (const char* inherited = std::getenv("LD_LIBRARY_PATH")) path.append(":").append(inherited);
  settings.insert({{"LD_LIBRARY_PATH", path}, {"CUDA_HOME", folder_of_blanks()}, {"CUDA_VISIBLE_DEVICES", "0"}});
  return settings;
}

}  // namespace

Environment gpu_node(Environment settings) {
  return with_libraries({DRIVER_FOLDER, NVRTC_FOLDER}, std::move(settings));
}
Environment gpu_node_with_both_toolkits(Environment settings) {
  return with_libraries({DRIVER_FOLDER, NVRTC_FOLDER, NVRTC_12_FOLDER}, std::move(settings));
}
Environment gpu_node_without_nvrtc() { return with_libraries({DRIVER_FOLDER}); }
Environment gpu_node_without_builtins() {
  static const ScratchFolder toolkit;
  if (create_directory(toolkit / "lib64")) copy_file(NVRTC_FOLDER "/libnvrtc.so.13", toolkit / "lib64/libnvrtc.so.13");
  return with_libraries({DRIVER_FOLDER}, {{"CUDA_HOME", toolkit.path()}});
}
Environment login_node() { return with_libraries({NVRTC_FOLDER}); }
Environment plain_machine() { return with_libraries({}); }

}  // namespace wholestep::testing
