#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/support/scratch.h"

namespace wholestep::testing {

using Arguments = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

struct Outcome {
  /// As a shell gives it: 128 plus the signal's number if one ended the process.
  int status = 0;
  std::string out;
  std::string err;
};

struct Surroundings {
  /// Soft limits, such as RLIMIT_FSIZE.
  std::map<int, rlim_t> limits;
  /// Takes the place of standard error, which is then not captured.
  std::filesystem::path terminal;
  /// Set over this process's variables. Any real GPU is hidden, so that tests do the same on every machine.
  Environment environment;
  /// What comes before the command, such as mpirun and its flags.
  Arguments launcher;
};

/// Ten seconds of processor time and 128 MiB, within which any refusal must come.
[[nodiscard]] Surroundings tight_limits();

/// The wholestep command, running. It is killed if it is still running at the end of the scope.
class Process {
 public:
  Process(const std::filesystem::path& working_folder, Arguments arguments, const Surroundings& surroundings = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Throws if the process ends, or a long time passes, without the condition coming true.
  void wait_until(const std::function<bool()>& condition) const;
  /// Whether the phrase has appeared on standard error so far.
  [[nodiscard]] bool has_said(const std::string& phrase) const;
  Outcome wait();
  Outcome stop_with(int signal);

 private:
  [[nodiscard]] bool has_ended() const;

  ScratchFolder streams_;
  pid_t id_ = 0;
};

}  // namespace wholestep::testing
