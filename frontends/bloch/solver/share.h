#pragma once

#include <wholestep/array.h>

#include <cstddef>
#include <span>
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

/// Where to cut a list into so many runs of nearly equal cost: the start of each, and the end of the last.
[[nodiscard]] std::vector<std::size_t> balanced_cuts(std::span<const double> costs, int runs);

/// The run of items from a list that this rank computes, and the means to get what the others have computed.
class Share {
 public:
  /// All of so many items, with no other rank involved.
  explicit Share(std::size_t count) : end_(count) {}
  /// Every rank must give the same costs. The other functions are then collective.
  [[nodiscard]] static Share among_ranks(std::span<const double> costs);

  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t end() const { return end_; }
  [[nodiscard]] std::size_t size() const { return end_ - first_; }

  /// From a result for each item, of which only this rank's count, to those of the ranks that computed them.
  [[nodiscard]] std::vector<Array> completed(std::vector<Array> results) const;
  /// Whether it is true on every rank.
  [[nodiscard]] bool all(bool own) const;
  /// The sum over all items, from that over this rank's.
  [[nodiscard]] Array total(PairwiseSum own) const;

 private:
  std::size_t first_ = 0;
  std::size_t end_;
  bool has_company_ = false;
};

}  // namespace wholestep::bloch
