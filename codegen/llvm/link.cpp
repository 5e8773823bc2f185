#include "codegen/llvm/objects.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wholestep/bundle.h>
#include <wholestep/error.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace wholestep::codegen::llvm {
namespace {

namespace fs = std::filesystem;
using wholestep::detail::bundled_file;

constexpr const char* output_name = "kernels.so";
constexpr const char* log_name = "log";

std::string describe(int error) { return std::generic_category().message(error); }

/// Its path is absolute, so that the linker cannot take it for an option.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    const char* chosen = std::getenv("TMPDIR");
    const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : P_tmpdir;
    std::string name = parent + "/wholestep-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw InputError(fmt::format("cannot make a temporary folder in {}: {}", parent, describe(errno)));
    path_ = fs::absolute(name);
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const fs::path& path() const { return path_; }

  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream stream(path_ / name, std::ios::binary);
    stream << bytes << std::flush;
    if (!stream) throw InputError(fmt::format("cannot write to {}: {}", path_.string(), describe(errno)));
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(path_ / name, std::ios::binary).rdbuf();
    return std::move(bytes).str();
  }

 private:
  fs::path path_;
};

pid_t start_linker(std::vector<std::string> command, const fs::path& log) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return child;
  throw InputError(fmt::format("an export for the CPU needs a linker, and ld does not start: {}; install binutils",
                               describe(error)));
}

bool succeeds(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw Error(fmt::format("cannot wait for the linker: {}", describe(errno)));
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace

std::string link_shared_object(const std::vector<std::string>& objects) {
  const TemporaryFolder folder;
  // Without -Bsymbolic, a function of the loading process could take the place of a routine with its name.
  std::vector<std::string> command{bundled_file("ld").value_or("ld"), "-shared", "-Bsymbolic", "-z", "noexecstack"};
  command.insert(command.end(), {"-o", folder.path() / output_name});
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const std::string name = fmt::format("{}.o", i);
    folder.write(name, objects[i]);
    command.push_back(folder.path() / name);
  }
  command.insert(command.end(), {"--as-needed", bundled_file("libsleef.so.3").value_or(WHOLESTEP_SLEEF_LIBRARY)});
  if (!succeeds(start_linker(std::move(command), folder.path() / log_name)))
    throw Error(fmt::format("the linker failed: {}", folder.read(log_name)));
  return folder.read(output_name);
}

}  // namespace wholestep::codegen::llvm
