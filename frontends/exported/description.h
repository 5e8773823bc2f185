#pragma once

#include <string>
#include <string_view>

#include "frontends/exported/contents.h"

namespace wholestep::exported {

/// One line of JSON, and then the code and the arrays that it points into.
[[nodiscard]] std::string encode(Contents contents);
/// Throws an InputError if a field is missing or has no meaning.
[[nodiscard]] Contents decode(std::string_view bytes);

}  // namespace wholestep::exported
