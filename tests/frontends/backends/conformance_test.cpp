#include <doctest/doctest.h>
#include <wholestep/case.h>
#include <nlohmann/json.hpp>

#include "frontends/io/npz.h"
#include "frontends/plasma/sol/rates.h"
#include "frontends/workflows/backends/numpy_random.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

/// What is left of rounding at convergence. Two programs share only its order of magnitude.
bool is_remainder(const std::string& name) {
  return name.ends_with("_imbalance") || name.ends_with("residual") || name.ends_with("rel_error");
}

void check_number(const std::string& name, double ours, double theirs, double tolerance) {
  if (is_remainder(name) && std::abs(theirs) < 1e-9) {
    CHECK(std::abs(ours) < 1e-9);
  } else if (name.ends_with("iterations")) {
    CHECK(std::abs(ours - theirs) <= 1);
  } else {
    CHECK(std::abs(ours - theirs) <= tolerance * std::abs(theirs));
  }
}

void check_results(const nlohmann::json& ours, const nlohmann::json& theirs, double tolerance) {
  const nlohmann::json flat = ours.flatten();
  const nlohmann::json expected = theirs.flatten();
  REQUIRE(flat.size() == expected.size());
  for (const auto& entry : expected.items()) {
    INFO(entry.key());
    const nlohmann::json& found = flat.at(entry.key());
    CHECK(found.type() == entry.value().type());
    if (found.is_number()) {
      check_number(entry.key(), found, entry.value(), tolerance);
    } else {
      CHECK(found == entry.value());
    }
  }
}

void check_arrays(const io::Npz& ours, const io::Npz& theirs, double tolerance) {
  CHECK(ours.texts.empty());
  REQUIRE(ours.arrays.size() == theirs.arrays.size());
  for (const auto& entry : theirs.arrays) {
    INFO(entry.first);
    const Array& found = ours.arrays.at(entry.first);
    CHECK(found.dtype() == entry.second.dtype());
    REQUIRE(found.shape() == entry.second.shape());
    const std::vector<double> expected = elements(entry.second);
    if (entry.first == "iterations" || (is_remainder(entry.first) && std::abs(expected[0]) < 1e-9)) {
      check_number(entry.first, elements(found)[0], expected[0], tolerance);
    } else {
      CHECK(relative_error(vector_of(elements(found)), vector_of(expected)) <= tolerance);
    }
  }
}

void check_against_drbx(const std::string& name, double tolerance) {
  const auto deck = shared_file("reference/decks/" + name + ".toml");
  if (!deck) return;
  const ScratchFolder folder;
  run(load(*deck), {.output_dir = folder.path()});
  const auto ours = nlohmann::json::parse(read_text(folder / (name + "_summary.json")));
  const auto theirs = nlohmann::json::parse(read_text(deck->parent_path() / (name + "_summary.json")));
  for (const char* key : {"case_name", "backend", "config"}) CHECK(ours.at(key) == theirs.at(key));
  check_results(ours.at("results"), theirs.at("results"), tolerance);
  check_arrays(io::read_npz(folder / (name + "_arrays.npz")),
               io::read_npz(deck->parent_path() / (name + "_arrays.npz")), tolerance);
}

TEST_CASE("DRBX's hasegawa_wakatani deck agrees to rounding") { check_against_drbx("hasegawa_wakatani_a", 1e-12); }
TEST_CASE("DRBX's sol_flux_tube deck agrees to rounding") { check_against_drbx("sol_flux_tube_a", 1e-12); }
TEST_CASE("DRBX's sol_recycling deck agrees to rounding") { check_against_drbx("sol_recycling_a", 1e-12); }
TEST_CASE("DRBX's detachment_sd1d deck agrees to its tol") { check_against_drbx("detachment_sd1d_a", 1e-10); }

// Its central difference magnifies rounding by 1 / fd_step.
TEST_CASE("DRBX's fci_differentiable deck agrees to rounding") { check_against_drbx("fci_differentiable_a", 1e-10); }

TEST_CASE("DRBX's stellarator_turbulence decks agree to the tolerance of its potential") {
  check_against_drbx("stellarator_turbulence_a", 5e-5);
  check_against_drbx("stellarator_turbulence_b", 5e-5);
}

TEST_CASE("the normal draws are NumPy's") {
  const auto file = shared_file("reference/decks/draws.npz");
  if (!file) return;
  const Array expected = io::read_npz(*file).arrays.at("hasegawa_wakatani_a_normals");
  Array drawn = expected;
  workflows::backends::NumpyRandom random(7);
  for (double& value : drawn.values<double>()) value = random.normal();
  CHECK(relative_error(drawn, expected) < 1e-14);
}

TEST_CASE("the AMJUEL rates are DRBX's") {
  const auto file = shared_file("reference/lanes/rates.npz");
  if (!file) return;
  const auto reference = io::read_npz(*file).arrays;
  const Tensor t = reference.at("T");
  const Tensor n = reference.at("n");
  const Tensor column = t.ndim() == 1 ? expand_dims(t, 1) : t;
  const auto check = [&](const std::string& name, const Tensor& ours) {
    INFO(name);
    CHECK(max(abs(ours / reference.at(name) - 1)).item() < 1e-9);
  };
  namespace amjuel = plasma::sol::amjuel;
  check("K_ion", amjuel::ionisation(column, n));
  check("K_rec", amjuel::recombination(column, n));
  check("W_ion", amjuel::ionisation_cooling(column, n));
  check("W_rec", amjuel::recombination_cooling(column, n));
  check("K_cx", amjuel::charge_exchange(t / 2));
}

}  // namespace
}  // namespace wholestep::testing
