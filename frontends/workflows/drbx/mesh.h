#pragma once

#include <set>

#include "frontends/workflows/drbx/reader.h"

namespace wholestep::workflows::drbx {

/// In SI units.
struct Units {
  Tensor sound_speed;
  Tensor gyrofrequency;
  Tensor gyroradius;
};

/// As the equations see it, which is normalised unless the deck says otherwise.
struct Metric {
  Tensor dx;
  Tensor dy;
  Tensor dz;
  Tensor jacobian;
  Tensor g11;
  Tensor g33;
  Tensor g_22;
  Tensor field_strength;
};

/// The grid, its metric and the normalisation.
class Mesh {
 public:
  /// The named keys of the metric must be single numbers.
  Mesh(Reader& reader, const std::set<std::string>& uniform_keys);

  /// With this grid, and a system that has only its title and axes so far.
  [[nodiscard]] Translation outline(const std::string& title) const;
  [[nodiscard]] std::int64_t cells(int axis) const { return axes_[axis].size; }
  /// Whether `model.scheme` asks for DRBX's numbers where they are wrong.
  [[nodiscard]] bool follows_drbx() const { return follows_drbx_; }

  /// The coordinates of the cells, and of so many more beyond each wall in x.
  [[nodiscard]] Variables points(std::int64_t beyond = 0) const;
  [[nodiscard]] Units units(const Numbers& numbers) const;
  [[nodiscard]] Metric metric(const Variables& points, const Numbers& numbers) const;

  /// Refuses a metric that is out of range at any of the points, and returns all that identifies the mesh.
  [[nodiscard]] Settings check(const Variables& points) const;

 private:
  void read_grid(Reader& reader);

  std::vector<Axis> axes_;
  std::int64_t x_guards_ = 0;
  std::int64_t y_guards_ = 0;
  bool normalises_ = true;
  bool follows_drbx_ = false;
  /// By name: the norms, and the keys of the metric.
  std::map<std::string, Coefficient> numbers_;
  Settings settings_;
};

}  // namespace wholestep::workflows::drbx
