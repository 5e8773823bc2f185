#include "frontends/cpp/methods/newton.h"

#include "frontends/cpp/promotion.h"
#include "frontends/cpp/solve/krylov.h"

namespace wholestep::detail {
namespace {

constexpr int most_close_iterations = 4000;

Closure closure_of(const LinearMap& function, const Tensor& like) {
  return record(types_of({like}), [&](const Leaves& x) { return Leaves{function(x[0])}; }, {});
}

}  // namespace

Packing::Packing(const Leaves& like) : types_(types_of(like)) {
  if (like.empty()) reject({}, "an implicit method", "the state has no tensors");
  for (const ir::Type& type : types_) {
    if (ir::real_dtype(type.dtype) != DType::float32) dtype_ = DType::float64;
    stacks_ &= type.shape == types_[0].shape;
  }
}

Tensor Packing::pack(const Leaves& leaves) const {
  Leaves parts;
  for (std::size_t i = 0; i < types_.size(); ++i) {
    const Tensor x = reshape(leaves.at(i), stacks_ ? ir::joined(Shape{1}, types_[i].shape) : Shape{types_[i].size()});
    parts.push_back(astype(real(x), dtype_));
    if (ir::is_complex(types_[i].dtype)) parts.push_back(astype(imag(x), dtype_));
  }
  return concatenate(parts);
}

Leaves Packing::unpack(const Tensor& packed) const {
  std::int64_t stop = 0;
  return ir::mapped(types_, [&](const ir::Type& type) {
    const auto next = [&] {
      const std::int64_t start = std::exchange(stop, stop + (stacks_ ? 1 : type.size()));
      return astype(reshape(slice(packed, 0, start, stop), type.shape), ir::real_dtype(type.dtype));
    };
    const Tensor first = next();
    return ir::is_complex(type.dtype) ? complex(first, next()) : first;
  });
}

LinearMap Packing::packed(Body function) const {
  return
      [self = *this, function = std::move(function)](const Tensor& x) { return self.pack(function(self.unpack(x))); };
}

LinearMap frozen(const LinearMap& function, const Tensor& like) {
  Closure closure = closure_of(function, like);
  closure.captured = wholestep::stop_gradient(closure.captured);
  return [closure](const Tensor& x) { return replay(closure, {x})[0]; };
}

LinearMap shifted_jacobian(LinearMap rate, const Tensor& x, const Tensor& step) {
  return [rate = std::move(rate), x, step = astype(step, x.dtype())](const Tensor& v) {
    return v - step * wholestep::jvp(rate, x, v).second;
  };
}

LinearMap preconditioner_for(const JacobianOptions& options, const Rate& rate, const Packing& packing, const Tensor& x,
                             const Tensor& time, const Tensor& step) {
  const Label label("preconditioner");
  const Leaves state = packing.unpack(stop_gradient(x));
  if (options.precondition) return frozen(packing.packed(options.precondition(state, time, step)), x);
  if (!options.reach) return [](const Tensor& b) { return b; };
  const LinearMap matrix = shifted_jacobian(packing.packed([&](const Leaves& at) { return rate(at, time); }), x, step);
  const auto stencil = [&](const Leaves& v) { return packing.unpack(matrix(packing.pack(v))); };
  return frozen(packing.packed(line_inverse(stencil, state, *options.reach)), x);
}

Correction solve_inexactly(const LinearMap& matrix, const LinearMap& preconditioner, const Tensor& b,
                           const InexactSolve& options) {
  const Label label("Newton's correction");
  const KrylovSystem system{matrix, preconditioner, options.weights};
  const Tensor largest = max(abs(b));
  const Tensor unit = b * where(largest == 0, 0, 1 / largest);
  const Tensor size = system.norm(unit);
  const Tensor forcing = literal(std::max(options.forcing, 100 * epsilon_of(b.dtype())), b.dtype());
  const std::int64_t most = std::min<std::int64_t>(options.max_iterations, b.size());
  const CycleLimits limits{forcing * size, literal(static_cast<double>(most), DType::int64)};
  const Tensor x = gmres_cycle(system, {zeros_like(b), unit, size}, limits, most).x;
  return {x * largest, where(largest == 0, 0, system.norm(unit - matrix(x)) / size)};
}

Tensor solve_closely(const LinearMap& matrix, const LinearMap& preconditioner, const Tensor& b, int restart) {
  return linear_solve(matrix, b,
                      {.max_iterations = most_close_iterations,
                       .restart = restart,
                       .preconditioner = {preconditioner},
                       .allows_for_rounding = true})
      .x;
}

Tensor with_implicit_derivative(const Tensor& root, const LinearMap& rate, const Tensor& start, const RootRule& rule) {
  const Closure closure = closure_of(rate, root);
  const Leaves arguments = ir::joined(Leaves{stop_gradient(root), start}, closure.captured);
  const auto tangent = [&](const Leaves& in) {
    const Tensor& x = in[arguments.size()];
    const Leaves values = ir::first(in, arguments.size());
    const Leaves changes = ir::after(in, arguments.size() + 1);
    const auto rate_with = [&](const Leaves& all, const Tensor& at) {
      return replay({closure.graph, ir::after(all, 2)}, {at})[0];
    };
    const Tensor push = wholestep::jvp([&](const Leaves& all) { return rate_with(all, x); }, values, changes).second;
    return Leaves{rule([&](const Tensor& at) { return rate_with(values, at); }, x, push, changes[1])};
  };
  return with_rule([](const Leaves& in) { return Leaves{in[0]}; }, Mode::forward, tangent, arguments, {})[0];
}

}  // namespace wholestep::detail
