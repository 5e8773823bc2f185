#pragma once

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include <wholestep/ops.h>
#include <wholestep/tree.h>

// Loops and branches that stay inside the compiled program. Each body is called once, to be recorded, and may use
// any tensor in scope. A loop's state keeps its shapes and types from one iteration to the next.

namespace wholestep {
namespace detail {

using Body = std::function<Leaves(const Leaves&)>;

/// `body` takes the state and then the step's index. It returns the state and then any values to stack.
Leaves scan(const Operand& steps, const Leaves& state, const Body& body, bool stacks);
Leaves while_loop(const Body& condition, const Body& body, const Leaves& state, Location where);
Leaves cond(const Operand& predicate, const Body& if_true, const Body& if_false);

template <class Step, class State>
auto take_step(const Step& step, const State& state, const Tensor& index) {
  if constexpr (std::is_invocable_v<const Step&, const State&>) {
    return step(state);
  } else {
    return step(state, index);
  }
}

}  // namespace detail

/// Applies `step` to the state `steps` times and returns the last state. `steps` may be a run-time integer.
///
/// `step` takes the state, and optionally the index of the step. If it returns std::pair{state, output}, so does
/// scan, with the outputs stacked along a new first axis; `steps` must then be a C++ integer, since it sets a shape.
template <class State, class Step>
[[nodiscard]] auto scan(const Operand& steps, const State& initial, const Step& step) {
  using Result = decltype(detail::take_step(step, initial, Tensor()));
  constexpr bool stacks = !std::is_same_v<Result, State>;
  static_assert(
      !stacks || requires(Result r) { [](const State&) {}(r.first); },
      "a step returns the state, or std::pair{state, output}");
  std::optional<Result> form;
  const auto body = [&](const detail::Leaves& leaves) {
    form.emplace(detail::take_step(step, detail::unflatten(initial, leaves), leaves.back()));
    return detail::flatten(*form);
  };
  const detail::Leaves results = detail::scan(steps, detail::flatten(initial), body, stacks);
  return detail::unflatten(*form, results);
}

/// Applies `body` to the state for as long as `condition` of it, a scalar bool, is true.
template <class Condition, class Body, class State>
[[nodiscard]] State while_loop(const Condition& condition, const Body& body, const State& initial,
                               Location where = {}) {
  const auto test = [&](const detail::Leaves& leaves) {
    return detail::Leaves{condition(detail::unflatten(initial, leaves))};
  };
  const auto step = [&](const detail::Leaves& leaves) {
    return detail::flatten<State>(body(detail::unflatten(initial, leaves)));
  };
  return detail::unflatten(initial, detail::while_loop(test, step, detail::flatten(initial), where));
}

/// x, if the scalar bool `holds`. Otherwise the program ends there with a RequirementError, which carries `number`.
/// The check is made only if the program uses the result.
[[nodiscard]] Tensor require(const Operand& holds, const Operand& x, std::int32_t number = 0);

/// The result of one of two functions without arguments, chosen by a scalar bool. Only that one runs.
template <class IfTrue, class IfFalse>
[[nodiscard]] auto cond(const Operand& predicate, const IfTrue& if_true, const IfFalse& if_false) {
  using Result = std::decay_t<decltype(if_true())>;
  std::optional<Result> form;
  const auto first = [&](const detail::Leaves&) { return detail::flatten(form.emplace(if_true())); };
  const auto second = [&](const detail::Leaves&) { return detail::flatten<Result>(if_false()); };
  const detail::Leaves results = detail::cond(predicate, first, second);
  return detail::unflatten(*form, results);
}

}  // namespace wholestep
