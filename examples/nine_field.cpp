// The nine-field closure model as a library function, in a limited tokamak. It checks a forward derivative, taken
// through the potential solve, against finite differences, and runs a batch of states under vmap.

#include "frontends/plasma/nine_field.h"

#include <cstdio>
#include <numbers>

namespace {

using Model = ws::plasma::NineField;

constexpr std::int64_t nr = 12;
constexpr std::int64_t nt = 6;
constexpr std::int64_t np = 16;
constexpr double two_pi = 2 * std::numbers::pi;

ws::Tensor index_along(int axis) {
  ws::Shape shape(3, 1);
  shape[axis] = ws::Shape{nr, nt, np}[axis];
  return ws::broadcast_to(ws::reshape(ws::arange(shape[axis], ws::DType::float64), shape), {nr, nt, np});
}

/// Circular surfaces with magnetic shear. A limiter cuts the outer three rows, between the last plane and the first.
ws::plasma::NineFieldGrid limited_tokamak() {
  const ws::Tensor r = 0.2 + 0.8 / nr * (index_along(0) + 0.5);
  const ws::Tensor major_radius = 3 + r * ws::cos(two_pi / np * index_along(2));
  const ws::Tensor transform = 1 / (1.2 + 2 * r * r);
  const auto map = [&](int direction, std::int64_t last_plane) -> ws::plasma::PlaneMap {
    const ws::Tensor limited = (index_along(0) >= nr - 3) & (index_along(1) == last_plane);
    return {index_along(0), index_along(2) + direction * transform * np / nt, ws::astype(limited, r.dtype())};
  };
  return {.h_r = 0.8 / nr,
          .h_t = two_pi / nt,
          .h_p = two_pi / np,
          .jacobian = r * major_radius,
          .field_strength = 3 / major_radius,
          .g_rr = 1.0,
          .g_pp = 1 / (r * r),
          .forward = map(1, nt - 1),
          .backward = map(-1, 0)};
}

/// A helical ripple on uniform profiles.
Model::State rippled(double phase) {
  const auto wave = [&](int m) {
    const ws::Tensor helix = two_pi * (m * index_along(2) / np - index_along(1) / nt);
    return 0.1 * ws::sin(helix + 0.3 * m * index_along(0) + phase);
  };
  return {.n_i = 1 + wave(1),
          .n_e = 1 + wave(1),
          .n_n = 0.2 * (1 + wave(2)),
          .p_i = 0.1 * (1 + wave(3)),
          .p_e = 0.15 * (1 + wave(2)),
          .p_n = 0.01 * (1 + wave(1)),
          .m_i = 0.5 * wave(2),
          .m_n = 0.1 * wave(3),
          .w = wave(2)};
}

/// The largest difference in any field, relative to the size of that field.
double difference(const Model::State& ours, const Model::State& expected) {
  double worst = 0;
  const auto compare = [&](const ws::Tensor& a, const ws::Tensor& b) {
    worst = ws::maximum(worst, ws::max(ws::abs(a - b)) / ws::max(ws::abs(b))).item();
    return a;
  };
  std::ignore = ws::tree_map(compare, ours, expected);
  return worst;
}

}  // namespace

int main() try {
  const Model model{.grid = limited_tokamak(), .boussinesq = false, .tolerance = 1e-13, .jacobi = true};
  const auto rhs = [&](const Model::State& state) { return model.rates(state, 0.8).rates; };
  const auto rates = ws::compile(rhs);
  const Model::State state = rippled(0);
  const Model::State other = rippled(1);

  // The solve is differentiated implicitly: its tangent is one more solve, whatever the iterations were.
  const auto tangent = ws::compile([&](const Model::State& x, const Model::State& dx) { return ws::jvp(rhs, x, dx); });
  constexpr double h = 1e-5;
  const auto rates_at = [&](double step) {
    return rates(ws::tree_map([&](const ws::Tensor& x, const ws::Tensor& dx) { return x + step * dx; }, state, other));
  };
  const auto slope = [](const ws::Tensor& ahead, const ws::Tensor& behind) { return (ahead - behind) / (2 * h); };
  std::printf("jvp against central differences: %.2e\n",
              difference(tangent(state, other).second, ws::tree_map(slope, rates_at(h), rates_at(-h))));

  // Each member of a batch has a solve of its own, which ends when that member has converged.
  const auto stacked = [](const ws::Tensor& a, const ws::Tensor& b) { return ws::stack({a, b}); };
  const Model::State batch = ws::compile(ws::vmap(rhs))(ws::tree_map(stacked, state, other));
  std::printf("vmap against separate calls:     %.2e\n",
              difference(batch, ws::tree_map(stacked, rates(state), rates(other))));
} catch (const ws::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
