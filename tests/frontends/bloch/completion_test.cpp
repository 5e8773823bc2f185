// What is worked out from a refined model: its geometry, its difference potential, and its other hand.

#include <doctest/doctest.h>

#include "frontends/bloch/crystal/bonds.h"
#include "frontends/bloch/crystal/stereochemistry.h"
#include "frontends/bloch/crystal/symmetry.h"
#include "frontends/bloch/refine.h"
#include "frontends/io/crystal/block_reader.h"
#include "frontends/io/crystal/structure_file.h"
#include "tests/frontends/bloch/references.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

using namespace bloch;

TEST_CASE("albite has Jana's bonds and angles, with the uncertainties of its cell") {
  const auto path = shared_file("data/bloch/albite/jana2006_albite.cif");
  if (!path) return;
  const io::StructureFile file = io::read_structure(*path);
  const io::cif::BlockReader block(*path, file.block, io::ignore_warning);
  const Stereochemistry found = stereochemistry(file.structure, {}, file.cell.uncertainties);
  const auto check = [&](const std::vector<Dimension>& ours, const std::string& prefix, const char* size,
                         double within) {
    for (std::size_t row = 0; const io::cif::Field& stated : block.column(prefix + size)) {
      const std::string& label = block.column(prefix + "_atom_site_label_2")[row++].text();
      CAPTURE(stated.text());
      CHECK(std::ranges::any_of(ours, [&](const Dimension& each) {
        const auto is_named = [&](const PlacedAtom& atom) { return file.structure.sites[atom.site].label == label; };
        return std::ranges::any_of(each.atoms, is_named) && std::abs(each.size.value - stated.number()) < within;
      }));
    }
  };
  check(found.bonds, "_geom_bond", "_distance", 0.006);
  check(found.angles, "_geom_angle", "", 0.1);
  for (const Dimension& bond : found.bonds) CHECK(bond.size.value < 2.9);
  // By differences of gemmi's distances. Jana states two or three times as much, which is more than any edge's share.
  for (const auto& [length, uncertainty] : {std::pair{1.6054, 0.0084}, {1.5582, 0.0097}, {2.6365, 0.0191}}) {
    const auto miss = [wanted = length](const Dimension& bond) { return std::abs(bond.size.value - wanted); };
    CHECK(std::abs(std::ranges::min(found.bonds, {}, miss).size.uncertainty - uncertainty) < 1e-4);
  }
  CHECK(std::lround(estimated_volume(file.structure, file.cell.uncertainties).uncertainty) == 4);
}

TEST_CASE("glycine's hydrogen bonds are those of its ammonium group") {
  const auto path = shared_file("data/bloch/glycine/jana2006_glycine.cif");
  if (!path) return;
  const Structure glycine = io::read_structure(*path).structure;
  const Stereochemistry found = stereochemistry(glycine, {}, {});
  CHECK(found.bonds.size() == 9);
  // Two are plain, and the third is forked. These are the N...O of Marsh, Acta Cryst. 11, 654 (1958).
  std::vector<double> lengths;
  for (const HydrogenBond& bond : found.hydrogen_bonds) lengths.push_back(bond.donor_to_acceptor.value);
  std::ranges::sort(lengths);
  CHECK(gap(lengths, vector_of({2.768, 2.850, 2.949, 3.074})) < 0.06);
}

TEST_CASE("lengths that symmetry makes equal share their uncertainty") {
  const Cell own = constrained_uncertainties(quartz(), {{0.01, 0, 0.02}, {0.1, 0.1, 0.1}});
  CHECK(own.lengths == Vector3{0.01, 0.01, 0.02});
  CHECK(own.angles == Vector3{});
  const Estimate volume = estimated_volume(quartz(), {{0.01, 0.01, 0}, {}});
  CHECK(volume.uncertainty == doctest::Approx(volume.value * 2 * 0.01 / quartz().cell.lengths[0]));
}

TEST_CASE("an atom that the model lacks is the highest peak of the difference potential") {
  const Vector3 position{0.1, 0.35, 0.7};
  for (const Structure& truth : {hydroxide(), mixed_oxide()}) {
    Inputs inputs = small_inputs(truth, 12);
    inputs.structure.sites.push_back({"Li", 3, position, 0.5, 0.01});
    inputs.observe();
    inputs.structure = truth;
    inputs.settings.refinement.steps = 0;
    const Experiment experiment = inputs.experiment(DType::float32);
    const Peak peak = refine(experiment, experiment.nominal_alignments()).difference_map.peaks.at(0);
    CHECK(nearest_image(truth, position, peak.position).second < 0.15);
  }
}

TEST_CASE("a centrosymmetric structure has no other hand") {
  CHECK(mentions(error_from([] { std::ignore = inverted(mixed_oxide()); }), "centrosymmetric"));
}

}  // namespace
}  // namespace wholestep::testing
