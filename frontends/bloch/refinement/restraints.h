#pragma once

#include <vector>

#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/crystal.h"

namespace wholestep::bloch {

/// Holds each bond between sites that are not tied near its starting length d0.
class BondRestraints {
 public:
  /// With no weight there are none.
  BondRestraints(const Crystal& crystal, const BondRestraintSettings& settings);

  [[nodiscard]] int size() const { return static_cast<int>(bonds_.size()); }

  struct Term {
    double value = 0;
    SparseAtoms gradient;
  };

  /// These add up to the weight times the mean of ((d - d0) / sigma)², or in the flat form of max(|d - d0| - sigma, 0).
  [[nodiscard]] std::vector<Term> penalties(const Atoms& atoms) const;
  /// For least squares, each bond is an observation of standard uncertainty sigma / sqrt(weight). In the flat form,
  /// only the part of d - d0 beyond sigma counts.
  [[nodiscard]] std::vector<Term> residuals(const Atoms& atoms) const;

 private:
  /// The part of d - d0 that counts, in Å.
  [[nodiscard]] Term excess(const Bond& bond, const Atoms& atoms) const;

  BondRestraintSettings settings_;
  Matrix3 basis_;
  std::vector<Bond> bonds_;
};

}  // namespace wholestep::bloch
