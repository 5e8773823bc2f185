#pragma once

#include "frontends/cli/models/model.h"
#include "frontends/io/config/config.h"

namespace wholestep::cli {

/// Reads `model.kind` and the keys that fix that model's equations and mesh.
[[nodiscard]] Model read_model(Config& deck);

}  // namespace wholestep::cli
