#include "frontends/plasma/fci/devices/portrait.h"

#include "frontends/plasma/fci/devices/meshes.h"

namespace wholestep::plasma::fci {
namespace {

constexpr std::int64_t pieces_of_boundary = 256;
constexpr int open_lines = 12;

Places every(std::int64_t stride, const Places& line, std::int64_t first = 0) {
  Places places;
  for (std::size_t i = first; i < line.size(); i += stride) places.push_back(line[i]);
  return places;
}

Places outline_of(const Rectangle& grid) {
  return {grid.lower, {grid.upper.real(), grid.lower.imag()}, grid.upper, {grid.lower.real(), grid.upper.imag()}};
}

/// One poloidal turn of a line in a tokamak, after which it repeats itself.
struct Circuit {
  /// Short, since a line that strays from its surface near the separatrix soon has another q.
  static constexpr std::int64_t steps_in_turn = 1024;

  Places places;
  /// Positive if anticlockwise.
  double iota = 0;
};

Circuit circuit_from(const CylindricalField& field, Place axis, Place start) {
  constexpr std::int64_t largest_q = 1000;
  Circuit circuit{{start}};
  double angle = 0;
  double last = 0;
  while (std::abs(angle) < Grid::turn && circuit.places.size() < largest_q * Circuit::steps_in_turn) {
    const Place from = circuit.places.back();
    circuit.places.push_back(track_line(field, from, Grid::turn / Circuit::steps_in_turn, 1).places.back());
    last = std::arg((circuit.places.back() - axis) / (from - axis));
    angle += last;
  }
  const double excess = std::max(std::abs(angle) - Grid::turn, 0.0);
  const double steps = circuit.places.size() - 1 - (excess > 0 ? excess / std::abs(last) : 0);
  circuit.iota = (angle - std::copysign(excess, angle)) / Grid::turn * Circuit::steps_in_turn / steps;
  return circuit;
}

void add_closed_lines(Portrait& portrait, const Tokamak& tokamak, const CylindricalField& field) {
  constexpr int surfaces = 40;
  constexpr int turns_shown = 300;
  for (int surface = 1; surface < surfaces; ++surface) {
    const double flux = 1.0 * surface / surfaces;
    const Place start = tokamak.on_surface(flux, 1);
    const auto [places, iota] = circuit_from(field, tokamak.axis(), start);
    portrait.closed.push_back({start.real(), flux, iota});
    if (surface % 3 != 0) continue;
    Places& punctures = portrait.planes.front().punctures.emplace_back();
    for (int turn = 0; turn < turns_shown; ++turn) {
      punctures.push_back(places[std::llround(std::fmod(turn * std::abs(iota), 1) * (places.size() - 1))]);
    }
  }
}

/// They crowd towards the separatrix, where the length changes fastest.
void add_open_lines(Portrait& portrait, const CylindricalField& field, Place edge, double gap, const Region& region) {
  for (int line = 1; line <= open_lines; ++line) {
    const Place start = edge + gap * std::pow(line / (open_lines + 1.0), 2);
    const Track track = track_both_ways(field, start, Portrait::most_turns, region);
    if (track.is_confined) continue;
    portrait.open.push_back({start.real(), track.length});
    if (portrait.periods == 0 && line % 2 == 1) portrait.planes.front().punctures.push_back(track.places);
  }
}

Portrait::ScrapeOff scrape_off_layer(const Tokamak& tokamak, const CylindricalField& field, const Region& region) {
  constexpr int rows = 16;
  const Place axis = tokamak.axis();
  const auto place = [&](double row, double column) {
    const Place way = std::polar(1.0, -Grid::turn * column / pieces_of_boundary);
    const double inner = std::abs(tokamak.on_surface(1, way) - axis);
    return axis + way * std::lerp(inner, std::max(inner, first_crossing(tokamak.wall(), axis, way)), row / rows);
  };
  Portrait::ScrapeOff layer{std::vector<Places>(rows + 1)};
  for (int row = 0; row <= rows; ++row) {
    for (int column = 0; column <= pieces_of_boundary; ++column) layer.curves[row].push_back(place(row, column));
  }
  for (int cell = 0; cell < rows * pieces_of_boundary; ++cell) {
    const auto [row, column] = std::div(cell, static_cast<int>(pieces_of_boundary));
    layer.lengths.push_back(
        track_both_ways(field, place(row + 0.5, column + 0.5), Portrait::most_turns, region).length);
  }
  return layer;
}

Portrait portrait_of(const Geqdsk& file) {
  const Tokamak tokamak(file);
  const CylindricalField field = [&](Place at, double /*phi*/) { return tokamak.field(at); };
  Portrait portrait{.axis_field = field(tokamak.axis(), 0).strength(),
                    .volume = volume_of_revolution(tokamak.surface(1)),
                    .planes = {{0, tokamak.axis(), sampled(tokamak.surface(1), pieces_of_boundary)}},
                    .x_points = tokamak.x_points(),
                    .wall = tokamak.wall()};
  add_closed_lines(portrait, tokamak, field);
  const auto has_field = [&](Place at) { return std::isfinite(tokamak.field(at).strength()); };
  const bool ends_on_wall = !tokamak.wall().empty() && std::ranges::all_of(tokamak.wall(), has_field);
  const Places wall = ends_on_wall ? tokamak.wall() : outline_of(tokamak.grid());
  const Region region = [&](Place at) { return encloses(wall, at); };
  const Place edge = tokamak.on_surface(1, 1);
  if (region(edge)) add_open_lines(portrait, field, edge, first_crossing(wall, edge, 1), region);
  if (ends_on_wall) portrait.scrape_off = scrape_off_layer(tokamak, field, region);
  return portrait;
}

// Lines are straight in these coordinates, so where they go is known exactly.
Portrait portrait_of(const Vmec& file) {
  constexpr int lines = 10;
  constexpr int periods_shown = 300;
  const VmecSurfaces surfaces(file);
  const double period = Grid::turn / file.periods;
  Portrait portrait{.periods = surfaces.periods(), .axis_field = surfaces.axis_field()};
  for (std::int64_t plane = 0; plane < surfaces.planes(); ++plane) {
    portrait.volume +=
        volume_of_revolution(surfaces.contour(1, plane * period / surfaces.planes())) / surfaces.planes();
  }
  for (std::size_t row = 0; row < file.iota.size(); ++row) {
    const double s = row / (file.iota.size() - 1.0);
    const Places curve = sampled(surfaces.contour(s, 0), pieces_of_boundary);
    const Place axis = surfaces.contour(0, 0)(0);
    portrait.closed.push_back({axis.real() + (row > 0 ? first_crossing(curve, axis, 1) : 0), s, surfaces.iota(s)});
  }
  for (int quarter = 0; quarter < (surfaces.periods() == 0 ? 1 : 3); ++quarter) {
    const double phi = quarter * period / 4;
    Portrait::Plane plane{phi, surfaces.contour(0, phi)(0), sampled(surfaces.contour(1, phi), pieces_of_boundary)};
    for (int line = 1; line <= lines; ++line) {
      const double s = std::pow(line / (lines + 0.5), 2);
      const Contour contour = surfaces.contour(s, phi);
      Places& punctures = plane.punctures.emplace_back();
      for (int k = 0; k < periods_shown; ++k) punctures.push_back(contour(-surfaces.iota(s) * (phi + k * period)));
    }
    portrait.planes.push_back(plane);
  }
  return portrait;
}

Portrait portrait_of(const VacuumField& vacuum) {
  const FittedSurfaces fitted(vacuum);
  const std::int64_t planes = vacuum.planes();
  Portrait portrait{.periods = vacuum.periods, .axis_field = vacuum.field(fitted.axis.front(), 0).strength()};
  for (const FittedSurfaces::Surface& surface : fitted.surfaces) {
    portrait.closed.push_back({surface.start, surface.flux, surface.iota});
  }
  for (const std::int64_t index : {std::int64_t{0}, planes / 4, planes / 2}) {
    Portrait::Plane plane{index * vacuum.dphi(), fitted.axis[index]};
    if (!fitted.surfaces.empty())
      plane.boundary = sampled(fitted.contour(fitted.surfaces.back(), index), pieces_of_boundary);
    for (const Places& line : fitted.lines) plane.punctures.push_back(every(planes, line, index));
    portrait.planes.push_back(plane);
  }
  if (fitted.surfaces.empty()) return portrait;
  const FittedSurfaces::Surface& last = fitted.surfaces.back();
  for (std::int64_t plane = 0; plane < planes; ++plane)
    portrait.volume += volume_of_revolution(fitted.contour(last, plane)) / planes;
  add_open_lines(portrait, fitted.field, {last.start, fitted.axis.front().imag()},
                 last.start - fitted.axis.front().real(), {});
  return portrait;
}

Portrait portrait_of(const Coils& coils) { return portrait_of(vacuum_field(coils)); }
Portrait portrait_of(const FieldGrid& samples) { return portrait_of(vacuum_field(samples)); }

}  // namespace

Portrait portray(const MagneticDevice& device) {
  return std::visit([](const auto& file) { return portrait_of(file); }, device);
}

}  // namespace wholestep::plasma::fci
