#include "frontends/cpp/optimise/curvature.h"

#include <limits>
#include <ranges>

namespace wholestep::optimise {

std::optional<double> Curvature::Secant::curvature(const Vector& free) const {
  double sum = 0;
  double magnitude = 0;
  for (std::size_t i = 0; i < free.size(); ++i) {
    const double term = free[i] * step[i] * gradient_change[i];
    sum += term;
    magnitude += std::abs(term);
  }
  return sum > std::numeric_limits<double>::epsilon() * magnitude ? std::optional(sum) : std::nullopt;
}

void Curvature::remember(const Point& from, const Point& to, double epsilon) {
  units_.learn(from, to, epsilon);
  secants_.push_front({difference(to.x, from.x), difference(to.gradient, from.gradient)});
  if (secants_.size() > memory_) secants_.pop_back();
}

std::optional<double> Curvature::scale(const Vector& free) const {
  for (const Secant& secant : secants_) {
    if (const std::optional<double> curvature = secant.curvature(free)) {
      return *curvature / dot(product(secant.gradient_change, free), product(secant.gradient_change, metric()));
    }
  }
  return std::nullopt;
}

// Nocedal's two-loop recursion. The result is zero outside the free entries throughout, which confines each product.
Vector Curvature::apply(const Vector& gradient, const Vector& free, double scale) const {
  struct Update {
    const Secant* secant;
    double curvature;
    double weight;
  };
  std::vector<Update> updates;
  Vector result = product(gradient, free);
  for (const Secant& secant : secants_) {
    const std::optional<double> curvature = secant.curvature(free);
    if (!curvature) continue;
    const double weight = dot(secant.step, result) / *curvature;
    result = product(add_scaled(std::move(result), -weight, secant.gradient_change), free);
    updates.push_back({&secant, *curvature, weight});
  }
  result = scaled(scale, product(std::move(result), metric()));
  for (const auto& [secant, curvature, weight] : std::views::reverse(updates)) {
    const double correction = weight - dot(secant->gradient_change, result) / curvature;
    result = product(add_scaled(std::move(result), correction, secant->step), free);
  }
  return result;
}

}  // namespace wholestep::optimise
