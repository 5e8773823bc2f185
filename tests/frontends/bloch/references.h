#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/frontends/bloch/inputs.h"

// diffBloch's results and the folders that they come from. Without them, a test is reported as skipped.

namespace wholestep::testing {

using Reference = std::map<std::string, Array>;

[[nodiscard]] std::optional<Reference> bloch_reference(const std::string& name);

/// Each change is "section.key=value".
[[nodiscard]] Inputs shared_inputs(const std::string& folder, const std::vector<std::string>& changes = {});

[[nodiscard]] std::vector<int> integers(const Array& array);
[[nodiscard]] std::vector<bloch::Miller> triples(const Array& array);
[[nodiscard]] std::vector<bloch::Alignment> nominal(const bloch::Experiment& experiment, const Array& rotations);

/// The largest difference. It is infinite if the sizes differ or an element is not a number.
[[nodiscard]] double gap(const std::vector<double>& actual, const Array& expected);
/// The same, as a fraction of the largest that is expected.
[[nodiscard]] double relative_gap(const std::vector<double>& actual, const Array& expected);

}  // namespace wholestep::testing
