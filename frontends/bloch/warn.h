#pragma once

#include <functional>
#include <string>

namespace wholestep::bloch {

using Warn = std::function<void(const std::string& message)>;

/// The same, but safe to call even if it was empty.
[[nodiscard]] inline Warn or_silence(const Warn& warn) {
  return warn ? warn : [](const std::string&) {};
}

}  // namespace wholestep::bloch
