#pragma once

#include "frontends/cli/models/model.h"
#include "frontends/io/config/config.h"

namespace wholestep::cli {

[[nodiscard]] Model read_hasegawa_wakatani(Config& deck);

}  // namespace wholestep::cli
