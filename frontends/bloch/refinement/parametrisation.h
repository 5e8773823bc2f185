#pragma once

#include <wholestep/compile.h>

#include <functional>
#include <vector>

#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/refinement/raw_parameters.h"

namespace wholestep::bloch {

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
