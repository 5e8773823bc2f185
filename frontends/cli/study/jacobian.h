#pragma once

#include <wholestep/derivatives.h>

#include <cstdint>
#include <functional>
#include <string>

#include "frontends/cli/study/study.h"

namespace wholestep::cli {

struct Linearisation {
  Evaluation evaluation;
  Tensor derivatives;
};

/// Takes a point and directions, a row each. For the Jacobian J at that point, each row of the derivatives is J v in
/// forward mode, and v J in reverse mode.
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

  [[nodiscard]] std::int64_t directions() const { return mode_ == Mode::forward ? inputs_ : outputs_; }
  [[nodiscard]] std::int64_t batches() const { return (directions() + batch_ - 1) / batch_; }
  /// What was reported, as entries of a record.
  [[nodiscard]] const Json& method() const { return method_; }

 private:
  /// Those from the `first` on. Any beyond the last are zero.
  [[nodiscard]] Array unit_directions(std::int64_t first) const;

  std::int64_t inputs_;
  std::int64_t outputs_;
  Mode mode_;
  std::int64_t batch_;
  Products products_;
  Json method_;
};

}  // namespace wholestep::cli
