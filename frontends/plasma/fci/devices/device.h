#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <numbers>
#include <variant>
#include <vector>

// Real devices as their files describe them, in metres, teslas and amperes. (R, phi, Z) is right-handed.

namespace wholestep::plasma::fci {

/// R + i Z.
using Place = std::complex<double>;
using Cartesian = std::array<double, 3>;

/// Evenly spaced points in (R, Z), from one corner to the opposite one.
struct Rectangle {
  Place lower;
  Place upper;
  std::int64_t columns = 0;
  std::int64_t rows = 0;

  [[nodiscard]] bool contains(Place at, double margin = 0) const {
    return at.real() >= lower.real() - margin && at.real() <= upper.real() + margin &&
           at.imag() >= lower.imag() - margin && at.imag() <= upper.imag() + margin;
  }
  [[nodiscard]] Place spacing() const {
    return {(upper - lower).real() / (columns - 1), (upper - lower).imag() / (rows - 1)};
  }
  [[nodiscard]] Place node(std::int64_t column, std::int64_t row) const {
    return lower + Place(column * spacing().real(), row * spacing().imag());
  }
};

/// A tokamak's equilibrium, in whichever convention its code has.
struct Geqdsk {
  Rectangle grid;
  /// R varies fastest.
  std::vector<double> psi;
  double psi_axis = 0;
  double psi_boundary = 0;
  Place axis;
  double vacuum_field = 0;
  double current = 0;
  /// F = R B_phi and q, at even steps of psi from the axis to the boundary.
  std::vector<double> f;
  std::vector<double> q;
  std::vector<Place> limiter;
};

/// Nested surfaces, at even steps of the normalised toroidal flux s.
struct Vmec {
  /// [surface][mode]: the quantity is the real part of the sum of these times exp(i (m theta - n phi)).
  using Harmonics = std::vector<std::vector<std::complex<double>>>;

  int periods = 1;
  std::vector<int> m;
  /// It includes the number of periods.
  std::vector<int> n;
  Harmonics radius;
  Harmonics height;
  /// Half-way between the surfaces, so it has one row fewer.
  Harmonics lambda;
  std::vector<double> iota;
  /// The derivative by s of the toroidal flux.
  std::vector<double> flux_slope;
  double axis_field = 0;
};

struct Coil {
  /// Round a closed loop. The first is not repeated.
  std::vector<Cartesian> points;
  /// For a smooth curve, its derivative by the index at each point. Empty for a polygon.
  std::vector<Cartesian> tangents;
  double current = 0;
};

/// All the coils of the torus.
struct Coils {
  int periods = 1;
  std::vector<Coil> coils;
};

/// One period of a field, on planes from phi = 0.
struct FieldGrid {
  int periods = 1;
  std::int64_t planes = 0;
  Rectangle grid;
  /// B_R, B_phi and B_Z, each as [plane, row, column].
  std::array<std::vector<double>, 3> components;
};

using MagneticDevice = std::variant<Geqdsk, Vmec, Coils, FieldGrid>;

/// In H/m, as the codes that write these files have it.
inline constexpr double vacuum_permeability = 4e-7 * std::numbers::pi;

}  // namespace wholestep::plasma::fci
