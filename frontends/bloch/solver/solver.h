#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "frontends/bloch/experiment.h"
#include "frontends/bloch/solver/exposure.h"
#include "frontends/bloch/solver/share.h"

namespace wholestep::bloch {

/// Integrated intensities and their derivatives, for rotations of any sizes, from a few compiled programs.
/// It shares its work among threads, may be called from several at once, and gives the same bits either way.
class Solver {
 public:
  explicit Solver(const SolverOptions& options);

  /// For each exposure: float64 [thicknesses, wanted reflections].
  [[nodiscard]] std::vector<Array> intensities(std::span<const Potential> potentials,
                                               std::span<const Exposure> exposures) const;

  /// The same before the sum over the tilts: [thicknesses, tilts, wanted reflections].
  [[nodiscard]] std::vector<Array> rocking_curves(std::span<const Potential> potentials,
                                                  std::span<const Exposure> exposures) const;

  /// Reverse mode, from cotangents like the intensities. Turns cost a little more, so they come on request.
  [[nodiscard]] Sensitivities pull_back(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                                        std::span<const Array> cotangents, bool by_turns = false) const;

  /// What `digest` makes of the derivatives of each exposure, which has one thickness. They are those of
  /// linearisation.h, which are good enough for a normal matrix, and not for a gradient.
  [[nodiscard]] std::vector<Array> linearise(
      std::span<const Potential> potentials, std::span<const Exposure> exposures,
      const std::function<Array(std::size_t, const Linearisation&)>& digest) const;

  /// Records the intensities of all these exposures end to end, at other `values` of the potentials, and with the
  /// `numbers` [exposures, ...] of other mountings. Each has one thickness. They are NaN beyond about thrice its own.
  [[nodiscard]] Tensor record(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                              std::span<const Tensor> values, const Tensor& numbers) const;

  /// This rank's part of any work whose items have these costs. It is all of it, unless the ranks share.
  [[nodiscard]] Share share_of(std::span<const double> costs) const;
  /// A solver with the same programs that involves no other rank.
  [[nodiscard]] Solver alone() const;

  [[nodiscard]] std::vector<Report> reports() const;

 private:
  struct Programs;

  [[nodiscard]] std::vector<Array> propagate(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                                             bool sums_tilts) const;

  std::shared_ptr<const Programs> programs_;
  bool among_ranks_;
};

/// The threads that the options ask for.
[[nodiscard]] int team_size(const CompileOptions& options);

}  // namespace wholestep::bloch
