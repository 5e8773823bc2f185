#pragma once

#include <filesystem>

#include "frontends/bloch/measurement.h"
#include "frontends/io/crystal/cell.h"

namespace wholestep::io {

struct DataFile {
  std::filesystem::path path;
  StatedCell cell;
  /// Whether its summary says that it is no measurement.
  bool synthetic = false;
  bloch::Measurement measurement;
};

/// Reads a .cif_pets file. What cannot be used is an InputError that names the file, the line and the cause.
[[nodiscard]] DataFile read_data(const std::filesystem::path& path, const Warn& warn = ignore_warning);

}  // namespace wholestep::io
