#include "frontends/equations/line.h"

#include <algorithm>
#include <numeric>

namespace wholestep::equations {
namespace {

/// The corrections to the measure fall 26-fold from cell to cell.
constexpr std::int64_t corrected_cells = 16;

/// Lagrange's weights of values at these points, for the value or the slope at x.
std::vector<double> weights_at(double x, const std::vector<double>& points, bool of_slope) {
  std::vector<double> weights;
  for (const double own : points) {
    double value = 1;
    double slope = 0;
    for (const double other : points) {
      if (other == own) continue;
      slope = (slope * (x - other) + value) / (own - other);
      value *= (x - other) / (own - other);
    }
    weights.push_back(of_slope ? slope : value);
  }
  return weights;
}

/// In cells from the wall.
std::vector<double> centres(int count) {
  std::vector<double> points(count);
  std::iota(points.begin(), points.end(), 0.5);
  return points;
}

/// The wall, after the cells of the polynomial through it.
std::vector<double> closure_points(int order) {
  std::vector<double> points = centres(order == 2 ? 1 : 4);
  points.push_back(0);
  return points;
}

/// The sum over the cells behind the first of weight * (f - f[0]), which is exactly zero for a uniform field.
Tensor departure(const Line& line, const Tensor& f, bool high, std::span<const double> weights) {
  Tensor total = zeros_like(line.layer(f, high));
  for (std::size_t i = 1; i < weights.size(); ++i) {
    const Tensor part = weights[i] * (line.layer(f, high, static_cast<std::int64_t>(i)) - line.layer(f, high));
    total = i == 1 ? part : total + part;
  }
  return total;
}

/// The outward slope is gain * (value - f[0]) + offset.
struct Closure {
  double gain;
  Tensor offset;
};

Closure closure_of(const Line& line, const Tensor& f, bool high) {
  const std::vector<double> weights = weights_at(0, closure_points(line.order), true);
  return {-weights.back() / line.spacing,
          departure(line, f, high, std::span(weights).first(weights.size() - 1)) * (-1 / line.spacing)};
}

/// Half the change across each cell. A bound is the change to a neighbour or to the wall.
Tensor limited(const Tensor& from_below, const Tensor& to_above, const Tensor& central) {
  const Tensor size = minimum(minimum(abs(from_below), abs(to_above)), abs(central));
  return where(from_below * to_above > 0, where(to_above > 0, size, -size), 0);
}

}  // namespace

Tensor Line::layer(const Tensor& f, bool high, std::int64_t depth) const {
  const std::int64_t i = high ? f.shape()[axis] - 1 - depth : depth;
  return slice(f, axis, i, i + 1);
}

Wall Line::dirichlet(const Tensor& f, bool high, const Tensor& value) const {
  const auto [gain, offset] = closure_of(*this, f, high);
  return {broadcast_to(value, offset.shape()), gain * (value - layer(f, high)) + offset};
}

Wall Line::neumann(const Tensor& f, bool high, const Tensor& slope) const {
  const auto [gain, offset] = closure_of(*this, f, high);
  return {layer(f, high) + (slope - offset) * (1 / gain), broadcast_to(slope, offset.shape())};
}

Wall Line::robin(const Tensor& f, bool high, const Tensor& a, const Tensor& b, const Tensor& c) const {
  const auto [gain, offset] = closure_of(*this, f, high);
  const Tensor step = (c - a * layer(f, high) - b * offset) / (a + gain * b);
  return {layer(f, high) + step, gain * step + offset};
}

Wall Line::continued(const Tensor& f, bool high) const {
  return {layer(f, high) + departure(*this, f, high, weights_at(0, centres(order), false)),
          departure(*this, f, high, weights_at(0, centres(order + 1), true)) * (-1 / spacing)};
}

Tensors Line::around_faces(const Tensor& f, const Ends& ends) const {
  Tensors around;
  if (is_periodic) {
    for (int i = 0; i < order; ++i) around.push_back(roll(f, order / 2 - i, axis));
    return around;
  }
  const auto ghost = [&](bool high) {
    const std::vector<double> weights = weights_at(-0.5, closure_points(order), false);
    return layer(f, high) + weights.back() * (ends.at(high ? 1 : 0) - layer(f, high)) +
           departure(*this, f, high, std::span(weights).first(weights.size() - 1));
  };
  const Tensor padded = order == 2 ? f : concatenate({ghost(false), f, ghost(true)}, axis);
  for (int i = 0; i < order; ++i) around.push_back(slice(padded, axis, i, i + cells - 1));
  return around;
}

Tensor Line::between(const Tensor& inner, const Ends& ends) const {
  if (is_periodic) return inner;
  Shape thin = inner.shape();
  thin[axis] = 1;
  return concatenate({broadcast_to(ends[0], thin), inner, broadcast_to(ends[1], thin)}, axis);
}

Tensor Line::with_ends(const Tensor& on_faces, const Ends& ends) const {
  return between(slice(on_faces, axis, 1, cells), ends);
}

Line::Ends Line::ends_of(const Tensor& on_faces) const { return {layer(on_faces, false), layer(on_faces, true)}; }

Tensor Line::face_values(const Tensor& f, const Ends& ends) const {
  const Tensors x = around_faces(f, ends);
  return between(order == 2 ? 0.5 * (x[0] + x[1]) : (9 * (x[1] + x[2]) - (x[0] + x[3])) * (1.0 / 16), ends);
}

Tensor Line::face_slopes(const Tensor& f, const Walls& walls) const {
  const Tensors x = around_faces(f, {walls[0].value, walls[1].value});
  const Tensor inner =
      order == 2 ? (x[1] - x[0]) * (1 / spacing) : (27 * (x[2] - x[1]) - (x[3] - x[0])) * (1 / (24 * spacing));
  return is_periodic ? inner : between(inner, {-walls[0].slope, walls[1].slope});
}

Line::Ends Line::beside_faces(const Tensor& f, const Ends& ends) const {
  if (is_periodic) {
    const Tensor from_below = f - roll(f, 1, axis);
    const Tensor to_above = roll(f, -1, axis) - f;
    const Tensor half = limited(from_below, to_above, 0.25 * (from_below + to_above));
    return {roll(f + half, 1, axis), f - half};
  }
  const Tensor inner = diff(f, 1, axis);
  const Ends to_walls{layer(f, false) - ends[0], ends[1] - layer(f, true)};
  const Tensor bounds = between(inner, to_walls);
  const Tensor steps = between(inner, {2 * to_walls[0], 2 * to_walls[1]});
  const Tensor half = limited(slice(bounds, axis, 0, cells), slice(bounds, axis, 1, cells + 1),
                              0.25 * (slice(steps, axis, 0, cells) + slice(steps, axis, 1, cells + 1)));
  const auto wall = [&](int end) { return broadcast_to(ends.at(end), to_walls[0].shape()); };
  return {concatenate({wall(0), f + half}, axis), concatenate({f - half, wall(1)}, axis)};
}

Tensor Line::divergence(const Tensor& flux) const {
  const Tensor net = is_periodic ? roll(flux, -1, axis) - flux : diff(flux, 1, axis);
  if (order == 2) return net * (1 / spacing);
  Tensor bend = is_periodic ? roll(net, 1, axis) - 2 * net + roll(net, -1, axis) : diff(net, 2, axis);
  if (!is_periodic) bend = concatenate({layer(bend, false), bend, layer(bend, true)}, axis);
  return (net - bend * (1.0 / 24)) * (1 / spacing);
}

// `divergence` multiplies the net fluxes by 1 - S / 24, so the weights solve w = 1 + transpose(S) w / 24.
Tensor Line::measure(int rank) const {
  if (is_periodic || order == 2) return astype(spacing, DType::float64);
  const std::int64_t count = std::min(cells, 2 * corrected_cells);
  std::vector<double> weights(count, 1);
  for (int iteration = 0; iteration < 40; ++iteration) {
    std::vector<double> next(count, 1);
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t middle = std::clamp<std::int64_t>(i, 1, count - 2);
      for (const int k : {-1, 0, 1}) next[middle + k] += weights[i] * (k == 0 ? -2 : 1) / 24;
    }
    weights = next;
  }
  const Tensor ends = Array({count}, weights);
  Shape along(rank, 1);
  along[axis] = cells;
  return spacing *
         reshape(concatenate({slice(ends, 0, 0, count / 2), ones({cells - count}), slice(ends, 0, count / 2, count)}),
                 along);
}

Tensor Line::second_derivative(const Tensor& angle) const {
  const Tensor slope = order == 2 ? 2 * sin(angle / 2) : (27 * sin(angle / 2) - sin(1.5 * angle)) / 12;
  return -square(slope / spacing);
}

}  // namespace wholestep::equations
