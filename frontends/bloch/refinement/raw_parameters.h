#pragma once

#include <wholestep/tensor.h>

#include <string>
#include <vector>

#include "frontends/bloch/refine.h"
#include "frontends/bloch/refinement/long_vectors.h"

namespace wholestep::bloch {

/// Named arrays that lie end to end in the one vector that an optimiser sees.
class RawParameters {
 public:
  /// Takes its part from that vector, inside a compiled function.
  struct Block {
    std::int64_t offset = 0;
    std::int64_t size = 0;
    Shape shape;

    [[nodiscard]] Tensor operator()(const Tensor& all) const;
  };

  Block add(const std::string& name, const Shape& shape, const std::vector<double>& start);

  [[nodiscard]] const std::vector<double>& start() const { return start_; }
  [[nodiscard]] NamedArrays by_name(const std::vector<double>& all) const;

 private:
  std::vector<double> start_;
  std::map<std::string, Block> blocks_;
};

/// ln(1 + exp(x)), without overflow.
[[nodiscard]] Tensor softplus(const Tensor& x);

}  // namespace wholestep::bloch
