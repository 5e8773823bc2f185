#include "frontends/plasma/fci/devices/fitted_surfaces.h"

#include <fmt/core.h>
#include <wholestep/linalg.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <optional>

#include "frontends/plasma/fci/grid.h"

namespace wholestep::plasma::fci {
namespace {

using Surface = FittedSurfaces::Surface;

constexpr int highest_mode = 16;
constexpr std::int64_t mode_count = 2 * highest_mode + 1;
constexpr std::int64_t periods_traced = 400;
constexpr int lines_traced = 24;
/// The rms distance of a line from its surface, over that from the axis, beyond which it has no surface.
constexpr double largest_scatter = 0.01;

struct LinearFit {
  Tensor coefficients;
  /// Relative to the values.
  Tensor residual;
};

LinearFit least_squares(const Tensor& design, const Tensor& values) {
  const Tensor adjoint = conj(matrix_transpose(design));
  const Tensor coefficients = cho_solve(cholesky(matmul(adjoint, design)), matmul(adjoint, values));
  return {coefficients, sqrt(sum(square(abs(matmul(design, coefficients) - values))) / sum(square(abs(values))))};
}

Contour fourier_contour(Place axis, const Places& harmonics) {
  return [=](double y) {
    const Place rotation = std::polar(1.0, y);
    Place total = 0;
    for (std::int64_t mode = mode_count - 1; mode >= 0; --mode) total = total * rotation + harmonics[mode];
    return axis + total * std::polar(1.0, -highest_mode * y);
  };
}

/// Whether multiples of this angle leave no gap that a mode could hide in.
bool covers_circle(double angle) {
  std::vector<double> turns{1};
  for (std::int64_t k = 0; k < periods_traced; ++k) turns.push_back(std::fmod(std::abs(k * angle / Grid::turn), 1));
  std::ranges::sort(turns);
  return std::ranges::adjacent_find(turns, [](double a, double b) { return b - a > 1.0 / mode_count; }) == turns.end();
}

/// A line is at y = -iota phi, so one matrix serves every plane, up to a phase.
std::optional<Surface> surface_through(const Places& line, const Places& axis, double dphi) {
  const std::int64_t planes = std::ssize(axis);
  Surface surface{.start = line.front().real(), .iota = winding_rate(line, axis, dphi)};
  const double dy = -surface.iota * dphi;
  if (!covers_circle(dy * planes)) return std::nullopt;
  Places waves;
  Places offsets;
  for (std::int64_t k = 0; k < periods_traced; ++k) {
    for (int m = -highest_mode; m <= highest_mode; ++m) waves.push_back(std::polar(1.0, m * dy * planes * k));
    for (std::int64_t plane = 0; plane < planes; ++plane) offsets.push_back(line[k * planes + plane] - axis[plane]);
  }
  const LinearFit fit =
      least_squares(Array({periods_traced, mode_count}, waves), Array({periods_traced, planes}, offsets));
  if (!(fit.residual.item() < largest_scatter)) return std::nullopt;
  const auto coefficients = fit.coefficients.array().values<Place>();
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    Places& harmonics = surface.harmonics.emplace_back();
    for (std::int64_t mode = 0; mode < mode_count; ++mode) {
      harmonics.push_back(coefficients[mode * planes + plane] * std::polar(1.0, (highest_mode - mode) * dy * plane));
    }
  }
  return surface;
}

/// Over a fan of triangles from the axis, by Gauss's rule of three points along each.
double toroidal_flux(const CylindricalField& field, Place axis, const Contour& contour) {
  const Places polygon = sampled(contour, 512);
  const double offset = std::sqrt(0.15);
  double flux = 0;
  Place from = polygon.back() - axis;
  for (const Place& corner : polygon) {
    const Place to = corner - axis;
    for (const auto& [t, weight] : {std::pair{0.5 - offset, 5. / 18}, {0.5, 8. / 18}, {0.5 + offset, 5. / 18}}) {
      flux += weight * t * cross(from, to) * field(axis + t * (from + to) / 2.0, 0).toroidal;
    }
    from = to;
  }
  return std::abs(flux);
}

/// How far out from the axis lines still stay, by bisection.
double confined_reach(const CylindricalField& field, Place axis, const VacuumField& vacuum) {
  double reach = 0;
  for (double step = vacuum.size; step > vacuum.size / 1000; step /= 2) {
    if (track_line(field, axis + reach + step, vacuum.dphi(), periods_traced * vacuum.planes()).is_confined)
      reach += step;
  }
  return reach;
}

}  // namespace

FittedSurfaces::FittedSurfaces(const VacuumField& vacuum) : axis(vacuum.find_axis()) {
  field = vacuum.near_axis ? vacuum.near_axis(axis) : vacuum.field;
  const double reach = confined_reach(field, axis.front(), vacuum);
  double enclosed = 0;
  for (int line = 1; line <= lines_traced && reach > 0; ++line) {
    const Place start = axis.front() + reach * line / lines_traced;
    const Track track = track_line(field, start, vacuum.dphi(), periods_traced * vacuum.planes());
    if (!track.is_confined) continue;
    std::optional<Surface> surface = surface_through(lines.emplace_back(track.places), axis, vacuum.dphi());
    if (surface) surface->flux = toroidal_flux(field, axis.front(), contour(*surface, 0));
    if (!surface || !(surface->flux > enclosed)) continue;
    enclosed = surfaces.emplace_back(*surface).flux;
  }
  for (Surface& surface : surfaces) surface.flux /= enclosed;
}

Contour FittedSurfaces::contour(const Surface& surface, std::int64_t plane) const {
  return fourier_contour(axis[plane], surface.harmonics[plane]);
}

// Each harmonic is a polynomial in the root of the flux, which vanishes on the axis.
std::function<Contour(double flux, std::int64_t plane)> FittedSurfaces::interpolation() const {
  constexpr std::int64_t degree = 4;
  const std::int64_t count = std::ssize(surfaces);
  if (count <= degree) {
    throw InputError(
        fmt::format("only {} of {} traced lines lie on nested surfaces, and a mesh needs {}, or the "
                    "surfaces of a VMEC file",
                    count, lines_traced, degree + 1));
  }
  Places powers;
  Places values;
  for (const Surface& surface : surfaces) {
    for (int power = 1; power <= degree; ++power) powers.emplace_back(std::pow(surface.flux, power / 2.0));
    for (const Places& harmonics : surface.harmonics) values.insert(values.end(), harmonics.begin(), harmonics.end());
  }
  const std::int64_t width = std::ssize(values) / count;
  const Tensor fit = least_squares(Array({count, degree}, powers), Array({count, width}, values)).coefficients;
  return [fit, width, axis = axis](double flux, std::int64_t plane) {
    const auto coefficients = fit.array().values<Place>().subspan(plane * mode_count);
    Places harmonics(mode_count);
    for (int power = 1; power <= degree; ++power) {
      for (std::int64_t mode = 0; mode < mode_count; ++mode) {
        harmonics[mode] += std::pow(flux, power / 2.0) * coefficients[(power - 1) * width + mode];
      }
    }
    return fourier_contour(axis[plane], harmonics);
  };
}

}  // namespace wholestep::plasma::fci
