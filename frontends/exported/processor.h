#pragma once

#include <string_view>

namespace wholestep::exported {

/// Whether this processor has an extension, by LLVM's name for it, and the system lets it be used. False for any name
/// that is not known here, so that nothing unchecked is relied on.
[[nodiscard]] bool processor_has(std::string_view feature);

}  // namespace wholestep::exported
