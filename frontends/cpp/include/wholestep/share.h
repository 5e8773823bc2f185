#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <wholestep/array.h>

namespace wholestep {

/// Who takes part in a list of independent work.
struct Workers {
  /// In each rank; 0 for one thread per core that the process may use.
  int threads = 0;
  /// Whether the ranks of an MPI job divide the list. All must then make the same calls, each from one thread.
  bool among_ranks = false;

  /// The number of threads, with the default filled in.
  [[nodiscard]] int team_size() const;
};

/// The run of items from a list that this rank computes, and the means to get what the others have computed.
class Share {
 public:
  /// The runs have about equal costs, which every rank must give alike.
  Share(std::span<const double> costs, const Workers& workers);

  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t end() const { return end_; }
  [[nodiscard]] std::size_t size() const { return end_ - first_; }

  // Among ranks, these are collective.

  /// The result of `work` for each item of the list, whichever thread or rank computes it.
  [[nodiscard]] std::vector<Array> map(const std::function<Array(std::size_t item)>& work) const;
  /// From a result for each item, of which only this rank's count, to those of the ranks that computed them.
  [[nodiscard]] std::vector<Array> completed(std::vector<Array> results) const;
  /// The lists of all ranks, end to end.
  [[nodiscard]] std::vector<Array> joined(std::vector<Array> own) const;
  /// Whether it is true on every rank.
  [[nodiscard]] bool all(bool own) const;

 private:
  std::size_t first_ = 0;
  std::size_t end_;
  Workers workers_;
  bool has_company_;
};

}  // namespace wholestep
