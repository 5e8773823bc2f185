#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wholestep {
namespace detail {

/// The absolute path of a file that came with the wheel, if it is there. `name` starts at the folder `_bundle` beside
/// the module or the command that holds this code.
[[nodiscard]] std::optional<std::string> bundled_file(std::string_view name);

}  // namespace detail
}  // namespace wholestep
