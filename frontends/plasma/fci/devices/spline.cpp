#include "frontends/plasma/fci/devices/spline.h"

#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>

namespace wholestep::plasma::fci {
namespace {

/// [derivative][B-spline][power of the position within a cell].
constexpr double basis[3][4][4] = {
    {{1. / 6, -0.5, 0.5, -1. / 6}, {2. / 3, 0, -1, 0.5}, {1. / 6, 0.5, 0.5, -0.5}, {0, 0, 0, 1. / 6}},
    {{-0.5, 1, -0.5, 0}, {0, -2, 1.5, 0}, {0.5, 1, -1.5, 0}, {0, 0, 0.5, 0}},
    {{1, -1, 0, 0}, {-2, 3, 0, 0}, {1, -3, 0, 0}, {0, 1, 0, 0}}};

std::int64_t padded_extent(const Spline::Axis& axis) {
  if (axis.nodes == 1) return 1;
  return axis.nodes + (axis.periodic ? 3 : 2);
}

/// Solves c[i - 1] + 4 c[i] + c[i + 1] = 6 f[i] as a recursive filter each way. Each starts far enough back to have
/// forgotten its start.
std::vector<double> periodic_coefficients(std::vector<double> f) {
  constexpr std::int64_t memory = 30;
  const double pole = std::numbers::sqrt3 - 2;
  const std::int64_t n = std::ssize(f);
  for (int pass = 0; pass < 2; ++pass) {
    double state = 0;
    for (std::int64_t i = memory * (n - 1); i < memory * n; ++i) state = f[i % n] + pole * state;
    for (double& value : f) value = state = value + pole * state;
    std::ranges::reverse(f);
  }
  std::vector<double> c(n + 3);
  for (std::int64_t i = 0; i < n + 3; ++i) c[i] = -6 * pole * f[(i + n - 1) % n];
  return c;
}

/// One cubic spans the first two cells, so the second difference of f gives the coefficient between them.
std::vector<double> not_a_knot_coefficients(const std::vector<double>& f) {
  const std::int64_t n = std::ssize(f);
  std::vector<double> padded(n + 2);
  double* c = padded.data() + 1;
  for (const std::int64_t i : {std::int64_t{1}, n - 2}) c[i] = f[i] - (f[i - 1] - 2 * f[i] + f[i + 1]) / 6;
  std::vector<double> upper(n);
  for (std::int64_t i = 2; i < n - 2; ++i) {
    upper[i] = 1 / (4 - upper[i - 1]);
    c[i] = (6 * f[i] - c[i - 1]) * upper[i];
  }
  for (std::int64_t i = n - 3; i >= 2; --i) c[i] -= upper[i] * c[i + 1];
  for (const std::int64_t i : {1, 0}) c[i - 1] = 6 * f[i] - 4 * c[i] - c[i + 1];
  for (const std::int64_t i : {n - 2, n - 1}) c[i + 1] = 6 * f[i] - 4 * c[i] - c[i - 1];
  return padded;
}

/// Along the middle axis of [any, nodes, inner].
std::vector<double> coefficients_along(const Spline::Axis& axis, const std::vector<double>& values,
                                       std::int64_t inner) {
  const std::int64_t lines = std::ssize(values) / axis.nodes;
  const std::int64_t extent = padded_extent(axis);
  std::vector<double> result(lines * extent);
  std::vector<double> f(axis.nodes);
  for (std::int64_t line = 0; line < lines; ++line) {
    const auto [outer, offset] = std::div(line, inner);
    for (std::int64_t i = 0; i < axis.nodes; ++i) f[i] = values[(outer * axis.nodes + i) * inner + offset];
    const std::vector<double> c = axis.periodic ? periodic_coefficients(f) : not_a_knot_coefficients(f);
    for (std::int64_t i = 0; i < extent; ++i) result[(outer * extent + i) * inner + offset] = c[i];
  }
  return result;
}

template <class Real>
Real weight_of(const Spline::Axis& axis, int order, int which, const Real& t) {
  const auto& [c0, c1, c2, c3] = basis[order][which];
  const double scale = order == 0 ? 1 : std::pow(axis.spacing, -order);
  return ((scale * c3 * t + scale * c2) * t + scale * c1) * t + scale * c0;
}

/// Those of the B-splines that cover a coordinate, from the first.
struct Weights {
  std::int64_t first = 0;
  int count = 1;
  std::array<double, 4> values{1};
};

Weights weights_at(const Spline::Axis& axis, double coordinate, int order) {
  if (axis.nodes == 1) return {.values = {order == 0 ? 1.0 : 0.0}};
  double position = (coordinate - axis.first) / axis.spacing;
  if (axis.periodic) position -= axis.nodes * std::floor(position / axis.nodes);
  // Written so that NaN has a cell too.
  const double cell = position > 0 ? std::min(std::floor(position), padded_extent(axis) - 4.0) : 0;
  Weights weights{static_cast<std::int64_t>(cell), 4};
  for (int k = 0; k < 4; ++k) weights.values[k] = weight_of(axis, order, k, position - cell);
  return weights;
}

struct TensorWeights {
  Tensor first;
  std::vector<Tensor> values;
};

TensorWeights weights_at(const Spline::Axis& axis, const Tensor& coordinate, int order) {
  const Tensor position = (coordinate - axis.first) / axis.spacing;
  const Tensor cell = axis.periodic ? floor(position) : clip(floor(position), 0, axis.nodes - 2);
  TensorWeights weights{astype(axis.periodic ? cell % axis.nodes : cell, DType::int32)};
  for (int k = 0; k < 4; ++k) weights.values.push_back(weight_of(axis, order, k, position - cell));
  return weights;
}

/// The sum of weights[k] term(k).
template <class Term>
Tensor weighted(const std::vector<Tensor>& weights, const Term& term) {
  Tensor total = weights[0] * term(0);
  for (int k = 1; k < 4; ++k) total = total + weights[k] * term(k);
  return total;
}

bool varies_only_along(const Tensor& coordinate, int axis) {
  return coordinate.ndim() == 0 || (coordinate.ndim() == 3 && coordinate.shape()[axis] == coordinate.size());
}

}  // namespace

Spline::Axis Spline::Axis::between(double first, double last, std::int64_t nodes) {
  return {nodes, first, (last - first) / (nodes - 1)};
}

Spline::Axis Spline::Axis::around(double period, std::int64_t nodes) { return {nodes, 0, period / nodes, true}; }

Spline::Spline(const Axes& axes, std::vector<double> values) : axes_(axes) {
  std::int64_t inner = 1;
  for (int a = 2; a >= 0; --a) {
    if (axes[a].nodes > 1) values = coefficients_along(axes[a], values, inner);
    inner *= padded_extent(axes[a]);
  }
  keep(values);
}

void Spline::keep(const std::vector<double>& coefficients) {
  coefficients_ = Array({padded_extent(axes_[0]), padded_extent(axes_[1]), padded_extent(axes_[2])}, coefficients);
  elements_ = coefficients_.array().values<double>();
}

double Spline::at(const Point& point, const Orders& orders) const {
  const Weights x = weights_at(axes_[0], point[0], orders[0]);
  const Weights y = weights_at(axes_[1], point[1], orders[1]);
  const Weights z = weights_at(axes_[2], point[2], orders[2]);
  const std::int64_t rows = padded_extent(axes_[1]);
  const std::int64_t columns = padded_extent(axes_[2]);
  double total = 0;
  for (int i = 0; i < x.count; ++i) {
    for (int j = 0; j < y.count; ++j) {
      const double* c = &elements_[((x.first + i) * rows + y.first + j) * columns + z.first];
      const auto& w = z.values;
      total += x.values[i] * y.values[j] *
               (z.count == 1 ? w[0] * c[0] : w[0] * c[0] + w[1] * c[1] + w[2] * c[2] + w[3] * c[3]);
    }
  }
  return total;
}

Tensor Spline::operator()(const Vector& point, const Orders& orders) const {
  bool is_lattice = true;
  bool has_axes = false;
  for (int a = 0; a < 3; ++a) {
    if (axes_[a].nodes == 1) continue;
    is_lattice = is_lattice && varies_only_along(point[a], a);
    has_axes = has_axes || point[a].ndim() > 0;
  }
  return is_lattice && has_axes ? on_lattice(point, orders) : at_scattered(point, orders);
}

// The coordinates of a grid are an outer product, so one axis can be done at a time.
Tensor Spline::on_lattice(const Vector& point, const Orders& orders) const {
  Tensor values = coefficients_;
  for (int a = 0; a < 3; ++a) {
    if (axes_[a].nodes == 1) continue;
    const TensorWeights weights = weights_at(axes_[a], point[a], orders[a]);
    const Tensor first = reshape(weights.first, {-1});
    values = weighted(weights.values, [&](int k) { return take(values, first + k, a, Indices::clip); });
  }
  return values;
}

// The four terms along the first axis are written out. Those along the others lie on new axes, to keep the code short.
Tensor Spline::at_scattered(const Vector& point, const Orders& orders) const {
  const Shape& extents = coefficients_.shape();
  const std::array strides{extents[1] * extents[2], extents[2], std::int64_t{1}};
  const TensorWeights across = weights_at(axes_[0], point[0], orders[0]);
  const Shape shape = (point[0] + point[1] + point[2]).shape();
  Tensor first = broadcast_to(across.first * strides[0], shape);
  std::vector<std::vector<Tensor>> later;
  for (int a = 1; a < 3; ++a) {
    if (axes_[a].nodes == 1) continue;
    const TensorWeights weights = weights_at(axes_[a], point[a], orders[a]);
    Shape leading(first.ndim() + 1, 1);
    leading[0] = 4;
    first = first + (weights.first + reshape(arange(4, DType::int32), leading)) * strides[a];
    later.push_back(weights.values);
  }
  const Tensor flat = reshape(coefficients_, {-1});
  Tensor values = weighted(across.values, [&](int k) { return take(flat, first + k * strides[0], 0, Indices::clip); });
  for (; !later.empty(); later.pop_back()) {
    const Shape rest(values.shape().begin() + 1, values.shape().end());
    values = weighted(later.back(), [&](int k) { return reshape(slice(values, 0, k, k + 1), rest); });
  }
  return values;
}

void Spline::append_to(std::vector<double>& numbers) const {
  for (const auto& [nodes, first, spacing, periodic] : axes_) {
    numbers.insert(numbers.end(), {static_cast<double>(nodes), first, spacing, periodic ? 1.0 : 0.0});
  }
  numbers.insert(numbers.end(), elements_.begin(), elements_.end());
}

Spline Spline::take_from(std::span<const double>& numbers) {
  Spline spline;
  std::int64_t count = 1;
  for (Axis& axis : spline.axes_) {
    axis = {static_cast<std::int64_t>(numbers[0]), numbers[1], numbers[2], numbers[3] != 0};
    count *= padded_extent(axis);
    numbers = numbers.subspan(4);
  }
  spline.keep({numbers.begin(), numbers.begin() + count});
  numbers = numbers.subspan(count);
  return spline;
}

}  // namespace wholestep::plasma::fci
