#pragma once

#include "frontends/workflows/drbx/drbx.h"

// A deck of DRBX 2.2, which names a `model.backend`, becomes an ordinary case with a writer for DRBX's files.

namespace wholestep::workflows::backends {

/// True if the deck has a backend and no kind, even where the former is misspelt.
[[nodiscard]] bool is_in_format(Config& deck);

/// Reads all the keys that only this format has.
[[nodiscard]] drbx::TranslatedCase translate(Config& deck);

}  // namespace wholestep::workflows::backends
