#pragma once

#include <memory>
#include <span>
#include <vector>

#include "frontends/bloch/experiment.h"
#include "frontends/bloch/solver/reflection_table.h"
#include "frontends/bloch/solver/share.h"

namespace wholestep::bloch {

/// U(h) in 1/Å², at the reflections of a table.
struct Potential {
  std::shared_ptr<const ReflectionTable> table;
  /// complex128 [reflections, 2]: U(h) and U(-h).
  Tensor values;
  /// Whether it is, and under any change of the model stays, real.
  bool real = false;
  /// If not, U(-h) is the conjugate of U(h).
  bool absorbing = false;
};

/// One rotation to simulate.
struct Exposure {
  const Rocking* rocking = nullptr;
  /// Which of the potentials.
  int potential = 0;
  std::vector<double> thicknesses;
};

/// Derivatives of one number.
struct Sensitivities {
  /// For each potential, like its values.
  std::vector<Array> potentials;
  /// For each exposure.
  std::vector<std::vector<double>> thicknesses;
  std::vector<Matrix3> orientations;
};

/// Some directions in which the inputs may change.
struct Variations {
  /// For each potential: complex128 [directions, reflections, 2].
  std::vector<Array> potentials;
  /// For each exposure: float64 [directions, thicknesses].
  std::vector<Array> thicknesses;
};

/// Integrated intensities and their derivatives, for rotations of any sizes, from a few compiled programs.
/// It shares its work among threads, may be called from several at once, and gives the same bits either way.
class Solver {
 public:
  explicit Solver(const SolverOptions& options);

  /// For each exposure: float64 [thicknesses, wanted reflections].
  [[nodiscard]] std::vector<Array> intensities(std::span<const Potential> potentials,
                                               std::span<const Exposure> exposures) const;

  /// Reverse mode, from cotangents like the intensities. Orientations cost a little more, so they come on request.
  [[nodiscard]] Sensitivities pull_back(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                                        std::span<const Array> cotangents, bool by_orientations = false) const;

  /// Forward mode. For each exposure: float64 [directions, thicknesses, wanted reflections].
  /// Each number of directions has its own programs, so keep to one.
  [[nodiscard]] std::vector<Array> push_forward(std::span<const Potential> potentials,
                                                std::span<const Exposure> exposures,
                                                const Variations& variations) const;

  /// This rank's part of any work whose items have these costs. It is all of it, unless the ranks share.
  [[nodiscard]] Share share_of(std::span<const double> costs) const;
  /// A solver with the same programs that involves no other rank.
  [[nodiscard]] Solver alone() const;

  [[nodiscard]] std::vector<Report> reports() const;

 private:
  struct Programs;
  std::shared_ptr<const Programs> programs_;
  bool among_ranks_;
};

/// The threads that the options ask for.
[[nodiscard]] int team_size(const CompileOptions& options);

}  // namespace wholestep::bloch
