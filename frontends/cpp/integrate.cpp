#include <wholestep/integrate.h>

#include "frontends/cpp/trace.h"

namespace wholestep::detail {

Leaves add_rate(const Leaves& state, double fraction, const Operand& dt, const Leaves& rate) {
  const CallSite site(dt.where);
  if (rate.size() != state.size()) {
    reject(dt.where, "rk4", fmt::format("the state has {} tensors but its rate has {}", state.size(), rate.size()));
  }
  Leaves next;
  for (std::size_t i = 0; i < state.size(); ++i) {
    const DType dtype = state[i].dtype();
    if (!ir::is_float(ir::real_dtype(dtype))) {
      reject(dt.where, "rk4",
             fmt::format("tensor {} of the state is {}, which cannot change smoothly", i + 1, to_string(dtype)));
    }
    const Tensor sum = state[i] + astype(fraction * dt, ir::real_dtype(dtype)) * rate[i];
    if (sum.shape() != state[i].shape() || ir::is_complex(sum.dtype()) != ir::is_complex(dtype)) {
      reject(dt.where, "rk4",
             fmt::format("tensor {} of the state is {} but its rate is {}", i + 1, to_string(state[i].state()->type),
                         to_string(rate[i].state()->type)));
    }
    next.push_back(astype(sum, dtype));
  }
  return next;
}

}  // namespace wholestep::detail
