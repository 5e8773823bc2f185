#pragma once

#include <wholestep/compile.h>
#include <wholestep/derivatives.h>

#include <cstdint>
#include <functional>
#include <string>

#include "frontends/workflows/output/record.h"
#include "frontends/workflows/study/rollout.h"
#include "frontends/workflows/study/study.h"

namespace wholestep::workflows {

struct Linearisation {
  Evaluation evaluation;
  Tensor derivatives;
};

/// Takes a point and directions, a row each. For the Jacobian J at that point, each row of the derivatives is J v in
/// forward mode, and v J in reverse mode.
using Lineariser = std::function<Linearisation(const Tensor& point, const Tensor& directions, const Conditions&)>;

[[nodiscard]] Lineariser lineariser_of(const Response& response, Mode mode);

/// The unit directions that cover a whole Jacobian, a batch at a time.
struct Seeds {
  Mode mode = Mode::forward;
  std::int64_t directions = 0;
  std::int64_t batch = 0;

  [[nodiscard]] std::int64_t batches() const { return (directions + batch - 1) / batch; }
  /// The batch that starts with this direction. Any rows beyond the last direction are zero.
  [[nodiscard]] Array batch_from(std::int64_t first) const;
};

/// With no request, it takes the cheaper mode.
[[nodiscard]] Seeds plan_seeds(std::optional<Mode> request, std::int64_t inputs, std::int64_t outputs);

[[nodiscard]] std::string name_of(Mode mode);
/// What reports call a lineariser's program.
[[nodiscard]] std::string purpose_of(Mode mode);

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
  /// In this mode whatever the options say, and with no report.
  Jacobian(Study& study, const Response& response, const Tensor& point, std::int64_t outputs, Mode mode);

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
