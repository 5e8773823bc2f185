#pragma once

#include <wholestep/array.h>

#include <cstddef>
#include <vector>

namespace wholestep::bloch {

/// A sum of numbered complex128 arrays, in a binary tree that is fixed by the numbers alone. Runs of the terms may thus
/// be summed apart and then joined, with the same bits however they are cut. It holds about two arrays for each level.
class PairwiseSum {
 public:
  /// The sum of a subtree, and the number of its first term.
  struct Part {
    std::size_t number = 0;
    Array sum;
  };

  /// For terms numbered from `first` on. Those that never come count as zero.
  explicit PairwiseSum(Shape shape, std::size_t first = 0) : shape_(std::move(shape)), first_(first) {}

  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// The term to add to, which starts at zero. Numbers may not decrease.
  [[nodiscard]] Array& term(std::size_t number);
  /// Takes up a part of another sum, as if its terms came next.
  void join(Part part);

  /// The largest subtrees that lie wholly between `first` and `end`.
  [[nodiscard]] std::vector<Part> parts_before(std::size_t end) &&;
  /// If `first` is 0.
  [[nodiscard]] Array total() &&;

 private:
  void merge_before(std::size_t end);

  Shape shape_;
  std::size_t first_;
  std::vector<Part> parts_;
};

}  // namespace wholestep::bloch
