#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "frontends/cli/run/provenance.h"

namespace wholestep::cli {

struct Restart {
  Provenance provenance;
  std::int64_t step = 0;
  /// By field, in the model's own form, since a trip to the grid and back would change the last bits.
  std::map<std::string, Array> state;
};

/// Atomically.
void write_restart(const std::filesystem::path& file, Restart restart);

/// A file that is incomplete, altered or of another format version is an InputError that names the cause.
[[nodiscard]] Restart read_restart(const std::filesystem::path& file);

}  // namespace wholestep::cli
