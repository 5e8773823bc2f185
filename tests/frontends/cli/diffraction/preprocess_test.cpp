#include "frontends/workflows/diffraction/saved_work.h"
#include "tests/frontends/cli/diffraction/laboratory.h"

namespace wholestep::testing {
namespace {

const Arguments thickness_search =
    few_rotations + set({"inputs.structure=quartz.cif", "preprocess.optimize_thickness=true",
                         "preprocess.thickness={min_thickness: 400, max_thickness: 1000, n_steps: 7}"});

bool reuses(const Laboratory& laboratory, const Arguments& flags = {}) {
  const std::string said = laboratory.run("preprocess", thickness_search + flags).err;
  const bool reused = said.find("using the preprocessing") != std::string::npos;
  CHECK(reused != (said.find("preprocessed in") != std::string::npos));
  return reused;
}

TEST_CASE("preprocessing finds the thickness of the simulated crystal, and inference takes it up") {
  const Laboratory laboratory;
  CHECK_FALSE(reuses(laboratory));
  const Outcome outcome = laboratory.run("infer", thickness_search + set({"preprocess.thickness.plot=true"}));
  check_mentions(outcome.err, {"using the preprocessing"});
  const nlohmann::json scores = laboratory.scores();
  // That is neither the start nor the middle of the scan.
  REQUIRE(scores.at("rotations").size() == 3);
  for (const nlohmann::json& rotation : scores.at("rotations")) CHECK(rotation.at("thickness") == 600);
  CHECK(scores["pooled"]["goodness_of_fit"].get<double>() == doctest::Approx(1).epsilon(0.15));
  CHECK(std::filesystem::exists(laboratory.output("thickness_scan.png")));
  CHECK(std::filesystem::exists(laboratory.output("starting_intensities.png")));
}

TEST_CASE("X11: saved preprocessing serves only the inputs, settings and build that made it") {
  const Laboratory laboratory;
  const std::filesystem::path file = laboratory.output("preprocessing.npz");
  CHECK_FALSE(reuses(laboratory));
  CHECK(reuses(laboratory,
               set({"refinement.steps=7", "name=other", "blochwave.g_max=2e0"}) + Arguments{"--threads", "1"}));

  laboratory.edit("quartz.cif", "0.4697", "0.4698");
  CHECK_FALSE(reuses(laboratory));
  laboratory.edit("quartz_synthetic.cif_pets", "mosaicity: 0.000", "mosaicity: 0.001");
  CHECK_FALSE(reuses(laboratory));

  workflows::diffraction::SavedWork work = workflows::diffraction::load_work(file);
  work.basis.at("the build") = "another";
  workflows::diffraction::save_work(file, work);
  CHECK_FALSE(reuses(laboratory));
  std::filesystem::resize_file(file, 100);
  CHECK_FALSE(reuses(laboratory));
  CHECK(reuses(laboratory));
  CHECK_FALSE(reuses(laboratory, set({"refinement.hydrogens=riding"})));
  CHECK_FALSE(reuses(laboratory));
  CHECK_FALSE(reuses(laboratory, set({"blochwave.rsg=0.6"})));
}

TEST_CASE("saved preprocessing whose arrays are missing or do not suit one another is refused") {
  using namespace workflows::diffraction;
  const bloch::NamedArrays whole = to_arrays({.alignments = {{.thicknesses = {1}}, {.rotation = 1}}});
  CHECK(to_preprocessing(whole).alignments.size() == 2);
  for (const auto& [name, array] : whole) {
    bloch::NamedArrays arrays = whole;
    arrays.erase(name);
    CHECK_THROWS_WITH_AS(std::ignore = to_preprocessing(arrays), doctest::Contains(name.c_str()), InputError);
    for (const Array& other : {array.astype(DType::float32), Array(array.dtype(), {std::int64_t{1} << 40, 0})}) {
      arrays[name] = other;
      CHECK_THROWS_WITH_AS(std::ignore = to_preprocessing(arrays), doctest::Contains(name.c_str()), InputError);
    }
  }
}

TEST_CASE("converge gives settings that can be pasted into experiment.yaml") {
  const Laboratory laboratory;
  const Outcome outcome = laboratory.run("converge", {"--tolerance", "0.05", "--rotations", "2"});
  const nlohmann::json found = nlohmann::json::parse(read_text(laboratory.output("convergence.json")));
  CHECK(found["trials"].back()["change"] < 0.05);
  const std::size_t start = outcome.out.find("blochwave:");
  laboratory.edit("experiment.yaml", "blochwave:\n  g_max: 2.0",
                  outcome.out.substr(start, outcome.out.rfind("\n\n") - start));
  const bloch::BlochwaveSettings settings = io::read_experiment_file(laboratory.input("")).settings.blochwave;
  CHECK(settings.g_max == doctest::Approx(found["g_max"].get<double>()));
  CHECK(settings.rocking_curve_sampling == found["rocking_curve_sampling"]);
}

}  // namespace
}  // namespace wholestep::testing
