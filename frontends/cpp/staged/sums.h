#pragma once

#include <wholestep/share.h>

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace wholestep::staged {

// These take arrays of one type, and leave alone one that is neither real nor complex.

void add_to(Array& total, const Array& term);
/// A total that is not there yet counts as zero.
void add_to(std::optional<Array>& total, const Array& term);
/// Adds each element of the term, in order, to that of the total at its place.
void add_at(Array& total, std::span<const std::int32_t> places, const Array& term);

/// A sum of numbered arrays, in a binary tree that is fixed by the numbers alone. Runs of the terms may thus be summed
/// apart and then joined, with the same bits however they are cut. It holds about two arrays for each level.
class PairwiseSum {
 public:
  /// The sum of a subtree, and the number of its first term.
  struct Part {
    std::size_t number = 0;
    Array sum;
  };

  /// For terms numbered from `first` on. Those that never come count as zero.
  explicit PairwiseSum(std::size_t first = 0) : first_(first) {}

  /// The term to add to, which starts at zero. Numbers may not decrease.
  [[nodiscard]] Array& term(std::size_t number, DType dtype, const Shape& shape);
  /// Takes up a part of another sum, as if its terms came next.
  void join(Part part);

  /// The largest subtrees that lie wholly between `first` and `end`.
  [[nodiscard]] std::vector<Part> parts_before(std::size_t end) &&;
  /// If `first` is 0. There is none if no term has come.
  [[nodiscard]] std::optional<Array> total() &&;

 private:
  void merge_before(std::size_t end);

  std::size_t first_;
  std::vector<Part> parts_;
};

/// The sum over all the items of a list, from that over this rank's. It is collective among ranks.
[[nodiscard]] std::optional<Array> total_of_all(PairwiseSum own, const Share& share);

/// Where to cut a list into so many runs of nearly equal cost: the start of each, and the end of the last.
[[nodiscard]] std::vector<std::size_t> balanced_cuts(std::span<const double> costs, int runs);

}  // namespace wholestep::staged
