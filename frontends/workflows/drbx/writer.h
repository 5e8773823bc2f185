#pragma once

#include "frontends/workflows/drbx/layout.h"
#include "frontends/workflows/output/writer.h"

namespace wholestep::workflows::drbx {

/// The way out: restart files that DRBX and wholestep can both start from, and the files that DRBX writes when a run
/// ends. Those are made from the history, and cover the frames of this leg.
[[nodiscard]] std::shared_ptr<const Writer> make_writer(const Layout& layout);

}  // namespace wholestep::workflows::drbx
