#pragma once

#include <cstddef>
#include <optional>
#include <ranges>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include <wholestep/tensor.h>

// A tree is a Tensor, or a struct, tuple, pair, array or vector of trees. States, arguments and results are trees.
// A struct needs no registration: it must be an aggregate with at most 12 members and no base class.

namespace wholestep {
namespace detail {

struct AnyMember {
  template <class T>
    requires(std::is_class_v<T> && !std::is_same_v<T, Array> && !std::is_same_v<T, std::shared_ptr<const TensorState>>)
  operator T() const;
};

template <class T, class... Members>
constexpr std::size_t member_count() {
  if constexpr (requires { T{Members{}..., AnyMember{}}; }) {
    return member_count<T, Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

template <class T>
auto members(T& object) {
  constexpr std::size_t count = member_count<std::remove_const_t<T>>();
  static_assert(count >= 1 && count <= 12, "a struct in a tree has 1 to 12 members; nest structs to hold more");
  if constexpr (count == 1) {
    auto& [a] = object;
    return std::tie(a);
  } else if constexpr (count == 2) {
    auto& [a, b] = object;
    return std::tie(a, b);
  } else if constexpr (count == 3) {
    auto& [a, b, c] = object;
    return std::tie(a, b, c);
  } else if constexpr (count == 4) {
    auto& [a, b, c, d] = object;
    return std::tie(a, b, c, d);
  } else if constexpr (count == 5) {
    auto& [a, b, c, d, e] = object;
    return std::tie(a, b, c, d, e);
  } else if constexpr (count == 6) {
    auto& [a, b, c, d, e, f] = object;
    return std::tie(a, b, c, d, e, f);
  } else if constexpr (count == 7) {
    auto& [a, b, c, d, e, f, g] = object;
    return std::tie(a, b, c, d, e, f, g);
  } else if constexpr (count == 8) {
    auto& [a, b, c, d, e, f, g, h] = object;
    return std::tie(a, b, c, d, e, f, g, h);
  } else if constexpr (count == 9) {
    auto& [a, b, c, d, e, f, g, h, i] = object;
    return std::tie(a, b, c, d, e, f, g, h, i);
  } else if constexpr (count == 10) {
    auto& [a, b, c, d, e, f, g, h, i, j] = object;
    return std::tie(a, b, c, d, e, f, g, h, i, j);
  } else if constexpr (count == 11) {
    auto& [a, b, c, d, e, f, g, h, i, j, k] = object;
    return std::tie(a, b, c, d, e, f, g, h, i, j, k);
  } else if constexpr (count == 12) {
    auto& [a, b, c, d, e, f, g, h, i, j, k, l] = object;
    return std::tie(a, b, c, d, e, f, g, h, i, j, k, l);
  }
}

/// Visits the tensors in order. If `sizes` is given, the length of each vector on the way is added to it.
template <class Tree, class Visit>
void for_each_leaf(Tree& tree, const Visit& visit, std::vector<std::size_t>* sizes = nullptr) {
  using Plain = std::remove_const_t<Tree>;
  const auto visit_each = [&](auto&... parts) { (for_each_leaf(parts, visit, sizes), ...); };
  if constexpr (std::is_same_v<Plain, Tensor>) {
    visit(tree);
  } else if constexpr (std::ranges::range<Plain>) {
    if (sizes != nullptr) sizes->push_back(std::size(tree));
    for (auto& part : tree) for_each_leaf(part, visit, sizes);
  } else if constexpr (requires { std::tuple_size<Plain>::value; }) {
    std::apply(visit_each, tree);
  } else {
    static_assert(std::is_aggregate_v<Plain>, "a tree holds only tensors, and structs, tuples and vectors of them");
    std::apply(visit_each, members(tree));
  }
}

using Leaves = std::vector<Tensor>;

template <class Tree>
Leaves flatten(const Tree& tree) {
  Leaves leaves;
  for_each_leaf(tree, [&](const Tensor& leaf) { leaves.push_back(leaf); });
  return leaves;
}

/// With the C++ type, these fix the form of a tree.
template <class Tree>
std::vector<std::size_t> range_sizes(const Tree& tree) {
  std::vector<std::size_t> sizes;
  for_each_leaf(tree, [](const Tensor&) {}, &sizes);
  return sizes;
}

/// A tree of the same form as `like`, holding the leaves from `first` on.
template <class Tree>
Tree unflatten(Tree like, const Leaves& leaves, std::size_t first = 0) {
  for_each_leaf(like, [&](Tensor& leaf) { leaf = leaves.at(first++); });
  return like;
}

/// Numbers and arrays are passed as tensors.
template <class T>
using Argument = std::conditional_t<std::is_convertible_v<T, Tensor>, Tensor, T>;

template <class Function, class... Arguments>
concept Takes = std::is_invocable_v<const Function&, const Argument<Arguments>&...>;

/// A function from one tree to another, as a function of leaves. It learns the form of the result when it is called.
template <class Function, class X>
class OnLeaves {
 public:
  OnLeaves(Function function, X x) : function_(std::move(function)), x_(std::move(x)) {}

  Leaves operator()(const Leaves& leaves) { return flatten(result_.emplace(function_(argument(leaves)))); }

  [[nodiscard]] Leaves leaves() const { return flatten(x_); }
  [[nodiscard]] X argument(const Leaves& leaves, std::size_t first = 0) const { return unflatten(x_, leaves, first); }
  [[nodiscard]] auto result(const Leaves& leaves, std::size_t first = 0) const {
    return unflatten(*result_, leaves, first);
  }

 private:
  Function function_;
  X x_;
  std::optional<std::decay_t<std::invoke_result_t<const Function&, const X&>>> result_;
};

/// The same for a function of several trees.
template <class Function, class... Arguments>
auto on_all_leaves(const Function& function, const Arguments&... arguments) {
  return OnLeaves([&](const auto& all) { return std::apply(function, all); },
                  std::tuple<Argument<Arguments>...>(Argument<Arguments>(arguments)...));
}

}  // namespace detail

/// Applies `function` to corresponding tensors of trees that have the same form.
template <class Function, class Tree, std::same_as<Tree>... Others>
[[nodiscard]] Tree tree_map(const Function& function, const Tree& tree, const Others&... others) {
  detail::Leaves leaves = detail::flatten(tree);
  const auto combine = [&](const auto&... rest) {
    if (((rest.size() != leaves.size()) || ...)) throw ModelError("tree_map: the trees differ in size");
    for (std::size_t i = 0; i < leaves.size(); ++i) leaves[i] = function(leaves[i], rest[i]...);
  };
  combine(detail::flatten(others)...);
  return detail::unflatten(tree, leaves);
}

}  // namespace wholestep
