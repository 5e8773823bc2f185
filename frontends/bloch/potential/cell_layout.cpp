#include "frontends/bloch/potential/cell_layout.h"

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"

namespace wholestep::bloch {
namespace {

/// The numbers that `entries` gives for each image of each site, which have this shape.
template <class Entries>
Array over_images(const Crystal& crystal, const Shape& shape, const Entries& entries) {
  const std::int64_t sites = std::ssize(crystal.atoms());
  std::int64_t most = 0;
  for (int site = 0; site < sites; ++site) most = std::max(most, std::ssize(crystal.images(site)));
  std::vector<double> values;
  for (int site = 0; site < sites; ++site) {
    const std::span<const Image> own = crystal.images(site);
    for (int i = 0; i < most; ++i) {
      std::ranges::copy(entries(i < own.size() ? own[i] : Image{.copies = 0}), std::back_inserter(values));
    }
  }
  Shape whole{sites, most};
  whole.insert(whole.end(), shape.begin(), shape.end());
  return {whole, values};
}

std::array<double, 9> flattened(const Matrix3& m) {
  return {m[0][0], m[0][1], m[0][2], m[1][0], m[1][1], m[1][2], m[2][0], m[2][1], m[2][2]};
}

std::array<double, 36> u_map(const Cell& cell, const Matrix3& rotation) {
  std::array<double, 36> map{};
  for (int column = 0; column < 6; ++column) {
    Displacements unit{};
    unit[column] = 1;
    const Displacements turned = to_components(congruent(rotation, u_star(cell, unit)));
    for (int row = 0; row < 6; ++row) map[6 * row + column] = turned[row];
  }
  return map;
}

std::vector<int> distinct_elements(const Structure& structure) {
  std::vector<int> elements;
  for (const Site& site : structure.sites) {
    if (std::ranges::find(elements, site.atomic_number) == elements.end()) elements.push_back(site.atomic_number);
  }
  return elements;
}

Array element_choices(const Structure& structure, const std::vector<int>& elements) {
  std::vector<double> choices;
  for (const Site& site : structure.sites) {
    for (const int element : elements) choices.push_back(site.atomic_number == element ? 1 : 0);
  }
  return {{std::ssize(structure.sites), std::ssize(elements)}, choices};
}

}  // namespace

CellLayout::CellLayout(const Crystal& crystal)
    : elements(distinct_elements(crystal.structure())),
      element_of_site(element_choices(crystal.structure(), elements)) {
  const Cell& cell = crystal.structure().cell;
  const std::optional<Vector3> centre = inversion_centre(crystal.structure().operators);
  const Vector3 origin = centre.value_or(Vector3{});
  const Displacements weights = u_equivalent_weights(cell);
  centric = centre.has_value();
  densities = over_images(crystal, {}, [&](const Image& image) { return std::array{image.copies / volume(cell)}; });
  rotations = over_images(crystal, {3, 3}, [](const Image& image) { return flattened(image.op.rotation); });
  translations = over_images(crystal, {3}, [&](const Image& image) { return minus(image.op.translation, origin); });
  u_maps = over_images(crystal, {6, 6}, [&](const Image& image) { return u_map(cell, image.op.rotation); });
  u_equivalent = Array({6}, std::vector(weights.begin(), weights.end()));
}

}  // namespace wholestep::bloch
