#include "tests/frontends/io/support.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <set>
#include <thread>

#include <fmt/format.h>

namespace wholestep::testing {
namespace {

class FileSizeLimit {
 public:
  explicit FileSizeLimit(std::size_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &earlier_);
    const rlimit limit{.rlim_cur = bytes, .rlim_max = earlier_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &earlier_);
    std::signal(SIGXFSZ, handler_);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;

 private:
  void (*handler_)(int);
  rlimit earlier_{};
};

/// An exception must not return the child into the test runner, hence noexcept.
[[noreturn]] void run_until_killed(const std::function<void()>& action) noexcept {
  action();
  while (true) pause();
}

}  // namespace

void with_disk_full_at(std::size_t bytes, const std::function<void()>& action) {
  const FileSizeLimit limit(bytes);
  action();
}

void kill_when(const std::function<bool()>& ready, const std::function<void()>& action) {
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) run_until_killed(action);
  while (!ready()) {
    if (waitpid(child, nullptr, WNOHANG) != 0) FAIL("the child ended before it was killed");
    std::this_thread::yield();
  }
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

std::string output_of(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string output;
  for (int byte = std::fgetc(pipe); byte != EOF; byte = std::fgetc(pipe)) output += static_cast<char>(byte);
  REQUIRE_MESSAGE(pclose(pipe) == 0, command);
  return output;
}

std::string listing(const ScratchFolder& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) names.insert(entry.path().filename());
  return fmt::to_string(fmt::join(names, " "));
}

}  // namespace wholestep::testing
