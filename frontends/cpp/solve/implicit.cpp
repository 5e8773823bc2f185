#include "frontends/cpp/solve/implicit.h"

#include <wholestep/derivatives.h>

namespace wholestep::detail {

Leaves solve_implicitly(const LinearMap& matrix, const Inverse& inverse, const Inverse& transposed_inverse,
                        const Tensor& b, const Tensor& guess) {
  const Leaves inputs{b, stop_gradient(guess)};
  const auto region = [&](const Inverse& function) {
    return record(types_of(inputs), [&](const Leaves& in) { return function(in[0], in[1]); }, {});
  };
  const Inverse product = [&](const Tensor& x, const Tensor& /*guess*/) { return Leaves{matrix(x)}; };
  Leaves results =
      apply_regions(ir::Op::solve, {}, inputs, {region(product), region(inverse), region(transposed_inverse)}, {});
  for (std::size_t i = 1; i < results.size(); ++i) results[i] = stop_gradient(results[i]);
  return results;
}

RecordedMap::RecordedMap(const LinearMap& map, const ir::Type& type, std::string_view role)
    : closure_(record({type}, [&](const Leaves& x) { return Leaves{map(x[0])}; }, {})) {
  const ir::Type& image = closure_.graph.type(closure_.graph.results[0]);
  if (image == type) return;
  reject({}, "linear_solve",
         fmt::format("the {} takes {} to {}; the two must match", role, to_string(type), to_string(image)));
}

LinearMap RecordedMap::transposed() const {
  const ir::Node node{.op = ir::Op::transposed,
                      .attributes = ir::Linear{ir::joined(ir::Mask{true}, ir::Mask(closure_.captured.size()))},
                      .regions = {ir::make_region(closure_.graph)}};
  return [node, captured = closure_.captured](const Tensor& x) {
    return apply(node, ir::joined(captured, Leaves{x}), {})[0];
  };
}

}  // namespace wholestep::detail
