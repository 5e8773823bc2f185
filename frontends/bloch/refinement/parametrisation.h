#pragma once

#include <wholestep/compile.h>
#include <wholestep/tensor.h>

#include <functional>
#include <string>
#include <vector>

#include "frontends/bloch/arrays.h"
#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/crystal/crystal.h"
#include "frontends/bloch/refine.h"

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

/// A part of a compiled function of all the raw parameters.
using Decoder = std::function<Tensor(const Tensor& raw)>;

/// Adds unbounded parameters for what is trainable: positions, the Cholesky factor of U, the inverse softplus of U_iso,
/// and the logit of the occupancy. The function gives [sites, slots], where each Freedom finds its value.
[[nodiscard]] Decoder add_site_parameters(RawParameters& raw, const Crystal& crystal);

/// The model as a function of unbounded parameters, for descent. The simulator must outlive it.
class Parametrisation {
 public:
  explicit Parametrisation(const Simulator& simulator);

  [[nodiscard]] const RawParameters& raw() const { return raw_; }
  [[nodiscard]] Model model(const std::vector<double>& x) const;
  /// The gradient by the parameters, from that by the model.
  [[nodiscard]] std::vector<double> pull_back(const std::vector<double>& x, const Model& gradient) const;

 private:
  struct Decoded {
    /// [sites, slots].
    Tensor sites;
    /// [views, thicknesses], or a scalar if they are fixed.
    Tensor thicknesses;
  };
  using Decode = std::function<Decoded(const Tensor&)>;

  [[nodiscard]] Decode add_parameters();

  const Simulator& simulator_;
  bool fixed_thickness_;
  RawParameters raw_;
  Program<Decode> decode_;
  Program<std::function<Tensor(const Tensor&, const Decoded&)>> pull_back_;
};

}  // namespace wholestep::bloch
