#include "tests/frontends/io/crystal/samples.h"

namespace wholestep::testing {
namespace {

TEST_CASE("keys that are not stated have their defaults, and --set replaces any") {
  SampleFolder folder;
  const io::ExperimentFolder plain = folder.experiment("\xEF\xBB\xBF" + with(sample_experiment, "\n", "\r\n"));
  CHECK(plain.settings().name == "sample");
  CHECK(plain.settings().blochwave.g_max == 1.5);
  CHECK(plain.description.values.at("blochwave.solver") == "auto");
  CHECK(plain.structure().sites.size() == 3);
  CHECK(plain.measurements().at(0).name == "data.cif_pets");

  const bloch::Settings settings =
      folder
          .experiment(sample_experiment, {"blochwave.g_max=2e0", "sample.thicknesses=[300, 400]", "name=a: [b",
                                          "blochwave.ignore_orientations=1", "refinement.trainable={adp: None}",
                                          "preprocess.orientation.nelder_mead.penalize_fewer_reflections=No"})
          .settings();
  CHECK(settings.blochwave.g_max == 2);
  CHECK(settings.sample.thicknesses == std::vector<double>{300, 400});
  CHECK(settings.name == "a: [b");
  CHECK(settings.blochwave.ignore_orientations == std::vector{1});
  CHECK_FALSE(settings.refinement.trainable.adp);
  CHECK_FALSE(settings.preprocess.nelder_mead.penalize_fewer_reflections);
}

TEST_CASE("tabs, accents, spaces in names, and aliases change no setting") {
  SampleFolder folder;
  folder.write("modèle 1.cif", sample_structure);
  const std::string text = with(with(sample_experiment, "model.cif", "modèle 1.cif\t# Å"), ": ", ":\t");
  const io::ExperimentFolder odd = folder.experiment("---\n" + text + "  sg_max: &s 0.02\n  dsg: *s\n---\n");
  CHECK(odd.settings().blochwave.g_max == 1.5);
  CHECK(odd.settings().blochwave.dsg == 0.02);
  CHECK(odd.structure().sites.size() == 3);
}

TEST_CASE("merge keys, and the flags and numbers that diffBloch takes, are read") {
  SampleFolder folder;
  const std::string lines = R"yaml(  <<: [{g_max: 3, absorption: 1}, {absorption: 0, sg_max: .02}]
  union_adaptive: n
preprocess:
  thickness: &range {min_thickness: 150, max_thickness: 1_200}
refinement:
  thickness_nn:
    min_thickness: 200
    <<: *range
)yaml";
  const bloch::Settings settings = folder.experiment(sample_experiment + lines, {"blochwave.dsg=.001"}).settings();
  CHECK(settings.blochwave.g_max == 1.5);
  CHECK(settings.blochwave.absorption);
  CHECK_FALSE(settings.blochwave.union_adaptive);
  CHECK(settings.blochwave.sg_max == 0.02);
  CHECK(settings.blochwave.dsg == 0.001);
  CHECK(settings.refinement.thickness_nn.min_thickness == 200);
  CHECK(settings.refinement.thickness_nn.max_thickness == 1200);
  CHECK_FAILS(folder.experiment(sample_experiment + "  <<: 3"), InputError, "experiment.yaml:7: << must give a table");
}

TEST_CASE("a value has the type of its key, and is recorded as saved work spells it") {
  SampleFolder folder;
  const std::string lines = R"yaml(  rocking_curve_sampling: 4.2e1
  ignore_orientations:
  solver: Matrix_Exp
sample:
  thicknesses: "300"
  mean_thickness_by_dataset: {b.cif_pets: 2e2, a: 1.5}
)yaml";
  const io::KeyValues values =
      folder
          .experiment(sample_experiment + lines, {"name=007", "sample.mean_thickness_by_dataset.c d=3",
                                                  R"(sample.mean_thickness_by_dataset."e.f"=4)"})
          .description.values;
  for (const auto& [key, value] :
       io::KeyValues{{"name", "007"},
                     {"inputs.exp_data", "data.cif_pets"},
                     {"inputs.multi_dataset", "false"},
                     {"blochwave.rocking_curve_sampling", "42"},
                     {"blochwave.ignore_orientations", "[]"},
                     {"blochwave.solver", "matrix_exp"},
                     {"sample.thicknesses", "[300]"},
                     {"sample.mean_thickness_by_dataset", "{a: 1.5, b.cif_pets: 200, c d: 3, e.f: 4}"},
                     {"refinement.thickness_model", ""},
                     {"refinement.trainable.occupancy", "none"}}) {
    CHECK(values.at(key) == value);
  }
}

