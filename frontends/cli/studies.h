#pragma once

#include "frontends/cli/deck/deck.h"
#include "frontends/cli/models/model.h"

namespace wholestep::cli {

/// Checks the names, types and ranges in [fit] and [uq]. Files that they name are not opened, since a run of the same
/// deck may be what makes them.
void check_studies(Deck& deck, const Model& model);

}  // namespace wholestep::cli
