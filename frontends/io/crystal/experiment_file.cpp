#include "frontends/io/crystal/experiment_file.h"

#include <fmt/format.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "frontends/io/config/config.h"
#include "frontends/io/crystal/symmetry_notation.h"
#include "frontends/io/spelling.h"
#include "frontends/io/text.h"

namespace wholestep::io {
namespace {

using config::Key;

constexpr const char* experiment_file_name = "experiment.yaml";

// These limits refuse only what is too large to be meant. bloch::check has the other rules.

/// In Å: ten micrometres, which no electron beam gets through.
constexpr double thickest = 1e5;
constexpr std::int64_t most_steps = 1'000'000'000;
constexpr std::int64_t most_samples = 10'000;
constexpr std::int64_t any_size = 1'000'000'000'000'000;

double limited(const Key& key, double value, double limit) {
  if (std::abs(value) > limit) key.refuse(fmt::format("must be at most {:g} in size, not {}", limit, value));
  return value;
}

void assign(const Key& key, bool& target) { target = key.boolean(); }
void assign(const Key& key, std::string& target) { target = key.text(); }
void assign(const Key& key, std::vector<std::string>& target) { target = key.texts(); }
void assign(const Key& key, double& target, double limit) { target = limited(key, key.real(), limit); }
void assign(const Key& key, std::integral auto& target, std::int64_t limit) { target = key.integer(-limit, limit); }

void assign(const Key& key, std::vector<double>& target, double limit) {
  target = key.reals();
  for (const double value : target) limited(key, value, limit);
}

void assign(const Key& key, std::vector<int>& target, std::int64_t limit) {
  const std::vector<std::int64_t> values = key.integers(-limit, limit);
  target.assign(values.begin(), values.end());
}

void assign(const Key& key, bloch::Target& target) {
  const std::vector<double> numbers = key.reals();
  if (numbers.size() != 2) key.refuse("must be [target, sigma]");
  target = {numbers[0], numbers[1]};
}

void assign(const Key& key, std::map<std::string, double>& target, double limit) {
  for (const std::string& name : key.names()) assign(key[name], target[name], limit);
}

std::string spelling(const auto& value) { return fmt::to_string(value); }

std::string spelling(const bloch::Target& target) { return fmt::format("[{}, {}]", target.value, target.sigma); }

template <class T>
std::string spelling(const std::vector<T>& values) {
  const bool is_bare = std::is_same_v<T, std::string> && values.size() == 1;
  return is_bare ? spelling(values.front()) : fmt::format("[{}]", fmt::join(values, ", "));
}

std::string spelling(const std::map<std::string, double>& values) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : values) entries.push_back(fmt::format("{}: {}", name, value));
  return fmt::format("{{{}}}", fmt::join(entries, ", "));
}

/// Reads a key into a setting, whose default stays if the key is absent, and notes its value and its place.
void read_key(ExperimentFile& file, const Key& key, auto& target, auto... limit) {
  const std::string name = config::to_toml(key.path());
  if (key.given()) {
    assign(key, target, limit...);
    file.origins[name] = key.origin();
  }
  file.values[name] = spelling(target);
}

/// The same for a key that has no value unless it is given, and whose last name may be the user's own.
void read_if_given(ExperimentFile& file, const Key& key, auto& target, auto... limit) {
  if (!key.given()) return;
  const std::string name = fmt::to_string(fmt::join(key.path(), "."));
  assign(key, target, limit...);
  file.origins[name] = key.origin();
  file.values[name] = spelling(target);
}

void read_each(ExperimentFile& file, const Key& table, auto& targets, auto... limit) {
  for (const std::string& name : table.names()) read_if_given(file, table[name], targets[name], limit...);
}

template <class T>
void read_choice(ExperimentFile& file, const Key& key, T& target,
                 const std::vector<std::pair<std::string, T>>& choices) {
  std::vector<std::string> names;
  std::string& chosen = file.values[config::to_toml(key.path())];
  for (const auto& [name, value] : choices) {
    names.push_back(name);
    if (value == target) chosen = name;
  }
  if (!key.given()) return;
  chosen = key.one_of(names);
  target = choices[std::ranges::find(names, chosen) - names.begin()].second;
  file.origins[config::to_toml(key.path())] = key.origin();
}

