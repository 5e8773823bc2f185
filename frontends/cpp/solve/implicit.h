#pragma once

#include <wholestep/solve.h>

#include "frontends/cpp/trace.h"

// What every solver rests on: the op whose derivatives are further solves.

namespace wholestep::detail {

/// Returns the solution, and then anything that it has to report.
using Inverse = std::function<Leaves(const Tensor& b, const Tensor& guess)>;

/// The results of `inverse`. Neither inverse is ever differentiated, so they may be any computation.
[[nodiscard]] Leaves solve_implicitly(const LinearMap& matrix, const Inverse& inverse,
                                      const Inverse& transposed_inverse, const Tensor& b, const Tensor& guess);

/// A linear map that has been called once, for tensors of one type, and can be applied or transposed from then on.
class RecordedMap {
 public:
  /// Throws a ModelError, which names the map by its `role`, unless it keeps the type.
  RecordedMap(const LinearMap& map, const ir::Type& type, std::string_view role);

  Tensor operator()(const Tensor& x) const { return replay(closure_, {x})[0]; }
  [[nodiscard]] LinearMap transposed() const;

 private:
  Closure closure_;
};

}  // namespace wholestep::detail
