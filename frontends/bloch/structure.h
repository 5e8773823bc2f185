#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

// A crystal as its file states it. Lengths are in Å, and angles in degrees.

namespace wholestep::bloch {

using Vector3 = std::array<double, 3>;
/// By rows.
using Matrix3 = std::array<Vector3, 3>;
using Miller = std::array<int, 3>;

inline constexpr Matrix3 identity3{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

struct Cell {
  Vector3 lengths{};
  Vector3 angles{};
};

/// x' = rotation x + translation, in fractional coordinates.
struct SymmetryOperator {
  Matrix3 rotation = identity3;
  Vector3 translation{};
};

/// U11, U22, U33, U12, U13 and U23, in Å².
using Displacements = std::array<double, 6>;

/// The groups of one assembly are alternatives. So are the images of a group whose name starts with a minus sign.
struct Disorder {
  std::string assembly;
  /// Empty for an ordered site.
  std::string group;

  friend bool operator==(const Disorder&, const Disorder&) = default;
};

struct Site {
  std::string label;
  int atomic_number = 0;
  Vector3 position{};
  double occupancy = 1;
  /// 0 if the file states none. For an anisotropic atom this is U_eq, and only results keep it up to date.
  double u_iso = 0;
  std::optional<Displacements> u_aniso;
  Disorder disorder;
};

struct Structure {
  Cell cell;
  std::vector<SymmetryOperator> operators;
  std::vector<Site> sites;
};

}  // namespace wholestep::bloch