void read_blochwave(ExperimentFile& file, const Key& table, bloch::BlochwaveSettings& to) {
  using enum bloch::Method;
  read_choice(file, table["solver"], to.solver,
              {{"auto", automatic}, {"matrix_exp", exponential}, {"bloch_eigen", eigenvectors}});
  read_key(file, table["absorption"], to.absorption);
  read_choice(file, table["absorption_model"], to.absorption_model,
              {{"integral", bloch::AbsorptionModel::integral}, {"clamped", bloch::AbsorptionModel::clamped}});
  read_key(file, table["mosaicity"], to.mosaicity);
  read_key(file, table["g_max"], to.g_max, 12);
  read_key(file, table["sg_max"], to.sg_max, 1);
  read_key(file, table["rocking_curve_sampling"], to.rocking_curve_sampling, most_samples);
  read_choice(file, table["coupling_mode"], to.coupling_mode,
              {{"union", bloch::Coupling::segments}, {"per_tilt", bloch::Coupling::per_tilt}});
  read_key(file, table["union_adaptive"], to.union_adaptive);
  read_key(file, table["union_max_new_beams_pct"], to.union_max_new_beams_pct, 1);
  read_key(file, table["fixed_n_segments"], to.fixed_n_segments, most_samples);
  read_key(file, table["rsg"], to.rsg, any_size);
  read_key(file, table["dsg"], to.dsg, 1);
  read_key(file, table["ignore_orientations"], to.ignore_orientations, most_steps);
}

void read_preprocess(ExperimentFile& file, const Key& table, bloch::PreprocessSettings& to) {
  using enum bloch::StageOrder;
  read_key(file, table["optimize_thickness"], to.optimize_thickness);
  read_key(file, table["optimize_orientation"], to.optimize_orientation);
  read_choice(file, table["stage_order"], to.stage_order,
              {{"thickness_first", thickness_first}, {"orientation_first", orientation_first}});
  const Key grid = table["thickness"];
  read_key(file, grid["min_thickness"], to.thickness.min_thickness, thickest);
  read_key(file, grid["max_thickness"], to.thickness.max_thickness, thickest);
  read_key(file, grid["n_steps"], to.thickness.n_steps, most_samples);
  read_key(file, grid["plot"], to.thickness.plot);
  const Key search = table["orientation"]["nelder_mead"];
  read_key(file, search["step_size"], to.nelder_mead.step_size, 45);
  read_key(file, search["max_iterations"], to.nelder_mead.max_iterations, most_steps);
  read_key(file, search["x_tolerance"], to.nelder_mead.x_tolerance, any_size);
  read_key(file, search["f_tolerance"], to.nelder_mead.f_tolerance, any_size);
  read_key(file, search["penalize_fewer_reflections"], to.nelder_mead.penalize_fewer_reflections);
}

/// The network is on by default only where nothing rules it out.
void read_thickness_model(ExperimentFile& file, const Key& table, bloch::RefinementSettings& to) {
  using enum bloch::ThicknessModel;
  read_choice(file, table["thickness_model"], to.thickness_model,
              {{"fixed", fixed}, {"uniform", uniform}, {"slab", slab}});
  const bool ruled_out = to.thickness_model || to.optimizer.name == bloch::Optimiser::lm;
  const Key net = table["thickness_nn"];
  to.thickness_nn.enabled = !ruled_out;
  read_key(file, net["enabled"], to.thickness_nn.enabled);
  if (to.thickness_nn.enabled && ruled_out) {
    net["enabled"].refuse(to.thickness_model ? "cannot be true together with refinement.thickness_model"
                                             : "cannot be true with the optimizer lm; remove it");
  }
  read_key(file, net["min_thickness"], to.thickness_nn.min_thickness, thickest);
  read_key(file, net["max_thickness"], to.thickness_nn.max_thickness, thickest);
  read_key(file, net["sample_thickness"], to.thickness_nn.sample_thickness);
  read_key(file, net["num_samples"], to.thickness_nn.num_samples, most_samples);
  read_key(file, net["init_seed"], to.thickness_nn.init_seed, any_size);
  bool only_form = true;
  read_choice(file, net["form"], only_form, {{"min_thickness", true}});
}

