#include "tests/frontends/cli/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <stdexcept>
#include <thread>
#include <utility>

namespace wholestep::testing {
namespace {

constexpr int cannot_start = 127;
constexpr std::chrono::minutes patience(5);

bool redirect(int stream, const std::filesystem::path& file) {
  return dup2(open(file.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC), stream) == stream;
}

bool set_limits(const std::map<int, rlim_t>& limits) {
  for (const auto& [resource, value] : limits) {
    const rlimit limit{value, value};
    if (setrlimit(resource, &limit) != 0) return false;
  }
  return true;
}

Arguments assignments_with(Environment variables) {
  variables.emplace("CUDA_VISIBLE_DEVICES", "");
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    variables.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  }
  Arguments assignments;
  for (const auto& [name, value] : variables) assignments.emplace_back(name).append("=").append(value);
  return assignments;
}

std::vector<char*> as_pointers(Arguments& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Surroundings tight_limits() {
  Surroundings surroundings{.limits = {{RLIMIT_CPU, 10}}};
#ifndef __SANITIZE_ADDRESS__  // The sanitizer maps terabytes.
  surroundings.limits[RLIMIT_DATA] = 128 << 20;
#endif
  return surroundings;
}

Process::Process(const std::filesystem::path& working_folder, Arguments arguments, const Surroundings& surroundings) {
  arguments.insert(arguments.begin(), WHOLESTEP_COMMAND);
  arguments.insert(arguments.begin(), surroundings.launcher.begin(), surroundings.launcher.end());
  Arguments assignments = assignments_with(surroundings.environment);
  const std::vector<char*> words = as_pointers(arguments);
  const std::vector<char*> variables = as_pointers(assignments);
  const std::filesystem::path out = streams_ / "out";
  const std::filesystem::path err = surroundings.terminal.empty() ? streams_ / "err" : surroundings.terminal;
  write_text(streams_ / "out", "");
  write_text(streams_ / "err", "");

  id_ = fork();
  if (id_ < 0) throw std::runtime_error("cannot fork");
  if (id_ > 0) return;
  // Some tests start runs that have no end, and those must not outlive a test that crashes.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const bool ready = chdir(working_folder.c_str()) == 0 && redirect(STDOUT_FILENO, out) &&
                     redirect(STDERR_FILENO, err) && set_limits(surroundings.limits);
  if (ready) execve(words.front(), words.data(), variables.data());
  _exit(cannot_start);
}

Process::~Process() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

bool Process::has_ended() const {
  siginfo_t info{};
  return waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void Process::wait_until(const std::function<bool()>& condition) const {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    const bool last_chance = has_ended() || std::chrono::steady_clock::now() > deadline;
    if (condition()) return;
    if (last_chance) throw std::runtime_error("waited in vain; the command said: " + read_text(streams_ / "err"));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

bool Process::has_said(const std::string& phrase) const {
  return read_text(streams_ / "err").find(phrase) != std::string::npos;
}

Outcome Process::wait() {
  int status = 0;
  waitpid(std::exchange(id_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_text(streams_ / "out"),
          read_text(streams_ / "err")};
}

Outcome Process::stop_with(int signal) {
  kill(id_, signal);
  return wait();
}

}  // namespace wholestep::testing
