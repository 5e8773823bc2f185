#include "frontends/io/crystal/ellipsoids.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <gemmi/unitcell.hpp>
#include <map>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/goniometer.h"
#include "frontends/io/markup.h"

namespace wholestep::io {
namespace {

using bloch::Matrix3;
using bloch::PlacedAtom;
using bloch::times;
using bloch::Vector3;

/// In standard deviations: the ellipsoid that holds half of the probability.
constexpr double median_radius = 1.5382;
constexpr double pixels_per_angstrom = 100;

/// From fractional coordinates to those of the picture, whose y is downwards and whose z is away from the eye.
struct Camera {
  const bloch::Structure* structure;
  Matrix3 projection;

  [[nodiscard]] Vector3 place(const PlacedAtom& atom) const {
    return times(projection, bloch::image(atom.op, structure->sites[atom.site].position));
  }
};

double crowding(const Camera& camera, const std::vector<PlacedAtom>& atoms) {
  std::vector<Vector3> places;
  double total = 0;
  for (const PlacedAtom& atom : atoms) {
    const Vector3 place = camera.place(atom);
    for (const Vector3& other : places)
      total += std::exp(-4 * std::hypot(place[0] - other[0], place[1] - other[1]) / pixels_per_angstrom);
    places.push_back(place);
  }
  return total;
}

Camera clearest_view(const bloch::Structure& structure, const std::vector<PlacedAtom>& atoms) {
  const Matrix3 basis = bloch::scaled(pixels_per_angstrom, bloch::direct_basis(structure.cell));
  std::vector<Camera> cameras;
  for (int x = 0; x < 180; x += 15) {
    for (int y = 0; y < 180; y += 15) cameras.push_back({&structure, bloch::turned(basis, {1.0 * x, 1.0 * y})});
  }
  return std::ranges::min(cameras, {}, [&](const Camera& camera) { return crowding(camera, atoms); });
}

std::string_view colour_of(int element) {
  static const std::map<int, std::string_view> usual{
      {1, "#ffffff"}, {6, "#909090"}, {7, "#5f7fff"}, {8, "#ff6a5a"}, {16, "#f0d030"}};
  constexpr std::array others{"#e0b080", "#80c8a0", "#b090e0", "#70c0e0", "#c8c860"};
  return usual.contains(element) ? usual.at(element) : others.at(element % others.size());
}

std::string atom_drawing(const Camera& camera, const PlacedAtom& atom, bool is_copy) {
  const bloch::Cell& cell = camera.structure->cell;
  const bloch::Site& site = camera.structure->sites[atom.site];
  const bloch::Displacements u = site.u_aniso.value_or(bloch::isotropic_displacements(cell, site.u_iso));
  const Matrix3 seen = bloch::congruent(times(camera.projection, atom.op.rotation), bloch::u_star(cell, u));
  const double mean = (seen[0][0] + seen[1][1]) / 2;
  const double spread = std::hypot(seen[0][0] - mean, seen[0][1]);
  const double longer = median_radius * std::sqrt(std::max(mean + spread, 0.0));
  const std::string outline =
      bloch::is_positive_definite(u)
          ? fmt::format(R"x(<ellipse rx="{:.1f}" ry="{:.1f}" transform="rotate({:.1f})" fill="{}" stroke="black"/>)x",
                        longer, median_radius * std::sqrt(std::max(mean - spread, 0.0)),
                        gemmi::deg(std::atan2(seen[0][1], seen[0][0] - mean)) / 2, colour_of(site.atomic_number))
          : R"(<rect x="-8" y="-8" width="16" height="16" fill="red"/>)";
  const Vector3 place = camera.place(atom);
  return fmt::format(
      R"x(<g transform="translate({:.1f} {:.1f})" opacity="{}">{}<text x="{:.1f}" y="{:.1f}">{}</text></g>)x"
      "\n",
      place[0], place[1], is_copy ? 0.45 : 1.0, outline, 0.75 * longer + 6, -0.75 * longer - 4, escaped(site.label));
}

}  // namespace

std::string ellipsoid_drawing(const bloch::Structure& structure, std::span<const bloch::Dimension> bonds) {
  const Camera in_cell{&structure, bloch::identity3};
  const auto coincide = [&](const PlacedAtom& a, const PlacedAtom& b) {
    return a.site == b.site && bloch::length(bloch::minus(in_cell.place(a), in_cell.place(b))) < 1e-3;
  };
  std::vector<PlacedAtom> atoms;
  for (int site = 0; site < structure.sites.size(); ++site) atoms.push_back({site});
  for (const bloch::Dimension& bond : bonds) {
    if (std::ranges::none_of(atoms, [&](const PlacedAtom& atom) { return coincide(atom, bond.atoms[1]); }))
      atoms.push_back(bond.atoms[1]);
  }
  const Camera camera = clearest_view(structure, atoms);
  std::string body;
  for (const bloch::Dimension& bond : bonds) {
    const Vector3 from = camera.place(bond.atoms[0]);
    const Vector3 to = camera.place(bond.atoms[1]);
    body += fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#777" stroke-width="3"/>)"
                        "\n",
                        from[0], from[1], to[0], to[1]);
  }
  std::ranges::stable_sort(atoms, std::greater(), [&](const PlacedAtom& atom) { return camera.place(atom)[2]; });
  gemmi::Box<gemmi::Position> box;
  for (const PlacedAtom& atom : atoms) {
    body += atom_drawing(camera, atom, !coincide(atom, {atom.site}));
    box.extend(gemmi::Position(bloch::to_gemmi(camera.place(atom))));
  }
  box.add_margin(pixels_per_angstrom);
  return fmt::format(R"(<svg viewBox="{:.0f} {:.0f} {:.0f} {:.0f}" font-family="sans-serif" font-size="18">)"
                     "\n{}</svg>\n",
                     box.minimum.x, box.minimum.y, box.get_size().x, box.get_size().y, body);
}

}  // namespace wholestep::io
