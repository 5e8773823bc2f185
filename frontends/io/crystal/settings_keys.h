#pragma once

#include "frontends/bloch/settings.h"
#include "frontends/io/crystal/keys.h"

namespace wholestep::io {

/// Declares and reads every key but those that name files. It refuses only values too large to be meant, and leaves
/// the other rules to bloch::check.
[[nodiscard]] bloch::Settings read_settings(Keys& keys);

}  // namespace wholestep::io
