#pragma once

#include "frontends/cli/deck/deck.h"
#include "frontends/cli/models/model.h"

namespace wholestep::cli {

/// Reads `model.kind` and the keys that fix that model's equations and mesh.
[[nodiscard]] Model read_model(Deck& deck);

}  // namespace wholestep::cli
