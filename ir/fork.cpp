#include "ir/fork.h"

#include <pthread.h>

namespace wholestep::ir {
namespace {

// Delays read it and `fork` writes it. The writer is preferred, or delays that overlap could hold it off for ever.
constexpr pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t first_gate = open_gate;
pthread_rwlock_t* gate = &first_gate;
thread_local int delays = 0;
/// One more in each child than in its parent.
unsigned generation = 1;

void close_gate() { pthread_rwlock_wrlock(gate); }
void resume_parent() { pthread_rwlock_unlock(gate); }
// The parent's gate stays closed here, since a thread that is gone holds it.
void start_child() {
  gate = new pthread_rwlock_t(open_gate);
  ++generation;
}

[[maybe_unused]] const int registered = pthread_atfork(close_gate, resume_parent, start_child);

}  // namespace

ForkDelay::ForkDelay() {
  if (delays++ == 0) pthread_rwlock_rdlock(gate);
}

ForkDelay::~ForkDelay() {
  if (--delays == 0) pthread_rwlock_unlock(gate);
}

void ForkSafeMutex::lock() {
  while (holder_.exchange(generation) == generation) holder_.wait(generation);
}

void ForkSafeMutex::unlock() {
  holder_ = 0;
  holder_.notify_one();
}

}  // namespace wholestep::ir
