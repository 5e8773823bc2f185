#include "frontends/workflows/models/devices.h"

#include <fmt/format.h>
#include <wholestep/cached.h>

#include "frontends/io/file.h"
#include "frontends/io/magnetic/device_file.h"
#include "frontends/plasma/fci/devices/meshes.h"
#include "frontends/plasma/fci/field_lines.h"
#include "frontends/workflows/common/storage.h"

namespace wholestep::workflows {
namespace {

namespace fci = plasma::fci;

/// Raise it whenever a table of the same inputs changes.
constexpr int revision_of_tables = 5;

/// All that a table depends on.
struct MeshRequest {
  std::string kind;
  std::filesystem::path file;
  std::optional<std::filesystem::path> surfaces;
  std::string checksums;
  std::vector<double> currents;
  fci::FluxRange range;
  /// Only for a mesh that goes out to the wall.
  std::optional<double> smoothing;

  [[nodiscard]] std::string key() const {
    return fmt::format("mesh {} of {} {} [{}] {} {} {}", revision_of_tables, kind, checksums, fmt::join(currents, " "),
                       range.inner, range.outer, smoothing.value_or(0));
  }
};

/// A case stays the same when its files move, and not when they change.
std::filesystem::path read_input(const Key& key, MeshRequest& request) {
  std::filesystem::path file = key.file();
  try {
    const std::string checksum = checksum_of(file);
    key.identify_by(checksum);
    request.checksums += checksum;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", key.context(), error.what()));
  }
  return file;
}

void read_extent(const Key& table, MeshRequest& request) {
  const bool is_tokamak = request.kind == "geqdsk";
  const Key inner = table["flux_min"].defaults_to(is_tokamak ? 0.7 : 0.5);
  const Key outer = table["flux_max"];
  request.range.inner = inner.positive_real();
  if (is_tokamak && !outer.given()) {
    const Key smoothing = table["wall_smoothing"].defaults_to(0.1);
    const double angle = request.smoothing.emplace(smoothing.real());
    if (angle < 0.02 || angle > 0.5) smoothing.refuse(fmt::format("must be from 0.02 to 0.5, not {}", angle));
  } else {
    request.range.outer = outer.defaults_to(1.0).positive_real();
  }
  if (is_tokamak && outer.given() && request.range.outer > 0.999) {
    outer.refuse(
        fmt::format("is {}, but a mesh of flux surfaces must lie inside the separatrix, at 0.999 or less; "
                    "without this key the mesh goes out to the wall",
                    request.range.outer));
  }
  if (request.range.outer > 1) {
    outer.refuse(
        fmt::format("is {}, which is outside the file's domain: its last surface is at 1", request.range.outer));
  }
  if (request.range.inner >= request.range.outer) {
    inner.refuse(fmt::format("must be below {}, not {}", request.range.outer, request.range.inner));
  }
}

MeshRequest read_request(const Key& table, const std::string& kind) {
  MeshRequest request{kind};
  if (!table["file"].given())
    table["file"].refuse(fmt::format("is missing; a geometry of the kind {} needs one", kind));
  request.file = read_input(table["file"], request);
  if (kind == "coils" && table["surfaces"].given()) request.surfaces = read_input(table["surfaces"], request);
  if (kind == "coils" && table["currents"].given()) request.currents = table["currents"].reals();
  read_extent(table, request);
  return request;
}

fci::MagneticDevice device_of_kind(const std::string& kind, const std::filesystem::path& file,
                                   const std::vector<double>& currents = {}) {
  fci::MagneticDevice device = io::read_device(file, currents);
  if (io::kind_of(device) == kind) return device;
  throw InputError(fmt::format("{} is of the kind {}, and not {}", file.string(), io::kind_of(device), kind));
}

fci::MeshTable fit_mesh(const MeshRequest& request) {
  const fci::MagneticDevice device = device_of_kind(request.kind, request.file, request.currents);
  if (const auto* file = std::get_if<fci::Geqdsk>(&device)) {
    const fci::Tokamak tokamak(*file);
    return request.smoothing ? mesh_to_wall(tokamak, request.range.inner, *request.smoothing)
                             : aligned_mesh(tokamak, request.range);
  }
  if (const auto* file = std::get_if<fci::Vmec>(&device)) return aligned_mesh(fci::VmecSurfaces(*file), request.range);
  const auto* coils = std::get_if<fci::Coils>(&device);
  const fci::VacuumField vacuum = coils ? vacuum_field(*coils) : vacuum_field(std::get<fci::FieldGrid>(device));
  if (!request.surfaces) return vacuum_mesh(vacuum, fci::FittedSurfaces(vacuum), request.range);
  return vacuum_mesh(vacuum, fci::VmecSurfaces(std::get<fci::Vmec>(device_of_kind("vmec", *request.surfaces))),
                     request.range);
}

fci::MeshTable table_for(const MeshRequest& request, const Key& file) try {
  return fci::MeshTable::unpacked(cached(request.key(), [&] { return fit_mesh(request).packed(); }));
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", file.context(), error.what()));
}

}  // namespace

std::string checksum_of(const std::filesystem::path& file) {
  constexpr std::int64_t piece = 1 << 24;
  const io::ByteSource source = io::open_file(file);
  Checksum checksum;
  for (std::int64_t at = 0; at < source.size; at += piece)
    checksum.add(source.read(at, std::min(piece, source.size - at)));
  return "checksum " + checksum.text();
}

DeviceMesh read_device_mesh(const Key& table, const std::string& kind) {
  constexpr std::int64_t thinnest_wedge = 10'000;
  const MeshRequest request = read_request(table, kind);
  const int wedge = static_cast<int>(table["wedge"].defaults_to(std::int64_t{1}).integer(1, thinnest_wedge));
  const fci::MeshTable mesh = table_for(request, table["file"]);
  if (mesh.periods % wedge != 0) {
    table["wedge"].refuse(
        fmt::format("must divide the number of field periods, which is {}, and {} does not", mesh.periods, wedge));
  }
  const fci::MeshUnits units{table["length_unit"].defaults_to(1.0).positive_real(),
                             table["field_unit"].defaults_to(mesh.axis_field).positive_real()};
  const auto maps = std::make_shared<fci::KeptMaps>();
  maps->key = fmt::format("{} in {} and {}", request.key(), units.length, units.field);
  const auto on_cells = [=](const fci::Grid::Cells& cells) {
    fci::Geometry geometry = tabulated_geometry(mesh, cells, units, wedge);
    geometry.kept_maps = maps;
    return geometry;
  };
  DeviceMesh result{.on_cells = on_cells,
                    .field_periods = std::max(mesh.periods / wedge, 1),
                    .inputs = {{request.file, "the geometry"}}};
  if (request.smoothing || kind == "coils") result.is_open = request.smoothing.has_value();
  if (request.surfaces) result.inputs.push_back({*request.surfaces, "the geometry's surfaces"});
  return result;
}

}  // namespace wholestep::workflows
