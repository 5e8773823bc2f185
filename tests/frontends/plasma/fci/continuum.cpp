#include "tests/frontends/plasma/fci/continuum.h"

#include <cmath>
#include <complex>

#include "tests/support/numbers.h"

namespace wholestep::testing::continuum {
namespace {

constexpr double major_radius = 3;
constexpr double elongation = 0.35;
constexpr double iota = 0.9;
constexpr double field_scale = 3;

double inner(const Point& u, const Point& v) { return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]; }

Point outer(const Point& u, const Point& v) {
  return {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
}

/// Vectors at a point, by their components along R, the toroidal direction and Z.
struct Frame {
  std::array<Point, 3> tangents;
  double jacobian;
  double strength;
  Point unit;

  explicit Frame(const Point& p) {
    const auto& [x, y, z] = p;
    using Complex = std::complex<double>;
    const Complex turn = std::polar(1.0, z);
    const Complex by_x = turn * Complex((1 + elongation) * std::cos(y), (1 - elongation) * std::sin(y));
    const Complex by_y = turn * x * Complex(-(1 + elongation) * std::sin(y), (1 - elongation) * std::cos(y));
    const Complex by_z = Complex(0, x) * by_x;
    const double radius = major_radius + x * by_x.real();
    tangents = {{{by_x.real(), 0, by_x.imag()}, {by_y.real(), 0, by_y.imag()}, {by_z.real(), radius, by_z.imag()}}};
    jacobian = (1 - elongation * elongation) * x * radius;
    for (int i = 0; i < 3; ++i) unit[i] = field_scale / jacobian * (iota * tangents[1][i] + tangents[2][i]);
    strength = std::sqrt(inner(unit, unit));
    for (double& component : unit) component /= strength;
  }

  /// The gradient of one coordinate. The coordinates are left-handed.
  Point normal(int axis) const {
    Point n = outer(tangents[(axis + 1) % 3], tangents[(axis + 2) % 3]);
    for (double& component : n) component /= -jacobian;
    return n;
  }
};

Point gradient(const Function& f, const Point& p, const Frame& frame) {
  Point total{};
  for (int axis = 0; axis < 3; ++axis) {
    const double change = slope(f, p, axis);
    const Point normal = frame.normal(axis);
    for (int i = 0; i < 3; ++i) total[i] += change * normal[i];
  }
  return total;
}

/// Of a vector field that is given by its contravariant components.
double divergence(const std::function<double(const Point&, int)>& component, const Point& p) {
  double total = 0;
  for (int axis = 0; axis < 3; ++axis) {
    total += slope([&](const Point& q) { return jacobian(q) * component(q, axis); }, p, axis);
  }
  return total / jacobian(p);
}

}  // namespace

double jacobian(const Point& p) { return Frame(p).jacobian; }

double slope(const Function& f, const Point& p, int axis) {
  constexpr double step = 1e-4;
  Point ahead = p;
  Point behind = p;
  ahead[axis] += step;
  behind[axis] -= step;
  return (f(ahead) - f(behind)) / (2 * step);
}

// The bracket and the curvature have the sign of the mirror image, in which the coordinates would be right-handed.

double bracket(const Function& f, const Function& h, const Point& p) {
  const Frame frame(p);
  return -inner(frame.unit, outer(gradient(f, p, frame), gradient(h, p, frame)));
}

// curl(b / B) . grad(f) = div(b / B x grad(f)).
double curvature(const Function& f, const Point& p) {
  const auto drift = [&](const Point& q, int axis) {
    const Frame frame(q);
    return inner(frame.normal(axis), outer(frame.unit, gradient(f, q, frame))) / frame.strength;
  };
  return -Frame(p).strength / 2 * divergence(drift, p);
}

double parallel_gradient(const Function& f, const Point& p) {
  const Frame frame(p);
  return inner(frame.unit, gradient(f, p, frame));
}

// div(B) = 0, so div(f b) = B b . grad(f / B).
double parallel_divergence(const Function& f, const Point& p) {
  return Frame(p).strength * parallel_gradient([&](const Point& q) { return f(q) / Frame(q).strength; }, p);
}

double perpendicular_gradient(const Function& f, const Point& p, int axis) {
  const Frame frame(p);
  return inner(frame.normal(axis), outer(outer(frame.unit, gradient(f, p, frame)), frame.unit));
}

double perpendicular_laplacian(const Function& f, const Point& p) {
  return divergence([&](const Point& q, int axis) { return perpendicular_gradient(f, q, axis); }, p);
}

double parallel_laplacian(const Function& f, const Point& p) {
  return parallel_divergence([&](const Point& q) { return parallel_gradient(f, q); }, p);
}

Tensor sample(const Function& f, const plasma::fci::Vector& coordinates) {
  const std::vector<double> xs = elements(coordinates[0]);
  const std::vector<double> ys = elements(coordinates[1]);
  const std::vector<double> zs = elements(coordinates[2]);
  std::vector<double> values;
  for (const double x : xs) {
    for (const double y : ys) {
      for (const double z : zs) values.push_back(f({x, y, z}));
    }
  }
  return Array({std::ssize(xs), std::ssize(ys), std::ssize(zs)}, values);
}

}  // namespace wholestep::testing::continuum