void read_restraints(ExperimentFile& file, const Key& table, bloch::RestraintSettings& to) {
  using enum bloch::RestraintForm;
  read_key(file, table["bonds"]["weight"], to.bonds.weight, any_size);
  read_key(file, table["bonds"]["sigma"], to.bonds.sigma, 10);
  read_choice(file, table["bonds"]["form"], to.bonds.form, {{"harmonic", harmonic}, {"flat", flat}});
  read_each(file, table["distances"], to.distances);
  read_each(file, table["angles"], to.angles);
  read_each(file, table["displacements"], to.displacements);
  read_each(file, table["isotropic"], to.isotropic, 1);
  read_each(file, table["similar"], to.similar, 1);
  read_each(file, table["rigid"], to.rigid, 1);
}

void read_named_atoms(ExperimentFile& file, const Key& table, bloch::RefinementSettings& to) {
  for (const auto& [name, lists] : {std::pair{"fix", &to.fix}, {"free", &to.free}}) {
    read_if_given(file, table[name]["positions"], lists->positions);
    read_if_given(file, table[name]["adp"], lists->adp);
    read_if_given(file, table[name]["occupancy"], lists->occupancy);
  }
  read_if_given(file, table["anisotropic"], to.anisotropic);
  for (const std::string& assembly : table["disorder"].names()) {
    const Key groups = table["disorder"][assembly];
    file.origins["refinement.disorder." + assembly] = groups.origin();
    file.values["refinement.disorder." + assembly] = "tied";
    read_each(file, groups, to.disorder[assembly]);
  }
}

void read_twins(ExperimentFile& file, const Key& table, std::vector<bloch::Twin>& twins) {
  for (const std::string& name : table.names()) {
    std::string text = lower_case(name);
    for (const auto& [index, axis] : {std::pair{'h', 'x'}, {'k', 'y'}, {'l', 'z'}})
      std::ranges::replace(text, index, axis);
    const std::optional<bloch::SymmetryOperator> law = parse_operator(text);
    if (!law || law->translation != bloch::Vector3{})
      table[name].refuse(R"(is not a twin law, such as "-h,-k,l" in quotes)");
    read_if_given(file, table[name], twins.emplace_back(bloch::Twin{name, law->rotation}).fraction, 1);
  }
}

void read_hydrogens(ExperimentFile& file, const Key& table, std::map<std::string, int>& counts) {
  read_each(file, table, counts, any_size);
  for (const std::string& name : table.names()) table[name].integer(1, 3);
}

/// A file that sets what only descent has is one of diffBloch's, and means its default.
bool implies_descent(const Key& table) { return table["optimizer"]["lr"].given() || table["thickness_nn"].given(); }

void read_refinement(ExperimentFile& file, const Key& table, bloch::RefinementSettings& to) {
  using enum bloch::Optimiser;
  if (implies_descent(table)) to.optimizer.name = adam;
  read_key(file, table["steps"], to.steps, most_steps);
  read_choice(file, table["optimizer"]["name"], to.optimizer.name,
              {{"adam", adam}, {"adamw", adamw}, {"lbfgs", lbfgs}, {"lm", lm}});
  read_key(file, table["optimizer"]["lr"], to.optimizer.lr, any_size);
  const std::vector<std::pair<std::string, bool>> all_or_none{{"all", true}, {"none", false}};
  read_choice(file, table["trainable"]["positions"], to.trainable.positions, all_or_none);
  read_choice(file, table["trainable"]["adp"], to.trainable.adp, all_or_none);
  read_choice(file, table["trainable"]["occupancy"], to.trainable.occupancy, all_or_none);
  read_key(file, table["split"]["train_test"], to.split.train_test);
  read_key(file, table["split"]["val_frac"], to.split.val_frac, any_size);
  read_choice(file, table["hydrogens"], to.hydrogens,
              {{"free", bloch::Hydrogens::free}, {"riding", bloch::Hydrogens::riding}});
  read_thickness_model(file, table, to);
  read_named_atoms(file, table, to);
  read_restraints(file, table["restraints"], to.restraints);
  read_if_given(file, table["outliers"]["threshold"], to.outliers.threshold, any_size);
  read_if_given(file, table["outliers"]["reject"], to.outliers.reject);
}

