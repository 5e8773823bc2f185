#pragma once

#include <filesystem>

#include "bench/gpu_bundle/cases.h"

namespace wholestep::gpu_bundle {

/// The first steps of a deck, by the method that `run` would choose, from its initial fields to its last ones.
[[nodiscard]] Case deck_case(const std::filesystem::path& deck, const std::vector<std::string>& overrides);

}  // namespace wholestep::gpu_bundle
