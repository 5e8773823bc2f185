#pragma once

#include <wholestep/compile.h>

#include <cstdint>
#include <functional>
#include <string>

#include "frontends/workflows/output/record.h"
#include "frontends/workflows/study/linearisation.h"
#include "frontends/workflows/study/study.h"

namespace wholestep::workflows {

/// A compiled Lineariser, under the conditions of a study.
using Products = std::function<Linearisation(const Tensor& point, const Tensor& directions)>;

/// Compiles for such a point, and directions of this shape. In reverse mode it reports the memory and recomputation
/// that a call will take, or throws an InputError if --memory is too little.
[[nodiscard]] Products compile_products(Study& study, const Response& response, Mode mode, const Tensor& point,
                                        const Shape& directions);

/// All the derivatives of a response, found a few directions at a time so that memory does not grow with their number.
class Jacobian {
 public:
  /// Settles the mode, reports it, and compiles for points like this one.
  Jacobian(Study& study, const Response& response, const Tensor& point, std::int64_t outputs);

  /// The derivatives have a row for each output. `progress` hears how many directions are done.
  [[nodiscard]] Linearisation operator()(const Tensor& point,
                                         const std::function<void(std::int64_t)>& progress = {}) const;

  [[nodiscard]] const Seeds& seeds() const { return seeds_; }
  /// What was reported, as entries of a record.
  [[nodiscard]] const Json& method() const { return method_; }

 private:
  std::int64_t inputs_;
  std::int64_t outputs_;
  Seeds seeds_;
  Products products_;
  Json method_;
};

}  // namespace wholestep::workflows
