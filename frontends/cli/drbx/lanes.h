#pragma once

#include "frontends/cli/drbx/reader.h"

// Each reads its mesh, its fields and its own keys. `species` is the table of the species called `name`.

namespace wholestep::cli::drbx {

[[nodiscard]] Lane read_diffusion(Reader& reader, const Key& species, const std::string& name);
[[nodiscard]] Lane read_fluid(Reader& reader, const Key& species, const std::string& name);
[[nodiscard]] Lane read_vorticity(Reader& reader);

}  // namespace wholestep::cli::drbx
