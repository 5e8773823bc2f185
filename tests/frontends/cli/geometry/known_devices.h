#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

// Devices whose fields have closed forms, and their files. They share no code with the readers.

namespace wholestep::testing {

using Triple = std::array<double, 3>;
using Scalar = std::function<double(const Triple&)>;
using CartesianField = std::function<Triple(const Triple&)>;

[[nodiscard]] double scalar_product(const Triple& u, const Triple& v);
[[nodiscard]] Triple vector_product(const Triple& u, const Triple& v);
/// By differences over a tiny step.
[[nodiscard]] Triple gradient_of(const Scalar& f, const Triple& at);

/// Solov'ev's psi = 0.3 ((R² - 4)² / 4 + 0.875 Z² (R² - 2.25)). Its axis is at (2, 0) and its X-points at (1.5, ±1).
/// The wall is the rectangle from (1.3, -1.25) to (2.55, 1.25).
namespace solovev {

/// Factors of what a file holds.
struct Convention {
  double psi = 1;
  double f = 1;
  double q = 1;
  double current = 1;
  double vacuum_field = 1;
  /// Of the wall, about the axis.
  double wall = 1;
};

[[nodiscard]] double flux(double r, double z);
/// B_R, B_phi and B_Z.
[[nodiscard]] Triple cylindrical_field(double r, double z);
[[nodiscard]] Triple field(const Triple& at);
[[nodiscard]] double q(double flux);
[[nodiscard]] std::string geqdsk(const Convention& convention = {});
/// With two periods. Its groups are the toroidal field per 2 A and the poloidal field per 4 A.
void write_mgrid(const std::filesystem::path& file);

}  // namespace solovev

/// A rotating ellipse with two periods, an iota of 0.4 + 0.2 s, and a lambda.
namespace ellipse {

[[nodiscard]] Triple field(const Triple& at);
[[nodiscard]] double volume();
/// With some of its scalars replaced. With a `phase`, the torus is turned by that angle, and loses its symmetry.
void write_wout(const std::filesystem::path& file, const std::map<std::string, double>& changes = {}, double phase = 0);

}  // namespace ellipse

}  // namespace wholestep::testing
