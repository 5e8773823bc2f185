// Reverse mode through stages that run side by side.

#include <algorithm>
#include <map>
#include <ranges>

#include "frontends/cpp/staged/stage.h"
#include "frontends/cpp/staged/sums.h"
#include "frontends/cpp/trace.h"

namespace wholestep::staged {
namespace {

using wholestep::detail::TensorState;

thread_local Tape* innermost_tape = nullptr;

/// By the numbers of their values. Those that are missing are zeros.
using TapeCotangents = std::map<std::size_t, std::optional<Array>>;

void walk_back(const std::vector<Tape::Step>& steps, TapeCotangents& cotangents) {
  for (const auto& [stage, shared, own, result] : std::views::reverse(steps)) {
    const std::optional<Array> cotangent = std::exchange(cotangents[result], std::nullopt);
    if (!cotangent) continue;
    const auto [by_shared, by_own] = stage->pull_back(shared.value, own.value, *cotangent);
    if (shared.number) add_to(cotangents[*shared.number], by_shared.array());
    if (own.number) add_to(cotangents[*own.number], by_own.array());
  }
}

}  // namespace

Tape::Tape() : outer_(std::exchange(innermost_tape, this)) {}
Tape::~Tape() { innermost_tape = outer_; }
Tape* Tape::current() { return innermost_tape; }

Tensor Tape::follow(const Tensor& value) {
  values_.push_back(value);
  return stand_ins_.emplace_back(std::make_shared<const TensorState>(TensorState{.type = value.state()->type}));
}

std::optional<std::size_t> Tape::number_of(const Tensor& x) const {
  const auto found = std::ranges::find(stand_ins_, x.state(), &Tensor::state);
  return found == stand_ins_.end() ? std::nullopt : std::optional<std::size_t>(found - stand_ins_.begin());
}

Tensor Tape::value_of(const Tensor& x) const {
  const std::optional<std::size_t> number = number_of(x);
  return number ? values_[*number] : x;
}

Tensor Tape::run(const std::shared_ptr<const Stage::State>& stage, const Tensor& shared, const Tensor& own,
                 Location where) {
  Step step{stage, {value_of(shared), number_of(shared)}, {value_of(own), number_of(own)}, values_.size()};
  Tensor result = stage->run(step.shared.value, step.own.value, where);
  if (!step.shared.number && !step.own.number) return result;
  steps_.push_back(std::move(step));
  return follow(result);
}

std::pair<detail::Leaves, std::function<detail::Leaves(const Tensor&)>> detail::vjp(
    const wholestep::detail::Body& function, const Leaves& point, Location where) {
  using wholestep::detail::reject;
  if (wholestep::detail::is_recording())
    reject(where, "staged::vjp", "it cannot be compiled; wholestep::vjp takes the same stages there");
  Tape tape;
  // The tensors of the point have the first numbers.
  const Leaves results = function(ir::mapped(point, [&](const Tensor& x) { return tape.follow(x); }));
  if (results.empty()) reject(where, "staged::vjp", "the function returns no tensor");
  const auto pullback = [steps = tape.steps(), last = tape.number_of(results[0]), type = results[0].state()->type,
                         inputs = wholestep::detail::types_of(point), where](const Tensor& cotangent) {
    if (cotangent.state()->type != type) {
      reject(where, "staged::vjp",
             fmt::format("the cotangent is {}, and should be {}", to_string(cotangent.state()->type), to_string(type)));
    }
    TapeCotangents cotangents;
    if (last) cotangents[*last] = cotangent.array(where);
    walk_back(steps, cotangents);
    Leaves by_point;
    for (const auto& [dtype, shape] : inputs) {
      std::optional<Array>& own = cotangents[by_point.size()];
      by_point.emplace_back(own ? *std::move(own) : Array(dtype, shape));
    }
    return by_point;
  };
  return {ir::mapped(results, [&](const Tensor& x) { return tape.value_of(x); }), pullback};
}

}  // namespace wholestep::staged
