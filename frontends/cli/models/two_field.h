#pragma once

#include "frontends/cli/deck/deck.h"
#include "frontends/cli/models/model.h"

namespace wholestep::cli {

[[nodiscard]] Model read_two_field(Deck& deck);

}  // namespace wholestep::cli
