#pragma once

#include "frontends/cpp/solve/grid_matrix.h"

namespace wholestep::detail {

/// A grid as a batch of separate problems, each a sequence of cross-sections along one axis.
struct Sections {
  /// The axis that makes the factors smallest, among those that are not independent.
  Sections(const GridMatrix& matrix, const std::vector<int>& independent);

  /// That axis, then the independent ones, then the others.
  std::vector<int> axes;
  std::int64_t count = 1;
  std::int64_t problems = 1;
  /// The cells in one cross-section of one problem.
  std::int64_t width = 1;
  /// The order in which they are eliminated. Around a periodic axis it goes both ways at once, to keep a narrow band.
  std::vector<std::int64_t> order;
  /// How far apart in that order two sections can be that are coupled.
  std::int64_t reach = 0;

  /// The same with narrow sections taken several at a time, as each costs a few launches.
  [[nodiscard]] Sections coalesced() const;
};

/// The inverse of a matrix, by LU factors that are dense within each cross-section. They are computed now.
///
/// A singular matrix has cells tied to zero until it is regular, so a system that has solutions gets one of them.
[[nodiscard]] LinearMap block_inverse(const GridMatrix& matrix, const Sections& sections, DType precision);

}  // namespace wholestep::detail
