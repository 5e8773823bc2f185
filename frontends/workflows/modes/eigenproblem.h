#pragma once

#include <wholestep/array.h>

#include <complex>
#include <functional>
#include <optional>
#include <vector>

// The eigenvalues with the greatest real parts, of a real matrix on fields that is known by its action.

namespace wholestep::workflows {

/// Of the fastest rate. A Jacobian that varies by less from point to point counts as homogeneous.
inline constexpr double eigenvalue_resolution = 1e-12;

/// Both maps take and give float64 arrays of the shape: the fields, and then the grid.
struct LinearisedRates {
  Shape shape;
  std::function<Array(const Array&)> jacobian;
  /// On to the fields that a state can hold. The Jacobian is zero on the others, which are no modes.
  std::function<Array(const Array&)> project;
  /// Roughly the largest |eigenvalue|.
  double fastest_rate = 0;
};

struct Eigenmode {
  std::complex<double> value;
  /// In complex128, with 1 as its largest entry.
  Array fields;
  /// If it is a wave: how many times it turns along each axis.
  Shape wave;
};

struct Spectrum {
  /// By falling real part, and then imaginary part.
  std::vector<Eigenmode> modes;
  /// Where all the modes are waves: the eigenvalues of each, by falling real part along the first axis. Along the
  /// others the number of turns rises from `first_wave`.
  std::optional<Array> dispersion;
  Shape first_wave;
  const char* method = "";
};

/// There are fewer if the state has fewer. It is an Error if the iteration does not converge.
[[nodiscard]] Spectrum leading_modes(const LinearisedRates& rates, std::int64_t count);

}  // namespace wholestep::workflows
