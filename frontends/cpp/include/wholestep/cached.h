#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace wholestep {

/// What `make` returns, from the cache of compiled code if an earlier process has left it there. For costly set-up.
/// The key must spell out all that the numbers depend on, besides the version of this library.
[[nodiscard]] std::vector<double> cached(std::string_view key, const std::function<std::vector<double>()>& make);

}  // namespace wholestep
