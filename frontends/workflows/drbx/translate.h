#pragma once

#include "frontends/workflows/case/setup.h"

// The way in: a deck in DRBX's format becomes an ordinary case, which has a writer for DRBX's files.

namespace wholestep::workflows::drbx {

/// True if the deck has components and no kind, even where the former is misspelt.
[[nodiscard]] bool is_in_format(Config& deck);

struct TranslatedCase {
  Setup setup;
  /// The part that may be costly, for when the deck is finished and known to fit in memory.
  std::function<void(Setup&)> check;
};

/// Reads all the keys that only this format has.
[[nodiscard]] TranslatedCase translate(Config& deck);

}  // namespace wholestep::workflows::drbx
