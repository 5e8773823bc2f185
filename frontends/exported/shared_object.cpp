#include "frontends/exported/cpu_code.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace wholestep::exported {
namespace {

[[noreturn]] void fail(std::string_view cause) { throw InputError(fmt::format("its code does not load: {}", cause)); }

class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("wholestep export", MFD_CLOEXEC)) {
    if (descriptor_ < 0) fail(std::generic_category().message(errno));
  }
  ~MemoryFile() { close(descriptor_); }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  void append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      if (written < 0) fail(std::generic_category().message(errno));
      bytes.remove_prefix(written);
    }
  }

  [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

 private:
  int descriptor_;
};

struct Library {
  /// It outlives the handle: dlopen knows a library by its path, and would mistake the next file of this number for it.
  MemoryFile file;
  std::unique_ptr<void, int (*)(void*)> handle{nullptr, dlclose};
};

}  // namespace

ir::LoadedCode load_shared_object(std::string_view bytes, int kernel_count) {
  const auto library = std::make_shared<Library>();
  library->file.append(bytes);
  library->handle.reset(dlopen(library->file.path().c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!library->handle) fail(dlerror());
  ir::LoadedCode code{.owner = library};
  for (int kernel = 0; kernel < kernel_count; ++kernel) {
    void* address = dlsym(library->handle.get(), ir::kernel_symbol(kernel).c_str());
    if (address == nullptr) fail(fmt::format("it lacks {}", ir::kernel_symbol(kernel)));
    code.kernels.push_back(reinterpret_cast<ir::KernelFunction>(address));
  }
  return code;
}

}  // namespace wholestep::exported
