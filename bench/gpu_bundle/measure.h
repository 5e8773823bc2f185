#pragma once

#include <wholestep/exported.h>

#include <optional>

namespace wholestep::gpu_bundle {

struct Measurement {
  /// The worst over the results; infinite if any element is not finite.
  double error = 0;
  /// With the copies to and from the card.
  double call_seconds = 0;
  /// For a program with an argument called "steps": what one more step costs.
  std::optional<double> step_seconds;
};

/// `data` holds the elements of the arguments, and then those of the expected results.
[[nodiscard]] Measurement measure(const ExportedProgram& program, const std::filesystem::path& data);

}  // namespace wholestep::gpu_bundle
