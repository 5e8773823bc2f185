#pragma once

#include <wholestep/ranks.h>

#include <string>

#include "frontends/cli/models/model.h"

namespace wholestep::cli {

/// How many ranks lie along each axis of the model: as `asked` by --ranks, if that is not empty, and otherwise so that
/// halos are smallest. It is an InputError, which says why, if the model cannot be cut so for the ranks of this job.
[[nodiscard]] Shape choose_process_grid(const Model& model, const Shape& asked);

/// Such as ", on 4 ranks as 2 x 2 x 1", to end a line. Empty for one rank.
[[nodiscard]] std::string ranks_text(const Sharding& sharding);

}  // namespace wholestep::cli
