#include "frontends/cpp/optimise/loss.h"

#include "frontends/cpp/promotion.h"

namespace wholestep::optimise {

Point Loss::evaluate(Vector x) {
  const auto [loss, gradient] = objective_(unknowns_.unpack(x));
  ++evaluations_;
  if (loss.ndim() != 0 || ir::is_complex(loss.dtype())) {
    caller_.reject_result(fmt::format("the loss must be a real scalar, not {}", to_string(loss.state()->type)));
  }
  epsilon_ = std::max(epsilon_, detail::epsilon_of(loss.dtype()));
  return {std::move(x), loss.item(caller_.where), unknowns_.pack(gradient, "the gradient")};
}

}  // namespace wholestep::optimise
