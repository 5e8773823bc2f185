#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <wholestep/control.h>

// Derivatives of functions over trees of tensors. They nest in any order, and are fast inside `compile`.
//
// A function is differentiated by its first argument, which may be any tree. Integer and bool tensors in it have zero
// derivatives. Adjoints are taken under Re<a, b>, so the gradient by z = x + iy is d/dx + i d/dy.

namespace wholestep {

enum class Mode : std::uint8_t { forward, reverse };

/// The cheaper way to all the derivatives of `outputs` real numbers by `inputs` others. On top of the function
/// itself, forward mode costs about one run for each input, and reverse mode nearly two for each output.
[[nodiscard]] Mode choose_mode(std::int64_t inputs, std::int64_t outputs);

namespace detail {

/// Returns the results and their tangents.
std::pair<Leaves, Leaves> jvp(const Body& function, const Leaves& point, const Leaves& direction, Location where);
/// Returns the results, and the function from their cotangents to those of the point.
std::pair<Leaves, Body> vjp(const Body& function, const Leaves& point, Location where);
/// Returns the results, and the gradient of the first.
std::pair<Leaves, Leaves> value_and_grad(const Body& function, const Leaves& point, Location where);
/// For each result, its derivatives by each tensor of the point.
std::vector<Leaves> jacobian(const Body& function, const Leaves& point, std::optional<Mode> mode, Location where);
/// Whether the function uses custom_vjp, so that it may have no forward mode.
bool has_reverse_rule(const Body& function, const Leaves& point, Location where);
Tensor stop_gradient(const Tensor& x);
Leaves checkpoint(const Body& function, const Leaves& arguments, Location where);
/// `rule` takes the arguments, the results, and then tangents of the first or cotangents of the second.
Leaves with_rule(const Body& function, Mode mode, const Body& rule, const Leaves& arguments, Location where);

template <class T>
inline constexpr bool is_tensor_and_more = false;
template <class A, class B>
inline constexpr bool is_tensor_and_more<std::pair<A, B>> = std::is_same_v<A, Tensor>;

/// `function` with all but its first argument fixed.
template <class Function, class... Rest>
auto of_first(const Function& function, const Rest&... rest) {
  return [&](const auto& x) { return function(x, rest...); };
}

template <class Function>
auto jacobian_function(Function function, std::optional<Mode> mode, Location where) {
  return [=]<class X>(const X& x, const auto&... rest) {
    OnLeaves call(of_first(function, rest...), Argument<X>(x));
    std::vector<Argument<X>> blocks;
    for (const Leaves& row : jacobian(std::ref(call), call.leaves(), mode, where)) blocks.push_back(call.argument(row));
    if constexpr (std::is_same_v<decltype(call.result({})), Tensor>) {
      return blocks[0];
    } else {
      return blocks;
    }
  };
}

template <Mode mode, class Function, class Rule>
auto function_with_rule(Function function, Rule rule, Location where) {
  return [=]<class X>(const X& x) {
    OnLeaves call(function, Argument<X>(x));
    const auto on_leaves = [&](const Leaves& leaves) {
      const auto point = call.argument(leaves);
      const auto result = call.result(leaves, flatten(point).size());
      const std::size_t last = flatten(point).size() + flatten(result).size();
      if constexpr (mode == Mode::forward) {
        return flatten<std::decay_t<decltype(result)>>(rule(point, result, call.argument(leaves, last)));
      } else {
        return flatten<Argument<X>>(rule(point, result, call.result(leaves, last)));
      }
    };
    return call.result(with_rule(std::ref(call), mode, on_leaves, call.leaves(), where));
  };
}

}  // namespace detail

/// Forward mode: std::pair{f(x), the derivative of f at x along `direction`}.
template <class Function, class X>
[[nodiscard]] auto jvp(const Function& function, const X& x, const detail::Argument<X>& direction,
                       Location where = {}) {
  detail::OnLeaves call(function, detail::Argument<X>(x));
  const auto [results, tangents] = detail::jvp(std::ref(call), call.leaves(), detail::flatten(direction), where);
  return std::pair{call.result(results), call.result(tangents)};
}

/// Reverse mode: std::pair{f(x), pullback}. The pullback takes a tree like f(x) to one like x, by the adjoint of the
/// derivative. It may be called any number of times within the function in which it was made.
template <class Function, class X>
[[nodiscard]] auto vjp(const Function& function, const X& x, Location where = {}) {
  detail::OnLeaves call(function, detail::Argument<X>(x));
  const auto both = detail::vjp(std::ref(call), call.leaves(), where);
  using Result = decltype(call.result(both.first));
  return std::pair{call.result(both.first),
                   [point = detail::Argument<X>(x), pullback = both.second](const Result& cotangent) {
                     return detail::unflatten(point, pullback(detail::flatten(cotangent)));
                   }};
}

/// For f that returns a real scalar, or std::pair{that, any tree}: the function that returns
/// std::pair{what f does, the gradient of the scalar}.
template <class Function>
[[nodiscard]] auto value_and_grad(Function function, Location where = {}) {
  return [=]<class X>(const X& x, const auto&... rest) {
    detail::OnLeaves call(detail::of_first(function, rest...), detail::Argument<X>(x));
    const auto [results, gradient] = detail::value_and_grad(std::ref(call), call.leaves(), where);
    using Result = decltype(call.result(results));
    static_assert(std::is_same_v<Result, Tensor> || detail::is_tensor_and_more<Result>,
                  "a gradient is of a scalar, or of the first of std::pair{scalar, anything}");
    return std::pair{call.result(results), call.argument(gradient)};
  };
}

/// The function that returns the gradient alone.
template <class Function>
[[nodiscard]] auto grad(Function function, Location where = {}) {
  return [both = value_and_grad(std::move(function), where)](const auto&... arguments) {
    return both(arguments...).second;
  };
}

/// The Hessian of a scalar function at x times `direction`, by forward mode over reverse.
template <class Function, class X>
[[nodiscard]] auto hvp(const Function& function, const X& x, const detail::Argument<X>& direction,
                       Location where = {}) {
  return jvp(grad(std::cref(function), where), x, direction, where).second;
}

// Jacobians of real functions of real tensors. If f returns one tensor, the Jacobian is a tree like x whose tensors
// have the axes of the result and then their own. Otherwise it is a std::vector of such trees, one for each tensor of
// the result. All directions are carried at once.

template <class Function>
[[nodiscard]] auto jacfwd(Function function, Location where = {}) {
  return detail::jacobian_function(std::move(function), Mode::forward, where);
}

template <class Function>
[[nodiscard]] auto jacrev(Function function, Location where = {}) {
  return detail::jacobian_function(std::move(function), Mode::reverse, where);
}

/// In the mode that `choose_mode` picks, or in reverse if f uses custom_vjp.
template <class Function>
[[nodiscard]] auto jacobian(Function function, Location where = {}) {
  return detail::jacobian_function(std::move(function), std::nullopt, where);
}

/// The same values, taken as constants by every derivative.
template <class X>
[[nodiscard]] auto stop_gradient(const X& x) {
  return tree_map(detail::stop_gradient, detail::Argument<X>(x));
}

/// The same function, of which reverse mode keeps only the arguments; it computes the rest again. Loops do not need
/// this: they follow CompileOptions::checkpoint_bytes.
template <class Function>
[[nodiscard]] auto checkpoint(Function function, Location where = {}) {
  return [=]<class... Arguments>(const Arguments&... arguments)
    requires detail::Takes<Function, Arguments...>
  {
    auto call = detail::on_all_leaves(function, arguments...);
    return call.result(detail::checkpoint(std::ref(call), call.leaves(), where));
  };
}

/// The same function of one tree, with rule(x, f(x), dx) as its derivative along dx. The rule must be linear in dx;
/// reverse mode transposes it. Whatever is differentiated must come in through x, and not by capture.
template <class Function, class Rule>
[[nodiscard]] auto custom_jvp(Function function, Rule rule, Location where = {}) {
  return detail::function_with_rule<Mode::forward>(std::move(function), std::move(rule), where);
}

/// Likewise, with rule(x, f(x), cotangent) as its pullback. This rule may be any computation, such as an iterative
/// solve. Forward mode transposes it, which works only if it is made of operations that are linear in the cotangent.
template <class Function, class Rule>
[[nodiscard]] auto custom_vjp(Function function, Rule rule, Location where = {}) {
  return detail::function_with_rule<Mode::reverse>(std::move(function), std::move(rule), where);
}

}  // namespace wholestep
