#pragma once

#include <wholestep/tensor.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "frontends/bloch/experiment.h"
#include "frontends/bloch/scores.h"

namespace wholestep::bloch {

/// The scored intensities of an experiment as one function of tensors: from the parameters through the structure
/// factors, the structure matrices and the propagation to the sum over the tilts. Compile and differentiate it as any
/// other, inside a loss of your own. The beams and the scored reflections are those of these alignments.
class IntensityFunction {
 public:
  IntensityFunction(const Experiment& experiment, std::span<const Alignment> alignments);

  /// The parameters are those of least squares, such as "O1 x". The turns of the rotations come last, in degrees.
  [[nodiscard]] const std::vector<std::string>& names() const;
  [[nodiscard]] const std::vector<double>& start() const;
  /// Their calculated intensities are those of the start.
  [[nodiscard]] const std::vector<ScoredReflection>& reflections() const;

  /// float64 [reflections], with no scale, from float64 [parameters].
  [[nodiscard]] Tensor operator()(const Tensor& parameters) const;
  [[nodiscard]] Structure structure(const std::vector<double>& parameters) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace wholestep::bloch