TEST_CASE("--set hides no malformed section") {
  SampleFolder folder;
  for (const char* section : {"refinement:\n  steps:7", "refinement:\n- steps: 7"}) {
    CHECK_FAILS(folder.experiment(sample_experiment + section, {"refinement.optimizer.lr=1"}), InputError,
                "experiment.yaml:7: refinement must be a table for --set refinement.optimizer.lr=1, not ");
  }
  CHECK(folder.experiment(sample_experiment + "refinement:", {"refinement.steps=7"}).settings().refinement.steps == 7);
}

TEST_CASE("an unknown key is refused by line, with what was probably meant") {
  SampleFolder folder;
  const auto read_with = [&](const std::string& lines) { return folder.experiment(sample_experiment + lines); };
  CHECK_FAILS(read_with("  sgmax: 0.1"), InputError,
              "experiment.yaml:7: unknown key 'blochwave.sgmax'; the nearest valid name is 'sg_max'");
  CHECK_FAILS(read_with("sg_max: 0.1"), InputError, "did you mean 'blochwave.sg_max'?");
  CHECK_FAILS(read_with("optimizer:\n  lr: 1"), InputError, "did you mean 'refinement.optimizer'?");
  CHECK_FAILS(read_with("refinement.steps: 3"), InputError, "on a line of its own");
  CHECK_FAILS(folder.experiment(with(sample_experiment, "inputs", "input")), InputError, "name is 'inputs'");
  CHECK_FAILS(folder.experiment(sample_experiment, {"blochwave.gmax=1"}), InputError, "--set blochwave.gmax=1: unkn");
}

TEST_CASE("a value of the wrong kind or size is refused by line") {
  SampleFolder folder;
  const auto read_with = [&](const std::string& lines) { return folder.experiment(sample_experiment + lines); };
  CHECK_FAILS(read_with("  sg_max: true"), InputError, "experiment.yaml:7: blochwave.sg_max must be a number");
  CHECK_FAILS(read_with("  sg_max: .nan"), InputError, "must be a number");
  CHECK_FAILS(read_with("  sg_max:"), InputError,
              "experiment.yaml:7: blochwave.sg_max must be a number, not an empty value");
  CHECK_FAILS(read_with("  sg_max: -1"), InputError, "experiment.yaml:7: blochwave.sg_max must be positive");
  CHECK_FAILS(read_with("  sg_max: 50"), InputError, "must be at most 1");
  CHECK_FAILS(read_with("  fixed_n_segments: 2.5"), InputError, "must be a whole number");
  CHECK_FAILS(read_with("  sg_max: {expr: 1}"), InputError, "yaml:7: blochwave.sg_max must be a number, not a table");
  CHECK_FAILS(read_with("  ignore_orientations: [1, a]"), InputError, "array of numbers, not the list '[1, a]'");
  CHECK_FAILS(read_with("  ignore_orientations: [1.5]"), InputError, "must be a whole number");
  CHECK_FAILS(read_with("  ignore_orientations: [[1]]"), InputError, "yaml:7: blochwave.ignore_orientations must be");
  CHECK_FAILS(read_with("sample: {mean_thickness_by_dataset: 3}"), InputError, "by_dataset must be a table");
  CHECK_FAILS(read_with("  absorption: 2"), InputError, "must be true or false");
  CHECK_FAILS(read_with("  solver: eigen"), InputError,
              "yaml:7: blochwave.solver cannot be \"eigen\"; it takes auto, matrix_exp or bloch_eigen");
  CHECK_FAILS(read_with("  absorption: true\n  solver: bloch_eigen"), InputError, "experiment.yaml:8: ");
  CHECK_FAILS(read_with("refinement: 3"), InputError, "experiment.yaml:7: refinement must be a table");
  CHECK_FAILS(read_with("  g_max: 2"), InputError, "experiment.yaml:7: 'g_max' is given already");
  CHECK_FAILS(read_with("\tsg_max: 2"), InputError, "not tabs");
  CHECK_FAILS(read_with("---\nname: b"), InputError, "experiment.yaml:8: a second document");
  CHECK_FAILS(read_with("sample: &a [*a]"), InputError, "nested or repeated too much");
  CHECK_FAILS(folder.experiment(sample_experiment, {"blochwave.g_max"}), InputError, "table.key=value");
}

