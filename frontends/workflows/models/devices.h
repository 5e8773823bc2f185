#pragma once

#include "frontends/plasma/fci/geometry.h"
#include "frontends/workflows/models/model.h"

namespace wholestep::workflows {

/// A geometry that comes from a file.
struct DeviceMesh {
  std::function<plasma::fci::Geometry(const plasma::fci::Grid::Cells&)> on_cells;
  /// Those that the mesh covers, or 1 if it is axisymmetric.
  int field_periods = 1;
  /// Whether its outer wall is a target unless the deck says otherwise. Empty if no line reaches that.
  std::optional<bool> is_open;
  std::vector<InputFile> inputs;
};

/// The table [geometry], whose kind is "geqdsk", "vmec" or "coils". The mesh is fitted once, and then kept in the
/// cache.
[[nodiscard]] DeviceMesh read_device_mesh(const Key& table, const std::string& kind);

/// How settings identify the content of a file.
[[nodiscard]] std::string checksum_of(const std::filesystem::path& file);

}  // namespace wholestep::workflows
