#pragma once

#include <wholestep/control.h>

#include <algorithm>
#include <vector>

// Trees of one form as a single tree, so that a recorded loop can take them in turn.

namespace wholestep::bloch {

/// Each tensor gains a first axis. They must be known as the function is recorded.
template <class Tree>
[[nodiscard]] Tree stacked(const std::vector<Tree>& trees) {
  std::vector<Array> wholes;
  for (std::size_t i = 0; i < trees.size(); ++i) {
    std::size_t leaf = 0;
    const auto copy = [&](const Tensor& part) {
      Shape shape = part.shape();
      shape.insert(shape.begin(), std::ssize(trees));
      if (i == 0) wholes.emplace_back(part.dtype(), shape);
      const auto bytes = part.array().bytes();
      std::ranges::copy(bytes, wholes[leaf++].bytes().subspan(i * bytes.size()).begin());
      return part;
    };
    (void)tree_map(copy, trees[i]);
  }
  auto whole = wholes.begin();
  return tree_map([&](const Tensor&) { return Tensor(std::move(*whole++)); }, trees.front());
}

template <class Tree>
[[nodiscard]] Tree member_of(const Tree& stack, const Tensor& index) {
  return tree_map([&](const Tensor& whole) { return take(whole, index, 0, Indices::clip); }, stack);
}

}  // namespace wholestep::bloch
