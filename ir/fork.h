#pragma once

#include <atomic>

// A forked child has only the thread that forked. Whatever the others held or were changing stays so for ever. Shared
// state therefore changes only under a ForkDelay, and a lock that is held for long is a ForkSafeMutex.

namespace wholestep::ir {

/// While one lives on any thread, `fork` waits. They nest. The work under one must not run a program or the user's
/// code, nor wait for another thread that needs one, since new ones wait in turn for a `fork` that is waiting.
class ForkDelay {
 public:
  ForkDelay();
  ~ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
};

/// A mutex that is free in a forked child, whoever held it in the parent.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  /// The generation of the process that holds it, or zero.
  std::atomic<unsigned> holder_ = 0;
};

}  // namespace wholestep::ir
