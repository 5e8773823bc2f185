#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/refinement/thickness_models.h"

namespace wholestep::bloch {

/// A physical parameter of least squares.
struct Unknown {
  /// Such as "O1 x".
  std::string name;
  double start = 0;
  /// As far as one step may trust a linear model of the intensities. For a thickness, it is a fraction.
  double longest_shift = 0;
  /// It moves atoms, or else is the thickness of a data file or the fraction of one of its twins.
  SparseAtoms effect;
  std::optional<int> dataset;
  std::optional<int> twin;
};

/// The model as a linear function of independent physical parameters: first those that the views share, and then any
/// Turn of each fitted view. The simulator must outlive it.
class Unknowns {
 public:
  Unknowns(const Simulator& simulator, bool with_turns);

  [[nodiscard]] std::span<const Unknown> shared() const { return unknowns_; }
  [[nodiscard]] std::vector<std::string> names(bool with_turns = true) const;
  [[nodiscard]] std::vector<double> start() const;
  /// Added hydrogens ride on from their ideal places at `settled`.
  [[nodiscard]] Model model(const std::vector<double>& x, const std::vector<double>& settled) const;
  /// The gradient by them, from that by the model.
  [[nodiscard]] std::vector<double> pull_back(const Model& gradient) const;
  /// The same by the shared ones and then any turn of one view, from that by the atoms and that view's mounting.
  [[nodiscard]] std::vector<double> pull_back(const Atoms& by_atoms, std::size_t view,
                                              const Mounting& by_mounting) const;
  /// The longest part of a shift of the shared ones, as a multiple of what is allowed.
  [[nodiscard]] double overreach(std::span<const double> x, std::span<const double> shift) const;

  /// For each data file, if thicknesses are refined. Their uncertainties are those of the unknowns.
  [[nodiscard]] std::vector<Refined> thicknesses(const std::vector<double>& x,
                                                 std::span<const double> uncertainties) const;
  /// Likewise for each twin of each data file.
  [[nodiscard]] std::vector<Refined> twin_fractions(const std::vector<double>& x,
                                                    std::span<const double> uncertainties) const;

  // Each takes the covariance of the shared ones, by rows, for a goodness of fit of 1.

  [[nodiscard]] std::vector<double> position_covariance(std::span<const double> covariance, double goodness) const;
  /// A sentence for each of the strongest.
  [[nodiscard]] std::vector<std::string> strong_correlations(std::span<const double> covariance) const;

 private:
  void add_dataset(int dataset);
  [[nodiscard]] Atoms atoms(const std::vector<double>& x) const;
  /// Of the gradient by a view's mounting, the part that is by one of the shared ones.
  [[nodiscard]] double part_by(const Unknown& unknown, std::size_t view, const Mounting& gradient) const;

  const Simulator& simulator_;
  bool has_turns_;
  std::optional<ThicknessProfile> profile_;
  std::vector<Unknown> unknowns_;
};

}  // namespace wholestep::bloch
