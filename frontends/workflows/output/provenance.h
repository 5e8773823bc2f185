#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/common/storage.h"

namespace wholestep::workflows {

struct InitialField;
struct Setup;

/// Time as a function of the step. It is never summed step by step, so it has the same bits however a run is broken.
struct Timeline {
  /// The step and the time from which `dt` has held.
  std::int64_t origin_step = 0;
  double origin_time = 0;
  double dt = 0;

  [[nodiscard]] double time_at(std::int64_t step) const { return origin_time + (step - origin_step) * dt; }
};

/// What a set of results came from. Two runs with the same provenance write the same numbers.
struct Provenance {
  /// Evaluated, so that comments, spelling and the choice of pictures make no difference.
  Settings settings;
  /// The physics that was changed on resuming, such as "time.dt from 0.1 to 0.05 at step 200".
  std::vector<std::string> changes;
  Timeline timeline;
  /// A digest of the settings that the run began with, which its history and its restart files share.
  std::string run;
};

/// Collective. The key and the value under which a provenance records an initial field.
[[nodiscard]] Settings::value_type setting_of(const InitialField& field, const Tensor& values);

/// All the settings of a provenance but the initial fields and their time.
[[nodiscard]] Settings settings_of(const Setup& setup);

/// Collective.
[[nodiscard]] Provenance provenance_of(const Setup& setup, const Tensors& initial_fields);

/// The provenance of a run that is carried on from `step` under `setup`. Warns of each change to the physics.
[[nodiscard]] Provenance continued(Provenance earlier, const Setup& setup, std::int64_t step, Reporter& reporter);

}  // namespace wholestep::workflows
