#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "frontends/bloch/pairwise_sum.h"

namespace wholestep::bloch {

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
