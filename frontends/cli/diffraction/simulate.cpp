#include "frontends/bloch/simulate.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/cli/console.h"
#include "frontends/cli/diffraction/new_frames.h"
#include "frontends/cli/diffraction/overview.h"
#include "frontends/cli/diffraction/results.h"
#include "frontends/cli/diffraction/workflow.h"
#include "frontends/io/crystal/synthetic_data.h"
#include "frontends/io/file.h"

namespace wholestep::cli::diffraction {
namespace {

/// Beams beyond the last reflection that is listed keep its intensity accurate.
constexpr double listed_share_of_g_max = 0.8;

bool has_data(const io::ExperimentFile& description) {
  const auto exists = [&](const std::string& name) { return std::filesystem::exists(description.path_of(name)); };
  if (std::ranges::any_of(description.data, exists)) return true;
  if (!description.data.empty())
    warn(description.located("inputs.exp_data names no file that exists; new frames are made"));
  return false;
}

io::ExperimentFolder inputs_to_simulate(const SimulateOptions& options) {
  io::ExperimentFolder inputs = io::load_model(io::read_experiment_file(options.folder, options.overrides), warn);
  if (!options.series.any() && has_data(inputs.description)) {
    io::load_data(inputs, warn);
  } else {
    inputs.data.push_back({.measurement = new_frames(inputs.structure().cell, options.series, options.seed)});
    inputs.data.front().measurement.name = inputs.description.structure;
  }
  const double usual_limit = listed_share_of_g_max * inputs.settings().blochwave.g_max;
  for (io::DataFile& file : inputs.data) {
    file.measurement.dstar_max = options.dstar_max.value_or(file.measurement.dstar_max.value_or(usual_limit));
  }
  return inputs;
}

std::vector<std::string> synthetic_names(const std::vector<io::DataFile>& data) {
  std::vector<std::string> names;
  for (const io::DataFile& file : data) {
    const std::string stem = std::filesystem::path(file.measurement.name).stem().string();
    const std::string number = data.size() > 1 ? fmt::format("_{}", names.size() + 1) : "";
    names.push_back(fmt::format("{}{}{}.cif_pets", stem, stem.ends_with("synthetic") ? "" : "_synthetic", number));
  }
  return names;
}

std::string recipe(const Job& job, const SimulateOptions& options) {
  std::string text =
      fmt::format("\nBloch-wave simulation of {} with seed {}, and {}.", job.inputs().description.structure,
                  options.seed, options.noise ? "counting noise" : "no noise");
  for (const char* key : {"sample.thicknesses", "sample.mean_thickness_by_dataset", "blochwave.g_max",
                          "blochwave.sg_max", "blochwave.rocking_curve_sampling", "blochwave.absorption"}) {
    text += fmt::format("\n  {}: {}", key, job.inputs().description.values.at(key));
  }
  return text;
}

}  // namespace

void simulate(const SimulateOptions& options) {
  const Job job(options, inputs_to_simulate(options));
  const std::vector<std::string> names = synthetic_names(job.inputs().data);
  const bloch::Detector detector{.peak_counts = options.peak_counts,
                                 .noise_seed = options.noise ? std::optional(options.seed) : std::nullopt};
  const std::vector<bloch::Measurement> simulated = bloch::simulate(job.experiment(), detector);
  std::vector<std::string> texts;
  for (const bloch::Measurement& data : simulated) texts.push_back(io::synthetic_data(data, recipe(job, options)));
  const Results results(job, [&](const std::filesystem::path& folder) {
    std::vector<Holding> holdings;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::filesystem::path file = folder / names[i];
      holdings.push_back(kept_unless(is_regular_file(file) && io::read_file(file) == texts[i], {file}));
    }
    return holdings;
  });
  for (std::size_t i = 0; i < names.size(); ++i) {
    io::write_file(results / names[i], texts[i]);
    job.show(fmt::format("{}: SYNTHETIC, {} in {}\n", (results / names[i]).string(),
                         counted(reflections_in(simulated[i]), "reflection"),
                         counted(simulated[i].frames.size(), "frame")));
  }
  results.finish();
}

}  // namespace wholestep::cli::diffraction
