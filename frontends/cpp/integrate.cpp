#include <wholestep/integrate.h>

#include "frontends/cpp/rates.h"
#include "frontends/cpp/trace.h"

namespace wholestep::detail {

void expect_rates_of(const Leaves& state, const Leaves& rates, std::string_view integrator) {
  const auto refuse = [&](std::string_view message) { reject({}, integrator, message); };
  if (rates.size() != state.size()) {
    refuse(fmt::format("the state has {} tensors but its rate has {}", state.size(), rates.size()));
  }
  for (std::size_t i = 0; i < state.size(); ++i) {
    const DType dtype = state[i].dtype();
    if (!ir::is_float(ir::real_dtype(dtype))) {
      refuse(fmt::format("tensor {} of the state is {}, which cannot change smoothly", i + 1, to_string(dtype)));
    }
    const Tensor sum = state[i] + rates[i];
    if (sum.shape() != state[i].shape() || ir::is_complex(sum.dtype()) != ir::is_complex(dtype)) {
      refuse(fmt::format("tensor {} of the state is {} but its rate is {}", i + 1, to_string(state[i].state()->type),
                         to_string(rates[i].state()->type)));
    }
  }
}

Leaves add_rate(const Leaves& state, double fraction, const Operand& dt, const Leaves& rate) {
  const CallSite site(dt.where);
  expect_rates_of(state, rate, "rk4");
  Leaves next;
  for (std::size_t i = 0; i < state.size(); ++i) {
    const DType dtype = state[i].dtype();
    next.push_back(astype(state[i] + astype(fraction * dt, ir::real_dtype(dtype)) * rate[i], dtype));
  }
  return next;
}

}  // namespace wholestep::detail
