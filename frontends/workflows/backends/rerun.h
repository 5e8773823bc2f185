#pragma once

#include "frontends/workflows/backends/writer.h"
#include "frontends/workflows/study/substitution.h"

namespace wholestep::workflows::backends {

/// A case again, on this rank alone, at other values of one of its keys.
class Rerun {
 public:
  /// Takes a run from its first state to some result.
  using Course = std::function<Tensor(const Evolution& evolution, const Tensors& start, const Conditions& conditions)>;

  struct Slope {
    double exact = 0;
    double central_difference = 0;

    [[nodiscard]] double relative_error() const;
  };

  Rerun(const FinishedRun& run, const Path& key, Course course);

  /// The course to these diagnostics of the last state, stacked.
  [[nodiscard]] static Course to_last(const Model& model, const std::vector<std::string>& diagnostics);

  [[nodiscard]] Tensors at_each(const std::vector<double>& values) const;
  /// Of a result that is one number.
  [[nodiscard]] Slope slope_at(double value, double step) const;

 private:
  [[nodiscard]] Tensor result(const Tensor& value, const Conditions& conditions) const;

  Setup setup_;
  CompileOptions options_;
  Course course_;
  Substitution substitution_;
  Conditions conditions_;
};

}  // namespace wholestep::workflows::backends
