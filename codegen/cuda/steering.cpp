#include "codegen/cuda/steering.h"

namespace wholestep::codegen::cuda {

// Exports hold these kernels, so their names, parameters and structures are part of that format.
const std::string_view steering_unit = R"(typedef unsigned long long Word;
struct Signals { long long stop, step; };
struct Loop { long long pass, count; };
struct Failure { long long happened, step; double outcome[4]; };
extern "C" __device__ __cudart_builtin__ void cudaGraphSetConditional(Word condition, unsigned value);
template <class T> __device__ __forceinline__ const T* locate(Word address, const Word* slot) {
  return (const T*)(slot ? address + *slot : address);
}
extern "C" __global__ void __launch_bounds__(1) steer_if(Word condition, Word flag, const Word* slot, Word wanted) {
  cudaGraphSetConditional(condition, *locate<bool>(flag, slot) == (wanted != 0));
}
extern "C" __global__ void __launch_bounds__(1) steer_while(Word condition, Word flag, const Word* slot, Loop* loop, Word first, const volatile Signals* signals) {
  loop->pass = first ? 1 : loop->pass + 1;
  cudaGraphSetConditional(condition, *locate<bool>(flag, slot) && !signals->stop);
}
extern "C" __global__ void __launch_bounds__(1) steer_repeat(Word condition, Word count, const Word* slot, long long constant, Loop* loop, Word first, const volatile Signals* signals) {
  if (first) loop->count = count || slot ? *locate<long long>(count, slot) : constant;
  loop->pass = first ? 1 : loop->pass + 1;
  cudaGraphSetConditional(condition, loop->pass <= loop->count && !signals->stop);
}
extern "C" __global__ void __launch_bounds__(1) set_step(Signals* signals, long long step) {
  signals->step = step;
}
extern "C" __global__ void __launch_bounds__(1) check_outcomes(Word outcomes, const Word* slot, long long count, const Loop* outermost, volatile Signals* signals, Failure* failure) {
  const double* outcome = locate<double>(outcomes, slot);
  for (; count > 0 && !signals->stop; --count, outcome += 4) {
    if (outcome[0] <= outcome[1]) continue;
    for (int i = 0; i < 4; ++i) failure->outcome[i] = outcome[i];
    failure->step = signals->step == 0 && outermost ? outermost->pass : signals->step;
    failure->happened = 1;
    signals->stop = 1;
  }
}
)";

}  // namespace wholestep::codegen::cuda
