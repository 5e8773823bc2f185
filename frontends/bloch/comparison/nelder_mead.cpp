#include "frontends/bloch/comparison/nelder_mead.h"

#include <algorithm>

#include "frontends/bloch/algebra.h"

namespace wholestep::bloch {
namespace {

struct Vertex {
  Vector3 point{};
  double value = 0;
};

Vector3 along(const Vector3& from, const Vector3& to, double fraction) {
  return plus(from, scaled(fraction, minus(to, from)));
}

class Simplex {
 public:
  Simplex(const std::function<double(const Vector3&)>& objective, double step)
      : objective_(objective), vertices_{at({}), at({step, 0, 0}), at({0, step, 0}), at({0, 0, step})} {
    sort();
  }

  [[nodiscard]] const Vertex& best() const { return vertices_.front(); }

  [[nodiscard]] bool is_within(double distance, double rise) const {
    return std::ranges::all_of(vertices_, [&](const Vertex& vertex) {
      const auto is_short = [&](double gap) { return std::abs(gap) <= distance; };
      return std::ranges::all_of(minus(vertex.point, best().point), is_short) && vertex.value <= best().value + rise;
    });
  }

  void improve() {
    if (const std::optional<Vertex> better = replacement_for_worst()) {
      vertices_.back() = *better;
    } else {
      for (std::size_t i = 1; i < vertices_.size(); ++i)
        vertices_[i] = at(along(best().point, vertices_[i].point, 0.5));
    }
    sort();
  }

 private:
  [[nodiscard]] Vertex at(const Vector3& point) const { return {point, objective_(point)}; }
  void sort() { std::ranges::stable_sort(vertices_, {}, &Vertex::value); }

  [[nodiscard]] std::optional<Vertex> replacement_for_worst() const {
    const auto& [first, second, third, worst] = vertices_;
    const Vector3 centroid = scaled(1.0 / 3, plus(plus(first.point, second.point), third.point));
    const Vertex reflected = at(along(centroid, worst.point, -1));
    if (reflected.value < first.value) {
      const Vertex expanded = at(along(centroid, worst.point, -2));
      return expanded.value < reflected.value ? expanded : reflected;
    }
    if (reflected.value < third.value) return reflected;
    const bool outside = reflected.value < worst.value;
    const Vertex contracted = at(along(centroid, worst.point, outside ? -0.5 : 0.5));
    if (outside ? contracted.value <= reflected.value : contracted.value < worst.value) return contracted;
    return std::nullopt;
  }

  const std::function<double(const Vector3&)>& objective_;
  std::array<Vertex, 4> vertices_;
};

}  // namespace

Vector3 nelder_mead(const std::function<double(const Vector3&)>& objective, const NelderMeadSettings& settings) {
  Simplex simplex(objective, settings.step_size);
  for (int i = 0; i < settings.max_iterations && !simplex.is_within(settings.x_tolerance, settings.f_tolerance); ++i) {
    simplex.improve();
  }
  return simplex.best().point;
}

}  // namespace wholestep::bloch
