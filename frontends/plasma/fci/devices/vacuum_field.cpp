#include "frontends/plasma/fci/devices/vacuum_field.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <memory>
#include <optional>

#include "frontends/plasma/fci/devices/spline.h"

namespace wholestep::plasma::fci {
namespace {

Cartesian operator-(const Cartesian& a, const Cartesian& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
double inner(const Cartesian& a, const Cartesian& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

void add_cross(Cartesian& total, double weight, const Cartesian& a, const Cartesian& b) {
  total[0] += weight * (a[1] * b[2] - a[2] * b[1]);
  total[1] += weight * (a[2] * b[0] - a[0] * b[2]);
  total[2] += weight * (a[0] * b[1] - a[1] * b[0]);
}

Cartesian cartesian(Place at, double phi) { return {at.real() * std::cos(phi), at.real() * std::sin(phi), at.imag()}; }

/// The trapezoidal rule, whose error falls exponentially on a smooth loop.
void add_curve(Cartesian& total, const Coil& coil, const Cartesian& at) {
  for (std::size_t i = 0; i < coil.points.size(); ++i) {
    const Cartesian r = at - coil.points[i];
    const double squared = inner(r, r);
    add_cross(total, coil.current / (squared * std::sqrt(squared)), coil.tangents[i], r);
  }
}

/// A side whose ends are at a and b from the point gives (a x b) (|a| + |b|) / (|a| |b| (|a| |b| + a . b)).
void add_polygon(Cartesian& total, const Coil& coil, const Cartesian& at) {
  Cartesian a = coil.points.back() - at;
  double to_a = std::sqrt(inner(a, a));
  for (const Cartesian& corner : coil.points) {
    const Cartesian b = corner - at;
    const double to_b = std::sqrt(inner(b, b));
    add_cross(total, coil.current * (to_a + to_b) / (to_a * to_b * (to_a * to_b + inner(a, b))), a, b);
    a = b;
    to_a = to_b;
  }
}

Cylindrical biot_savart(const Coils& coils, Place at, double phi) {
  Cartesian total{};
  const Cartesian point = cartesian(at, phi);
  for (const Coil& coil : coils.coils) (coil.tangents.empty() ? add_polygon : add_curve)(total, coil, point);
  const double scale = vacuum_permeability / (2 * Grid::turn);
  const Place level = Place(total[0], total[1]) * std::polar(scale, -phi);
  return {{level.real(), scale * total[2]}, level.imag()};
}

/// The mean place of the wire near phi = 0, and its spread. Wire counts by the current that it carries poloidally.
std::pair<Place, double> bore_of(const Coils& coils) {
  Place moment = 0;
  double second_moment = 0;
  double weights = 0;
  const auto place_of = [](const Cartesian& point) { return Place(std::hypot(point[0], point[1]), point[2]); };
  for (const Coil& coil : coils.coils) {
    Place from = place_of(coil.points.back());
    for (const Cartesian& point : coil.points) {
      const Place to = place_of(point);
      const double nearness = std::exp(2 * std::cos(coils.periods * std::atan2(point[1], point[0])));
      const double weight = nearness * std::abs(coil.current * (to - from));
      moment += weight * (from + to) / 2.0;
      second_moment += weight * std::norm((from + to) / 2.0);
      weights += weight;
      from = to;
    }
  }
  if (!(weights > 0)) throw InputError("no coil carries a current round the torus's cross-section");
  return {moment / weights, std::sqrt(second_moment / weights - std::norm(moment / weights))};
}

double least_distance(const Coils& coils, const Places& axis, double dphi) {
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t plane = 0; plane < axis.size(); ++plane) {
    const Cartesian at = cartesian(axis[plane], plane * dphi);
    for (const Coil& coil : coils.coils) {
      for (const Cartesian& point : coil.points) least = std::min(least, inner(point - at, point - at));
    }
  }
  return std::sqrt(least);
}

/// A table over a square that travels with the axis, and reaches past the nearest coil. Few lines go further, so the
/// coils themselves serve there, until a line is twice as far out and counts as lost.
CylindricalField tabulated_near(const Coils& coils, const Places& axis, double dphi) {
  constexpr std::int64_t side = 48;
  const double reach = 1.5 * least_distance(coils, axis, dphi);
  const Rectangle square{-Place(reach, reach), Place(reach, reach), side, side};
  FieldGrid samples{coils.periods, std::ssize(axis), square};
  std::array<std::vector<double>, 2> path;
  for (std::size_t plane = 0; plane < axis.size(); ++plane) {
    path[0].push_back(axis[plane].real());
    path[1].push_back(axis[plane].imag());
    for (std::int64_t node = 0; node < side * side; ++node) {
      const Cylindrical b = biot_savart(coils, axis[plane] + square.node(node % side, node / side), plane * dphi);
      const std::array parts{b.poloidal.real(), b.toroidal, b.poloidal.imag()};
      for (int i = 0; i < 3; ++i) samples.components[i].push_back(std::isfinite(parts[i]) ? parts[i] : 0);
    }
  }
  const Spline::Axes planes{Spline::Axis::around(Grid::turn / coils.periods, samples.planes)};
  return [=, table = vacuum_field(samples).field, radius = Spline(planes, path[0]), height = Spline(planes, path[1])](
             Place at, double phi) {
    const Place offset = at - Place(radius.at({phi}), height.at({phi}));
    const bool is_beyond_table = !square.contains(offset) && std::abs(offset) < 2 * reach && at.real() > 0;
    return is_beyond_table ? biot_savart(coils, at, phi) : table(offset, phi);
  };
}

bool has_symmetry(const Coils& coils, Place at) {
  const Cylindrical first = biot_savart(coils, at, 0);
  for (int period = 1; period < coils.periods; ++period) {
    const Cylindrical b = biot_savart(coils, at, period * Grid::turn / coils.periods);
    const Cylindrical change{b.poloidal - first.poloidal, b.toroidal - first.toroidal};
    if (change.strength() > 1e-5 * first.strength()) return false;
  }
  return true;
}

/// Newton's method on the map across one period.
std::optional<Places> axis_near(const VacuumField& vacuum, Place at) {
  const auto cross_period = [&](Place start) {
    return track_line(vacuum.field, start, vacuum.dphi(), vacuum.planes());
  };
  const double nudge = 1e-6 * vacuum.size;
  for (int iteration = 0; iteration < 25 && std::abs(at - vacuum.centre) < vacuum.size; ++iteration) {
    Track line = cross_period(at);
    if (!line.is_confined) break;
    const Place miss = line.places.back() - at;
    const Place by_r = (cross_period(at + nudge).places.back() - line.places.back()) / nudge - 1.0;
    const Place by_z = (cross_period(at + Place(0, nudge)).places.back() - line.places.back()) / nudge - Place(0, 1);
    // The map keeps areas, so this is 2 less its trace, and lies between 0 and 4 where it is a rotation.
    const double determinant = cross(by_r, by_z);
    if (std::abs(miss) < 1e-11 * vacuum.size) {
      line.places.pop_back();
      return determinant > 1e-6 && determinant < 4 ? std::optional(line.places) : std::nullopt;
    }
    const Place step = Place(cross(miss, by_z), cross(by_r, miss)) / determinant;
    at -= step * std::min(1.0, 0.1 * vacuum.size / std::abs(step));
  }
  return std::nullopt;
}

}  // namespace

Places VacuumField::find_axis() const {
  for (const Place way : {Place(1), Place(0, 1)}) {
    for (const double offset : {0.0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45, 0.6, -0.6, 0.75, -0.75}) {
      if (const std::optional<Places> axis = axis_near(*this, centre + offset * size * way)) return *axis;
    }
  }
  throw InputError(fmt::format("the field has no magnetic axis within {:.3g} m of R = {:.4g}, Z = {:.3f} at phi = 0",
                               size, centre.real(), centre.imag()));
}

VacuumField vacuum_field(const Coils& coils) {
  const auto [centre, size] = bore_of(coils);
  const auto kept = std::make_shared<const Coils>(Coils{has_symmetry(coils, centre) ? coils.periods : 1, coils.coils});
  VacuumField vacuum{[kept](Place at, double phi) { return biot_savart(*kept, at, phi); }, kept->periods, centre, size};
  vacuum.near_axis = [kept, dphi = vacuum.dphi()](const Places& axis) { return tabulated_near(*kept, axis, dphi); };
  return vacuum;
}

VacuumField vacuum_field(const FieldGrid& samples) {
  const Rectangle grid = samples.grid;
  const Spline::Axes axes{Spline::Axis::around(Grid::turn / samples.periods, samples.planes),
                          Spline::Axis::between(grid.lower.imag(), grid.upper.imag(), grid.rows),
                          Spline::Axis::between(grid.lower.real(), grid.upper.real(), grid.columns)};
  const auto& [radial, toroidal, vertical] = samples.components;
  const auto field = [grid, b = std::array{Spline(axes, radial), Spline(axes, toroidal), Spline(axes, vertical)}](
                         Place at, double phi) -> Cylindrical {
    if (!grid.contains(at)) return {0, std::nan("")};
    const Spline::Point point{phi, at.imag(), at.real()};
    return {{b[0].at(point), b[2].at(point)}, b[1].at(point)};
  };
  return {field, samples.periods, (grid.lower + grid.upper) / 2.0, (grid.upper - grid.lower).real() / 2};
}

}  // namespace wholestep::plasma::fci