void read_settings(ExperimentFile& file, config::Config& tree, bloch::Settings& to) {
  using enum bloch::Residual;
  read_key(file, tree["name"], to.name);
  read_key(file, tree["inputs"]["load_hydrogens"], to.inputs.load_hydrogens);
  read_key(file, tree["inputs"]["isotropic_displacements_only"], to.inputs.isotropic_displacements_only);
  read_key(file, tree["sample"]["thicknesses"], to.sample.thicknesses, thickest);
  read_key(file, tree["sample"]["mean_thickness_by_dataset"], to.sample.mean_thickness_by_dataset, thickest);
  read_hydrogens(file, tree["inputs"]["add_hydrogens"], to.inputs.add_hydrogens);
  read_twins(file, tree["sample"]["twins"], to.sample.twins);
  read_blochwave(file, tree["blochwave"], to.blochwave);
  read_preprocess(file, tree["preprocess"], to.preprocess);
  read_choice(file, tree["loss_metrics"]["residual"], to.loss_metrics.residual,
              {{"wr2", wr2}, {"robs", robs}, {"wr", wr}});
  read_refinement(file, tree["refinement"], to.refinement);
}

std::filesystem::path experiment_file_in(const std::filesystem::path& folder) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(folder, unreadable)) return folder / experiment_file_name;
  if (folder.filename() == experiment_file_name) return folder;
  throw InputError(fmt::format("{} is a file; name the folder that holds {}", folder.string(), experiment_file_name));
}

void expect_inside_folder(const Key& key, const std::string& name) {
  key.expect_path(name);
  const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  if (path.is_absolute() || *path.begin() == "..") {
    key.refuse(fmt::format("must be a path inside the folder, and relative to it, but is {}", excerpt(name)));
  }
}

void check_data_names(const Key& inputs, const std::vector<std::string>& names, bool multi_dataset) {
  const Key data = inputs["exp_data"];
  std::set<std::filesystem::path> distinct;
  for (const std::string& name : names) {
    expect_inside_folder(data, name);
    if (distinct.insert(std::filesystem::path(name).lexically_normal()).second) continue;
    data.refuse(fmt::format("names {} twice", excerpt(name)));
  }
  if (multi_dataset && names.size() < 2) inputs["multi_dataset"].refuse("needs two or more files in inputs.exp_data");
  if (!multi_dataset && names.size() > 1) data.refuse("lists several files, so set inputs.multi_dataset: true");
}

}  // namespace

std::string ExperimentFile::located(const std::string& message) const {
  const std::string* origin = nullptr;
  std::size_t earliest = std::string::npos;
  for (const auto& [key, place] : origins) {
    // Of keys that start alike, the longer comes later. One without a dot could be any word.
    const std::size_t at = key.find('.') == std::string::npos ? std::string::npos : message.find(key);
    if (at == std::string::npos || at > earliest) continue;
    earliest = at;
    origin = &place;
  }
  return (origin != nullptr ? *origin : path.string()) + ": " + message;
}

ExperimentFile read_experiment_file(const std::filesystem::path& folder, const std::vector<std::string>& overrides) {
  ExperimentFile file{.path = experiment_file_in(folder)};
  config::Config tree(file.path, overrides, config::Syntax::yaml);
  const Key inputs = tree["inputs"];
  bool multi_dataset = false;
  read_key(file, inputs["structure"], file.structure);
  read_key(file, inputs["structure_block"], file.structure_block);
  read_key(file, inputs["exp_data"], file.data);
  read_key(file, inputs["multi_dataset"], multi_dataset);
  read_settings(file, tree, file.settings);
  for (const Key& required : {tree["name"], inputs["structure"]}) {
    if (!required.given()) required.refuse_later("is missing");
  }
  tree.finish();

  expect_inside_folder(inputs["structure"], file.structure);
  check_data_names(inputs, file.data, multi_dataset);
  try {
    bloch::check(file.settings);
  } catch (const InputError& error) {
    throw InputError(file.located(error.what()));
  }
  return file;
}

}  // namespace wholestep::io
