#pragma once

#include <optional>
#include <string>

#include "frontends/cli/simulation.h"

// Whether it is the time step or the equations that make a solution grow. Both questions are put to the compiled step
// itself, by taking shorter steps from the same state, so they need no knowledge of the model. All is collective.

namespace wholestep::cli {

struct Snapshot {
  std::int64_t step = 0;
  Tensors state;
};

[[nodiscard]] bool are_finite(const Tensors& tensors);
/// The largest magnitude in a real field.
[[nodiscard]] double peak_of(const Tensor& field);

/// Finds a run that is unstable though its numbers are still finite. It costs nothing until the fields have grown
/// tenfold, and then a few steps for each further factor of ten.
class InstabilityWatch {
 public:
  explicit InstabilityWatch(const Simulation& simulation) : simulation_(simulation) {}

  /// For a state whose fields are finite.
  [[nodiscard]] bool finds(const Tensors& state, const Tensors& fields);

 private:
  const Simulation& simulation_;
  /// The least peak since the last one at which the growth was found to be the equations' own.
  std::optional<double> trusted_peak_;
};

/// What to tell the user of a run that was sound at `sound`, and had blown up by step `failed`. It takes the steps
/// between them again with shorter ones, for a few seconds at most.
[[nodiscard]] std::string advice_on_blow_up(const Case& setup, const Simulation& simulation, const Snapshot& sound,
                                            std::int64_t failed);

}  // namespace wholestep::cli
