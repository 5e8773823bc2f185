#pragma once

#include <string>
#include <vector>

#include "frontends/bloch/crystal/crystal.h"
#include "frontends/bloch/crystal/stereochemistry.h"

namespace wholestep::bloch {

/// Holds distances, angles and displacements near their targets.
class Restraints {
 public:
  /// It is an InputError if one names an atom that is not there, or applies to none.
  Restraints(const Crystal& crystal, const RestraintSettings& settings);

  [[nodiscard]] int size() const {
    return static_cast<int>(distances_.size() + angles_.size() + displacements_.size());
  }

  struct Term {
    double value = 0;
    SparseAtoms gradient;
  };

  /// For least squares: how far each is from its target, in its sigmas. A bond that is held at its starting length has
  /// sigma / sqrt(weight), and in the flat form only the excess over sigma counts.
  [[nodiscard]] std::vector<Term> residuals(const Atoms& atoms) const;
  /// For descent. Those of such bonds add up to the weight times the mean of ((d - d0) / sigma)², or in the flat form
  /// of the excess. The others add up to the mean square of their residuals.
  [[nodiscard]] std::vector<Term> penalties(const Atoms& atoms) const;

 private:
  struct OnDimension {
    std::vector<PlacedAtom> atoms;
    Target target;
    /// How far it may stray for nothing.
    double slack = 0;
  };
  /// On a linear function of the atoms.
  struct OnDisplacements {
    SparseAtoms coefficients;
    Target target;
  };

  void hold_bonds(const Crystal& crystal);
  void add_distances(const Structure& structure, const std::string& names, const Target& target);
  void add_angles(const Structure& structure, const std::string& names, const Target& target);
  void add_spheres(const Structure& structure, const std::string& key, const std::string& names, const Target& target);
  void add_neighbours(const Structure& structure, const std::string& key, const std::string& names, double sigma,
                      bool along_bond);
  void append_residuals(const std::vector<OnDimension>& dimensions, const Atoms& atoms, std::vector<Term>& terms) const;

  BondRestraintSettings bonds_;
  Matrix3 basis_;
  /// So many of the distances, the first, are bonds at their starting lengths.
  std::size_t held_bonds_ = 0;
  std::vector<OnDimension> distances_;
  std::vector<OnDimension> angles_;
  std::vector<OnDisplacements> displacements_;
};

/// A setting that would keep the U of this site positive.
[[nodiscard]] std::string restraint_that_holds(const Site& site);

}  // namespace wholestep::bloch
