#pragma once

#include <vector>

#include "frontends/bloch/solver/blocks.h"

namespace wholestep::bloch {

/// Blocks of one size and type, as a loop in a recorded function.
class BlockLoop {
 public:
  /// The reflections of its exposure start at `first` among all.
  void add(const BlockProblem& problem, std::size_t exposure, std::int64_t first);

  /// Adds their intensities to those of all the reflections. `mountings` has the numbers of each exposure's.
  [[nodiscard]] Tensor add_to(const Tensor& total, const ReflectionTable& table, const Tensor& potential,
                              const Tensor& mountings, const Propagation& how) const;

 private:
  struct Item {
    BeamSet beams;
    Tensor keys;
    Tensor exposure;
    Tensor domain;
  };

  std::vector<Item> items_;
  DType dtype_ = DType::float32;
  /// For each intensity that is wanted: its place in what the loop gives, and among all the reflections.
  std::vector<std::int64_t> sources_;
  std::vector<std::int64_t> targets_;
};

}  // namespace wholestep::bloch
