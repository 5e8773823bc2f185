#include "frontends/plasma/fci/devices/real_space.h"

#include <cmath>
#include <limits>

#include "frontends/plasma/fci/grid.h"

namespace wholestep::plasma::fci {
namespace {

struct Advance {
  Place displacement;
  double length = 0;
};

Advance advance(const CylindricalField& field, Place at, double phi, double dphi) {
  const auto slope = [&](Place offset, double fraction) {
    const Cylindrical b = field(at + fraction * offset, phi + fraction * dphi);
    const double scale = dphi * (at + fraction * offset).real() / b.toroidal;
    return Advance{scale * b.poloidal, std::abs(scale) * b.strength()};
  };
  const Advance k1 = slope(0, 0);
  const Advance k2 = slope(k1.displacement, 0.5);
  const Advance k3 = slope(k2.displacement, 0.5);
  const Advance k4 = slope(k3.displacement, 1);
  return {(k1.displacement + 2.0 * (k2.displacement + k3.displacement) + k4.displacement) / 6.0,
          (k1.length + 2 * (k2.length + k3.length) + k4.length) / 6};
}

/// The share of a step that lies within the region.
double share_inside(const Region& region, Place from, Place displacement) {
  double share = 0;
  for (double part = 0.5; part > 1e-4; part /= 2) share += region(from + (share + part) * displacement) ? part : 0;
  return share;
}

}  // namespace

Track track_line(const CylindricalField& field, Place start, double dphi, std::int64_t steps, const Region& region) {
  Track track{{start}};
  for (std::int64_t step = 0; step < steps && track.is_confined; ++step) {
    const Place at = track.places.back();
    const auto [displacement, length] = advance(field, at, step * dphi, dphi);
    if (!std::isfinite(length)) return {track.places, track.length, false};
    track.is_confined = !region || region(at + displacement);
    const double share = track.is_confined ? 1 : share_inside(region, at, displacement);
    track.places.push_back(at + share * displacement);
    track.length += share * length;
  }
  return track;
}

Track track_both_ways(const CylindricalField& field, Place start, int most_turns, const Region& region) {
  constexpr std::int64_t steps_in_turn = 96;
  const Track ahead = track_line(field, start, Grid::turn / steps_in_turn, most_turns * steps_in_turn, region);
  const Track behind = track_line(field, start, -Grid::turn / steps_in_turn, most_turns * steps_in_turn, region);
  Track whole{{behind.places.rbegin(), behind.places.rend() - 1},
              ahead.length + behind.length,
              ahead.is_confined || behind.is_confined};
  whole.places.insert(whole.places.end(), ahead.places.begin(), ahead.places.end());
  return whole;
}

double winding_rate(const Places& line, const Places& axis, double dphi) {
  const auto offset = [&](std::size_t step) { return line[step] - axis[step % axis.size()]; };
  double angle = 0;
  double weights = 0;
  for (std::size_t step = 1; step < line.size(); ++step) {
    const double t = 1.0 * step / line.size();
    const double weight = std::exp(-1 / (t * (1 - t)));
    angle += weight * std::arg(offset(step) * std::conj(offset(step - 1)));
    weights += weight;
  }
  return angle / (weights * dphi);
}

bool encloses(const Places& polygon, Place at) {
  bool inside = false;
  Place from = polygon.back();
  for (const Place& to : polygon) {
    const bool straddles = (from.imag() > at.imag()) != (to.imag() > at.imag());
    if (straddles && (cross(to - from, at - from) > 0) == (to.imag() > from.imag())) inside = !inside;
    from = to;
  }
  return inside;
}

double first_crossing(const Places& polygon, Place origin, Place direction) {
  double nearest = std::numeric_limits<double>::infinity();
  Place from = polygon.back() - origin;
  for (const Place& corner : polygon) {
    const Place to = corner - origin;
    if ((cross(direction, from) > 0) != (cross(direction, to) > 0)) {
      const double t = cross(from, to) / cross(direction, to - from);
      if (t > 0) nearest = std::min(nearest, t);
    }
    from = to;
  }
  return nearest;
}

Places sampled(const Contour& contour, std::int64_t count) {
  Places places;
  for (std::int64_t j = 0; j < count; ++j) places.push_back(contour(Grid::turn * j / count));
  return places;
}

double volume_of_revolution(const Contour& contour) {
  constexpr std::int64_t corners = 4096;
  const Places polygon = sampled(contour, corners);
  double moment = 0;
  Place from = polygon.back();
  for (const Place& to : polygon) {
    moment += (from + to).real() * cross(from, to) / 6;
    from = to;
  }
  return Grid::turn * std::abs(moment);
}

}  // namespace wholestep::plasma::fci
