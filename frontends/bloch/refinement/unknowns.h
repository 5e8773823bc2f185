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
  /// As far as one step may trust a linear model of the intensities.
  double longest_shift = 0;
  /// It moves atoms, or else is the thickness of a data file.
  SparseAtoms effect;
  std::optional<int> dataset;
};

/// The model as a linear function of independent physical parameters. The simulator must outlive it.
class Unknowns {
 public:
  explicit Unknowns(const Simulator& simulator);

  [[nodiscard]] std::span<const Unknown> all() const { return unknowns_; }
  [[nodiscard]] std::vector<double> start() const;
  [[nodiscard]] Model model(const std::vector<double>& x) const;
  /// The derivative of the model by one of them. Past the last it is zero.
  [[nodiscard]] Model direction(std::size_t unknown) const;
  /// The gradient by them, from that by the model.
  [[nodiscard]] std::vector<double> pull_back(const Model& gradient) const;
  /// The longest part of a shift, as a multiple of what is allowed.
  [[nodiscard]] double overreach(std::span<const double> shift) const;
  [[nodiscard]] bool has_positive_thicknesses(const std::vector<double>& x) const;

  /// For each data file, if thicknesses are refined. Their uncertainties are those of the unknowns.
  [[nodiscard]] std::vector<RefinedThickness> thicknesses(const std::vector<double>& x,
                                                          std::span<const double> uncertainties) const;

  // Each takes the covariance of the unknowns, by rows, for a goodness of fit of 1.

  [[nodiscard]] std::vector<double> position_covariance(std::span<const double> covariance, double goodness) const;
  /// A sentence for each of the strongest.
  [[nodiscard]] std::vector<std::string> strong_correlations(std::span<const double> covariance) const;

 private:
  void add_thicknesses(ThicknessModel model);

  const Simulator& simulator_;
  std::optional<ThicknessProfile> profile_;
  std::vector<Unknown> unknowns_;
};

}  // namespace wholestep::bloch
