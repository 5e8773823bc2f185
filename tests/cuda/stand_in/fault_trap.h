#pragma once

#include <csetjmp>
#include <csignal>

namespace wholestep::stand_in {

/// While it exists, this thread can survive touching a guard page. Only one may exist at a time.
class FaultTrap {
 public:
  FaultTrap() {
    struct sigaction action{};
    action.sa_handler = on_fault;
    // The handler never returns, so nothing would unblock the signal.
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, &previous_);
  }
  ~FaultTrap() {
    sigaction(SIGSEGV, &previous_, nullptr);
    escape_ = nullptr;
  }
  FaultTrap(const FaultTrap&) = delete;
  FaultTrap& operator=(const FaultTrap&) = delete;

  /// False if the work faulted. Its frames are then dropped without unwinding, so they must own nothing.
  template <class Work>
  [[nodiscard]] bool completes(Work work) {
    if (sigsetjmp(return_point_, 0) != 0) return false;
    escape_ = &return_point_;
    work();
    return true;
  }

 private:
  static void on_fault(int /*signal*/) {
    if (escape_ != nullptr) siglongjmp(*escape_, 1);
    // The fault is another thread's. It recurs on return, and goes to whoever handled faults before.
    sigaction(SIGSEGV, &previous_, nullptr);
  }

  static inline struct sigaction previous_;
  static inline thread_local sigjmp_buf* escape_ = nullptr;
  sigjmp_buf return_point_;
};

}  // namespace wholestep::stand_in
