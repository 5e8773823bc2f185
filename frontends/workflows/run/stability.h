#pragma once

#include <functional>
#include <string>
#include <vector>

#include "frontends/workflows/run/simulation.h"

// Whether it is the time step or the equations that make a solution grow. Both questions are put to the compiled step
// itself, by taking shorter steps from the same state, so they need no knowledge of the model. All is collective.

namespace wholestep::workflows {

struct Snapshot {
  std::int64_t step = 0;
  Tensors state;
};

[[nodiscard]] bool are_finite(const Tensors& tensors);
/// The largest magnitude in a real field.
[[nodiscard]] double peak_of(const Tensor& field);

/// Finds a run that is unstable though its numbers are still finite. If the fields have grown, it takes the last step
/// again in two halves. The growth is the method's, and not the equations', if that changes a field by much of its
/// range or of its peak.
class InstabilityWatch {
 public:
  explicit InstabilityWatch(const Simulation& simulation) : simulation_(simulation) {}

  /// All the fields are finite. The first are those of the start. `before` gives the state one step earlier.
  /// Within a run it takes a hundredfold growth to raise the question, and at its end a doubling of any field's range
  /// or peak.
  [[nodiscard]] bool finds(const Tensors& fields, const std::function<Tensors()>& before, bool is_last);

 private:
  const Simulation& simulation_;
  std::vector<double> least_extents_;
  /// The least peak since the last one at which the growth was found to be the equations' own.
  double trusted_peak_ = 0;
};

enum class Rehearsal : std::uint8_t { sound, inaccurate, unstable };

/// Takes some steps from these fields. The first `compared` are taken again in halves, and must agree to 1% of how much
/// each field varies or has changed.
[[nodiscard]] Rehearsal rehearse(Simulation& simulation, const Tensors& fields, std::int64_t steps,
                                 std::int64_t compared);

/// What to tell the user of a run that was sound at `sound`, and had blown up by step `failed`. It takes the steps
/// between them again with shorter ones, for a few seconds at most.
[[nodiscard]] std::string advice_on_blow_up(const Setup& setup, const Simulation& simulation, const Snapshot& sound,
                                            std::int64_t failed, const Reporter& reporter);

}  // namespace wholestep::workflows
