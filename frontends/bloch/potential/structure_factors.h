#pragma once

#include <memory>
#include <span>
#include <vector>

#include "frontends/bloch/experiment.h"
#include "frontends/bloch/potential/scattering.h"
#include "frontends/bloch/solver/solver.h"

namespace wholestep::bloch {

/// [sites, slots].
[[nodiscard]] Tensor as_tensor(const Atoms& atoms);

/// From atoms to the potential at the reflections of a table, for each of an experiment's electrons.
/// The experiment must outlive it.
class StructureFactors {
 public:
  StructureFactors(const Experiment& experiment, ReflectionTable table);

  /// A stage, from atoms as [sites, slots] to the values of the potential in complex128.
  [[nodiscard]] Tensor operator()(const Tensor& atoms) const { return stage_(atoms); }
  [[nodiscard]] Potential with_values(const Tensor& values) const;
  [[nodiscard]] Potential potential(const Atoms& atoms) const { return with_values((*this)(as_tensor(atoms))); }

  /// The gradient by the atoms of each reflection of a linearisation. It involves no other thread or rank.
  [[nodiscard]] std::vector<Atoms> pull_back_each(const Atoms& atoms, int potential, const Linearisation& by) const;

 private:
  [[nodiscard]] staged::Stage make_stage() const;

  const Experiment& experiment_;
  std::shared_ptr<const ReflectionTable> table_;
  std::vector<Scattering::Chunk> chunks_;
  staged::Stage stage_;
};

}  // namespace wholestep::bloch
