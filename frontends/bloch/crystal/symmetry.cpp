#include "frontends/bloch/crystal/symmetry.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"

namespace wholestep::bloch {
namespace {

constexpr Matrix3 inversion{{{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};

gemmi::Transform as_transform(const SymmetryOperator& op) { return {to_gemmi(op.rotation), to_gemmi(op.translation)}; }
SymmetryOperator as_operator(const gemmi::Transform& transform) { return {plain(transform.mat), plain(transform.vec)}; }

bool are_copies(Operators group, const Vector3& x, const Vector3& y) {
  return std::ranges::any_of(group, [&](const SymmetryOperator& op) {
    return (op.rotation == identity3 || op.rotation == inversion) && same_place(image(op, x), y);
  });
}

}  // namespace

Vector3 image(const SymmetryOperator& op, const Vector3& x) { return plain(as_transform(op).apply(to_gemmi(x))); }

SymmetryOperator inverse(const SymmetryOperator& op) { return as_operator(as_transform(op).inverse()); }

Vector3 shortest_way(const Vector3& x, const Vector3& y) {
  Vector3 way = minus(y, x);
  for (double& part : way) part -= std::round(part);
  return way;
}

bool same_place(const Vector3& x, const Vector3& y) {
  return std::ranges::all_of(shortest_way(x, y), [](double gap) { return std::abs(gap) < 1e-3; });
}

bool is_listed(Operators operators, const SymmetryOperator& op) {
  return std::ranges::any_of(operators, [&](const SymmetryOperator& listed) {
    return listed.rotation == op.rotation && same_place(listed.translation, op.translation);
  });
}

const SymmetryOperator* operator_between(Operators group, const Vector3& x, const Vector3& y) {
  const auto found = std::ranges::find_if(group, [&](const auto& op) { return same_place(image(op, x), y); });
  return found != group.end() ? &*found : nullptr;
}

std::vector<SymmetryOperator> space_group(Operators operators) {
  if (!is_listed(operators, {})) throw InputError("the symmetry operators do not include x,y,z");
  std::vector<SymmetryOperator> group;
  for (std::size_t i = 0; i < operators.size(); ++i) {
    if (std::abs(determinant(operators[i].rotation)) != 1) {
      throw InputError(fmt::format("symmetry operator {} does not preserve volume", i + 1));
    }
    for (std::size_t j = 0; j < operators.size(); ++j) {
      if (is_listed(operators, as_operator(as_transform(operators[i]).combine(as_transform(operators[j]))))) continue;
      throw InputError(fmt::format(
          "the symmetry operators do not form a group: the product of numbers {} and {} is not listed", i + 1, j + 1));
    }
    if (!is_listed(group, operators[i])) group.push_back(operators[i]);
  }
  return group;
}

Cell constrained_cell(Operators group, const Cell& cell) {
  Matrix3 total{};
  for (const SymmetryOperator& op : group) total = plus(total, congruent(transposed(op.rotation), metric(cell)));
  Cell result = cell_of_metric(scaled(1.0 / group.size(), total));
  if (length(minus(result.lengths, cell.lengths)) + length(minus(result.angles, cell.angles)) < 1e-9) return cell;
  for (Vector3* values : {&result.lengths, &result.angles}) {
    for (double& value : *values) value = std::round(value * 1e5) / 1e5;
  }
  return result;
}

std::vector<Vector3> centrings(Operators group) {
  std::vector<Vector3> result;
  for (const SymmetryOperator& op : group) {
    if (op.rotation == identity3 && !same_place(op.translation, {})) result.push_back(op.translation);
  }
  // A file may write a third as 0.3333. In a group of n translations, each is a multiple of 1/n.
  const double order = result.size() + 1;
  for (Vector3& translation : result) {
    for (double& part : translation) part = std::round(part * order) / order;
  }
  return result;
}

bool centring_allows(std::span<const Vector3> centrings, const Miller& h) {
  return std::ranges::all_of(centrings,
                             [&](const Vector3& t) { return std::abs(std::remainder(dot(h, t), 1)) < 1e-3; });
}

std::optional<Vector3> inversion_centre(Operators group) {
  if (is_listed(group, {.rotation = inversion})) return Vector3{};
  const auto found = std::ranges::find(group, inversion, &SymmetryOperator::rotation);
  if (found == group.end()) return std::nullopt;
  return scaled(0.5, found->translation);
}

std::vector<SymmetryOperator> stabiliser(Operators group, const Vector3& x) {
  std::vector<SymmetryOperator> result;
  for (const SymmetryOperator& op : group) {
    if (same_place(image(op, x), x)) result.push_back(op);
  }
  return result;
}

Matrix3 mean_rotation(Operators group) {
  Matrix3 total{};
  for (const SymmetryOperator& op : group) total = plus(total, op.rotation);
  return scaled(1.0 / group.size(), total);
}

std::vector<Image> images(Operators group, const Vector3& x) {
  std::vector<Vector3> places;
  std::vector<Image> result;
  for (const SymmetryOperator& op : group) {
    const Vector3 y = image(op, x);
    if (std::ranges::any_of(places, [&](const Vector3& place) { return same_place(place, y); })) continue;
    places.push_back(y);
    const auto original =
        std::ranges::find_if(result, [&](const Image& kept) { return are_copies(group, image(kept.op, x), y); });
    if (original == result.end()) {
      result.push_back({op});
    } else {
      ++original->copies;
    }
  }
  return result;
}

double atoms_in_cell(Operators group, const Site& site) {
  return site.occupancy * group.size() / stabiliser(group, site.position).size();
}

}  // namespace wholestep::bloch
