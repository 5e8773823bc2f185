#include "frontends/bloch/potential/absorption.h"

#include <wholestep/linalg.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <utility>

#include "frontends/bloch/elements.h"

namespace wholestep::bloch {
namespace {

using std::numbers::pi;

/// In Å.
constexpr double compton_wavelength = 0.0242631024;
constexpr int radius_count = 96;
constexpr int angle_count = 24;
constexpr int node_count = 32;
/// The nodes are Chebyshev's in log(g² + this), since f' is even in g and flattens as g grows.
constexpr double knee = 0.1;
/// The range of b in the clamped model, in Å².
constexpr double least_clamped_b = 0.1;
constexpr double greatest_clamped_b = 4;

struct Ring {
  double radius = 0;
  double area = 0;
};

/// The Legendre polynomial of degree radius_count, and its derivative.
std::pair<double, double> legendre(double x) {
  double previous = 1;
  double value = x;
  for (int n = 2; n <= radius_count; ++n) {
    previous = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * previous) / n);
  }
  return {value, radius_count * (x * value - previous) / (x * x - 1)};
}

/// From the Gauss-Legendre point u in (0, 1), with q = 2u / (1 - u).
Ring ring(int index) {
  double x = -std::cos(pi * (index + 0.75) / (radius_count + 0.5));
  for (int newton_step = 0; newton_step < 5; ++newton_step) {
    const auto [value, slope] = legendre(x);
    x -= value / slope;
  }
  const double u = (1 + x) / 2;
  const double du = 1 / ((1 - x * x) * std::pow(legendre(x).second, 2));
  const double q = 2 * u / (1 - u);
  return {q, 2 * pi * q * 2 * du / ((1 - u) * (1 - u))};
}

const std::vector<Ring>& rings() {
  static const std::vector<Ring> all = [] {
    std::vector<Ring> result;
    for (int i = 0; i < radius_count; ++i) result.push_back(ring(i));
    return result;
  }();
  return all;
}

double ring_weight(int atomic_number, double g_squared, const Ring& ring) {
  const double mean_square = g_squared / 4 + ring.radius * ring.radius;
  double total = 0;
  for (int j = 0; j < angle_count; ++j) {
    const double cross_term = std::sqrt(g_squared) * ring.radius * std::cos(pi / 2 * (j + 0.5) / angle_count);
    total += scattering_factor(atomic_number, mean_square + cross_term) *
             scattering_factor(atomic_number, mean_square - cross_term);
  }
  return compton_wavelength / 2 * ring.area * total / angle_count;
}

std::vector<double> ring_weights(int atomic_number, const std::vector<double>& nodes_squared) {
  std::vector<double> weights;
  for (const double g_squared : nodes_squared) {
    for (const Ring& ring : rings()) weights.push_back(ring_weight(atomic_number, g_squared, ring));
  }
  return weights;
}

/// [nodes, n]: what each node's value counts for at each g².
Tensor interpolation(const AbsorptionTable& table, const Tensor& g_squared) {
  const Tensor gap = log(g_squared + knee) - expand_dims(log(table.nodes_squared + knee), 1);
  const Tensor terms = expand_dims(table.node_weights, 1) / where(gap == 0, 1e-100, gap);
  return terms / sum(terms, 0);
}

}  // namespace

AbsorptionTable tabulate_absorption(std::span<const int> atomic_numbers, double limit) {
  std::vector<double> nodes_squared;
  std::vector<double> node_weights;
  for (int n = 0; n < node_count; ++n) {
    const double angle = pi * (n + 0.5) / node_count;
    nodes_squared.push_back(knee * std::expm1(std::log1p(limit * limit / knee) * (1 - std::cos(angle)) / 2));
    node_weights.push_back(n % 2 == 0 ? std::sin(angle) : -std::sin(angle));
  }
  std::map<int, std::vector<double>> by_element;
  std::vector<double> weights;
  for (const int element : atomic_numbers) {
    if (!by_element.contains(element)) by_element[element] = ring_weights(element, nodes_squared);
    weights.insert(weights.end(), by_element[element].begin(), by_element[element].end());
  }
  std::vector<double> radii_squared;
  for (const Ring& ring : rings()) radii_squared.push_back(ring.radius * ring.radius);
  return {.weights = Array({std::ssize(atomic_numbers), node_count, radius_count}, weights),
          .radii_squared = Array({radius_count}, radii_squared),
          .nodes_squared = Array({node_count}, nodes_squared),
          .node_weights = Array({node_count}, node_weights)};
}

Tensor absorptive_factors(const AbsorptionTable& table, AbsorptionModel model, const Tensor& b,
                          const Tensor& g_squared) {
  const Label label("absorption");
  const bool clamped = model == AbsorptionModel::clamped;
  // The integral diverges for a negative b, which least squares may try.
  const Tensor held =
      expand_dims(clamped ? minimum(maximum(b, least_clamped_b), greatest_clamped_b) : maximum(b, 0), 1);
  // f' exp(-b g²/8) is bounded, so that is what is interpolated.
  const Tensor bracket =
      expand_dims(exp(-held * table.nodes_squared / 8), 2) - expand_dims(exp(-held * table.radii_squared / 2), 1);
  const Tensor at_nodes = sum(table.weights * bracket, 2);
  const Tensor factors = matmul(at_nodes, interpolation(table, g_squared)) * exp(held * g_squared / 8);
  return clamped ? maximum(factors, 0) : factors;
}

double forward_absorptive_factor(int atomic_number, AbsorptionModel model, double b) {
  const double held = model == AbsorptionModel::clamped ? std::clamp(b, least_clamped_b, greatest_clamped_b) : b;
  double total = 0;
  for (const Ring& ring : rings()) {
    total -= ring_weight(atomic_number, 0, ring) * std::expm1(-held * ring.radius * ring.radius / 2);
  }
  return total;
}

}  // namespace wholestep::bloch
