#pragma once

#include <string>

namespace wholestep::cli {

/// What this process may use, and what to do if that is too little.
[[nodiscard]] std::string advice_on_memory();

/// From now on, threads reserve little address space, and a `new` that fails ends the process with that advice.
void prepare_for_scarce_memory();

}  // namespace wholestep::cli