TEST_CASE("the thickness network gives way to least squares and to a thickness model, unless it is asked for") {
  SampleFolder folder;
  CHECK(folder.experiment().settings().refinement.optimizer.name == bloch::Optimiser::lm);
  for (const char* of_descent :
       {"refinement.optimizer.name=adam", "refinement.optimizer.lr=0.01", "refinement.thickness_nn.init_seed=1"}) {
    const bloch::RefinementSettings settings = folder.experiment(sample_experiment, {of_descent}).settings().refinement;
    CHECK(settings.optimizer.name == bloch::Optimiser::adam);
    CHECK(settings.thickness_nn.enabled);
  }
  for (const char* other : {"refinement.optimizer.name=lm", "refinement.thickness_model=slab"}) {
    CHECK_FALSE(folder.experiment(sample_experiment, {other}).settings().refinement.thickness_nn.enabled);
    CHECK_FAILS(folder.experiment(sample_experiment, {other, "refinement.thickness_nn.enabled=true"}), InputError,
                "refinement.thickness_nn.enabled cannot be true");
  }
}

TEST_CASE("files must be named, present and inside the folder") {
  SampleFolder folder;
  const auto read_with = [&](std::string_view old_text, std::string_view new_text) {
    return folder.experiment(with(sample_experiment, old_text, new_text));
  };
  CHECK_FAILS(read_with("model.cif", "a/../../model.cif"), InputError,
              "yaml:3: inputs.structure must be a path inside");
  CHECK_FAILS(read_with("data.cif", "/data.cif"), InputError, "yaml:4: inputs.exp_data must be a path inside");
  CHECK_FAILS(read_with("model.cif", R"("model.cif\0")"), InputError, "yaml:3: inputs.structure must be a path, not");
  CHECK_FAILS(read_with("data.cif", "lost.cif"), InputError, "yaml:4: inputs.exp_data names");
  CHECK_FAILS(read_with("name: sample", ""), InputError, "name is missing");
  CHECK_FAILS(read_with("exp_data: data.cif_pets", ""), InputError, "inputs.exp_data is missing");
  CHECK_FAILS(read_with("data.cif_pets", "[a, b]"), InputError, "set inputs.multi_dataset: true");
  CHECK_FAILS(read_with("data.cif_pets", "[a, ./a]\n  multi_dataset: true"), InputError, "names './a' twice");
}

TEST_CASE("the measured examples are read whole") {
  const auto albite = shared_file("data/bloch/albite/experiment.yaml");
  if (!albite) return;
  const io::ExperimentFolder folder = io::load_experiment(albite->parent_path());
  CHECK(folder.model.block.name == "albite_dynamical");
  CHECK(folder.structure().sites.size() == 13);
  CHECK(folder.measurements().at(0).frames.size() == 59);
  for (const char* other : {"glycine", "bench_quartz", "bench_borane", "bench_cspbbr3"}) {
    CHECK_NOTHROW((void)io::load_experiment(albite->parent_path().parent_path() / other));
  }
}

}  // namespace
}  // namespace wholestep::testing
