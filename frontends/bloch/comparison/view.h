#pragma once

#include <span>
#include <vector>

#include "frontends/bloch/experiment.h"
#include "frontends/bloch/solver/solver.h"

namespace wholestep::bloch {

/// One rotation at one alignment: what to simulate, and what to compare it with.
struct View {
  int rotation = 0;
  int potential = 0;
  Mounting mounting;
  Rocking rocking;
  /// In the order of the file, and of `rocking.wanted`.
  std::vector<Observation> scored;

  /// It refers to this view.
  [[nodiscard]] Exposure exposure() const { return {&rocking, potential, mounting}; }
};

[[nodiscard]] View make_view(const Experiment& experiment, const BlochwaveSettings& settings,
                             const Alignment& alignment);
[[nodiscard]] View make_view(const Experiment& experiment, const Alignment& alignment);

/// The reflections whose structure factors these views need.
[[nodiscard]] ReflectionTable reflections_for(const Experiment& experiment, std::span<const View> views);

/// For each view, the intensities of the starting model, averaged over its thicknesses.
[[nodiscard]] std::vector<std::vector<double>> starting_intensities(const Experiment& experiment,
                                                                    std::span<const View> views);

/// Of an array whose last axis is its columns, such as the intensities at one thickness.
[[nodiscard]] std::span<const double> row_of(const Array& array, std::size_t row);

}  // namespace wholestep::bloch
