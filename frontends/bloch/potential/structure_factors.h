#pragma once

#include <memory>
#include <span>
#include <vector>

#include "frontends/bloch/experiment.h"
#include "frontends/bloch/potential/scattering.h"
#include "frontends/bloch/solver/solver.h"

namespace wholestep::bloch {

/// From atoms to the potentials at the reflections of a table, one for each of an experiment's electrons.
/// The experiment must outlive it.
class StructureFactors {
 public:
  StructureFactors(const Experiment& experiment, ReflectionTable table);

  [[nodiscard]] std::vector<Potential> potentials(const Atoms& atoms) const;
  /// The gradient by the atoms, from that by each potential.
  [[nodiscard]] Atoms pull_back(const Atoms& atoms, std::span<const Array> cotangents) const;
  /// That of each reflection of a linearisation. It involves no other thread or rank.
  [[nodiscard]] std::vector<Atoms> pull_back_each(const Atoms& atoms, int potential, const Linearisation& by) const;
  /// Records the values of each potential, for atoms as [sites, slots].
  [[nodiscard]] std::vector<Tensor> record(const Tensor& atoms) const;

 private:
  /// The result for each chunk, whichever thread or rank computes it.
  [[nodiscard]] std::vector<Array> for_each_chunk(const std::function<Tensor(std::size_t chunk)>& evaluate) const;

  const Experiment& experiment_;
  std::shared_ptr<const ReflectionTable> table_;
  std::vector<Scattering::Chunk> chunks_;
};

}  // namespace wholestep::bloch
