#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <functional>

namespace wholestep::testing {

/// A child process whose exit status is what `work` returns. If it hangs, an alarm ends it.
inline pid_t start(const std::function<int()>& work) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(120);
  _exit(work());
}

/// Its exit status, or minus the signal that ended it.
inline int finish(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

}  // namespace wholestep::testing
