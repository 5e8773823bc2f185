#pragma once

#include <string>
#include <string_view>

// For pages of HTML, and drawings in SVG.

namespace wholestep::io {

/// As text, in an element or in a quoted attribute.
[[nodiscard]] std::string escaped(std::string_view text);

/// An element that holds the whole picture.
[[nodiscard]] std::string embedded_png(const std::string& png, std::string_view description);

}  // namespace wholestep::io
