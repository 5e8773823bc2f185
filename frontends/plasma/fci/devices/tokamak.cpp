#include "frontends/plasma/fci/devices/tokamak.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>

namespace wholestep::plasma::fci {
namespace {

constexpr std::int64_t rays_of_core = 1024;

Spline normalised_flux(const Geqdsk& file) {
  if (file.psi_boundary == file.psi_axis) throw InputError("psi is the same on the axis as at the boundary");
  std::vector<double> values = file.psi;
  for (double& value : values) value = (value - file.psi_axis) / (file.psi_boundary - file.psi_axis);
  const auto& [lower, upper, columns, rows] = file.grid;
  return {{Spline::Axis::between(lower.imag(), upper.imag(), rows),
           Spline::Axis::between(lower.real(), upper.real(), columns)},
          values};
}

Spline profile_of(const std::vector<double>& values) {
  return {{Spline::Axis::between(0, 1, std::ssize(values))}, values};
}

Spline toroidal_function(const Geqdsk& file) {
  const bool is_opposed = file.vacuum_field * file.f.back() < 0;
  std::vector<double> values = file.f;
  for (double& value : values) value *= is_opposed ? -1 : 1;
  if (std::ranges::any_of(values, [&](double value) { return value * values.back() <= 0; })) {
    throw InputError("F = R B_phi vanishes or changes sign, so field lines do not pass from each plane to the next");
  }
  return profile_of(values);
}

/// 1 or 2 pi, if a ratio is near either.
std::optional<double> factor_near(double ratio) {
  for (const double factor : {1.0, Grid::turn}) {
    if (std::abs(std::log(ratio / factor)) < 0.3) return factor;
  }
  return std::nullopt;
}

double mean_round(const Contour& contour, const std::function<double(Place)>& function) {
  constexpr std::int64_t count = 256;
  double total = 0;
  for (const Place& at : sampled(contour, count)) total += function(at);
  return total / count;
}

}  // namespace

Tokamak::Tokamak(const Geqdsk& file)
    : grid_(file.grid), flux_(normalised_flux(file)), f_(toroidal_function(file)), wall_(file.limiter) {
  const std::optional<Stationary> centre = stationary_point_near(file.axis);
  const bool is_there = centre && std::abs(centre->place - file.axis) < std::abs(grid_.spacing());
  if (!is_there || centre->is_saddle || std::abs(flux(centre->place)) > 0.02) {
    throw InputError(fmt::format("psi has no extremum of {:g} near ({:g}, {:g}), where the header puts the axis",
                                 file.psi_axis, file.axis.real(), file.axis.imag()));
  }
  axis_ = centre->place;
  if (wall_.size() < 3) wall_.clear();
  if (!wall_.empty() && !encloses(wall_, axis_)) throw InputError("the limiter does not enclose the magnetic axis");
  std::vector<double> distances;
  for (const Place& at : sampled(surface(1), rays_of_core)) distances.push_back(std::abs(at - axis_));
  core_ = {{Spline::Axis::around(Grid::turn, rays_of_core)}, distances};
  find_x_points();
  settle_convention(file);
}

Place Tokamak::gradient(Place at) const {
  return {flux_.at({at.imag(), at.real()}, {0, 1}), flux_.at({at.imag(), at.real()}, {1, 0})};
}

std::optional<Tokamak::Stationary> Tokamak::stationary_point_near(Place at) const {
  constexpr int most_iterations = 30;
  for (int iteration = 0; iteration < most_iterations && grid_.contains(at); ++iteration) {
    const Spline::Point point{at.imag(), at.real()};
    const Place by_r(flux_.at(point, {0, 2}), flux_.at(point, {1, 1}));
    const Place by_z(by_r.imag(), flux_.at(point, {2, 0}));
    const Place slope = gradient(at);
    const Place step = Place(cross(slope, by_z), cross(by_r, slope)) / cross(by_r, by_z);
    at -= step;
    if (std::abs(step) < 1e-10 * at.real()) return Stationary{at, cross(by_r, by_z) < 0};
  }
  return std::nullopt;
}

void Tokamak::find_x_points() {
  constexpr std::int64_t starts = 24;
  constexpr double near_separatrix = 0.1;
  const Rectangle lattice{grid_.lower, grid_.upper, starts, starts};
  const auto miss = [&](Place at) { return std::abs(flux(at) - 1); };
  for (std::int64_t start = 0; start < starts * starts; ++start) {
    const std::optional<Stationary> found = stationary_point_near(lattice.node(start / starts, start % starts));
    if (!found || !found->is_saddle || miss(found->place) > near_separatrix) continue;
    const auto is_same = [&](Place known) { return std::abs(known - found->place) < std::abs(grid_.spacing()); };
    const bool is_inside = wall_.empty() || encloses(wall_, found->place);
    if (is_inside && std::ranges::none_of(x_points_, is_same)) x_points_.push_back(found->place);
  }
  std::ranges::sort(x_points_, {}, miss);
}

// Each ratio is what psi must be divided by, for the field to have the file's q, or its current by Ampere's law.
void Tokamak::settle_convention(const Geqdsk& file) {
  span_ = std::abs(file.psi_boundary - file.psi_axis);
  const double q = mean_round(surface(0.5), [&](Place at) { return pitch(at); });
  const double circulation =
      Grid::turn * span_ * mean_round(surface(0.98), [&](Place at) {
        const Place outwards = at - axis_;
        return std::norm(gradient(at) * outwards) / (at.real() * (gradient(at) * std::conj(outwards)).real());
      });
  const double ratio_of_q = std::abs(profile_of(file.q).at({0.5})) / q;
  const double ratio_of_current = circulation / (vacuum_permeability * std::abs(file.current));
  const std::optional<double> by_q = factor_near(ratio_of_q);
  const std::optional<double> by_current = factor_near(ratio_of_current);
  if (file.current == 0) {
    throw InputError("the direction of the poloidal field is ambiguous, since the plasma current is given as zero");
  }
  if ((!by_q && !by_current) || (by_q && by_current && by_q != by_current)) {
    throw InputError(fmt::format(
        "it is ambiguous whether psi is in Wb or in Wb/rad (COCOS 11 to 18, or 1 to 8): the file's q asks "
        "for psi to be divided by {:.3g}, and its current by {:.3g}, where both should ask for 1 or for 2 pi",
        ratio_of_q, ratio_of_current));
  }
  span_ = -std::copysign(span_, file.current) / (by_q ? *by_q : *by_current);
}

// The private flux region has the flux of closed surfaces too.
bool Tokamak::is_in_core(Place at) const {
  constexpr double margin = 1.002;
  return flux(at) < 1 && std::abs(at - axis_) < margin * core_.at({-std::arg(at - axis_)});
}

Cylindrical Tokamak::field(Place at) const {
  if (!grid_.contains(at, std::abs(grid_.spacing()))) return {0, std::nan("")};
  const Place slope = span_ * gradient(at);
  return {Place(-slope.imag(), slope.real()) / at.real(), f(is_in_core(at) ? flux(at) : 1) / at.real()};
}

Place Tokamak::on_surface(double level, Place direction) const {
  const double cell = std::abs(grid_.spacing());
  Place step = direction * (cell / 2 / std::abs(direction));
  const auto is_short = [&](Place at) { return flux(at) < level && (gradient(at) * std::conj(step)).real() > 0; };
  Place inner = axis_;
  while (grid_.contains(inner, cell) && is_short(inner + step)) inner += step;
  for (int halving = 0; halving < 12; ++halving) {
    step /= 2;
    if (is_short(inner + step)) inner += step;
  }
  // Beside an X-point, the flux may peak just short of the separatrix's.
  const double before = flux(inner);
  const double after = flux(inner + step);
  if (grid_.contains(inner, cell / 2) && after >= level - 0.02) {
    return after >= level ? inner + step * ((level - before) / (after - before)) : inner;
  }
  throw InputError(fmt::format("the surface of normalised flux {:g} {} near ({:.4g}, {:.4g})", level,
                               grid_.contains(inner) ? "does not close round the axis" : "leaves the grid of psi",
                               inner.real(), inner.imag()));
}

Contour Tokamak::surface(double flux) const {
  return [this, flux](double angle) { return on_surface(flux, std::polar(1.0, -angle)); };
}

double Tokamak::pitch(Place at) const {
  const Place outwards = at - axis_;
  return std::abs(f(flux(at)) / span_) * std::norm(outwards) /
         (at.real() * (gradient(at) * std::conj(outwards)).real());
}

}  // namespace wholestep::plasma::fci
