#include <fmt/core.h>
#include <wholestep/experiment.h>
#include <wholestep/random.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/electron.h"
#include "frontends/bloch/goniometer.h"
#include "frontends/bloch/simulate.h"
#include "frontends/io/crystal/synthetic_data.h"
#include "frontends/io/file.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/diffraction/job.h"
#include "frontends/workflows/diffraction/report.h"

namespace wholestep::workflows::diffraction {
namespace {

/// Uniform over all rotations, which takes a middle Euler angle whose cosine is uniform.
bloch::Matrix3 random_rotation(std::int64_t seed) {
  RandomStream random(seed, "orientation");
  const bloch::Matrix3 first = bloch::rotation_z(360 * random.uniform());
  const bloch::Matrix3 second = bloch::rotation_x(std::acos(1 - 2 * random.uniform()) * 180 / std::numbers::pi);
  return bloch::times(bloch::rotation_z(360 * random.uniform()), bloch::times(second, first));
}

/// Frames with no reflections, evenly spaced about α = 0, of a crystal that lies at random.
bloch::Measurement new_frames(const bloch::Cell& cell, const FrameSeries& series, std::int64_t seed) {
  const int count = series.frames.value_or(20);
  const double step = series.step.value_or(2);
  if ((count - 1) * step > 360) {
    throw InputError(fmt::format("{} frames that are {:g} degrees apart go round more than once", count, step));
  }
  bloch::Measurement data{
      .cell = cell,
      .wavelength =
          series.wavelength.value_or(bloch::electron_of_energy(1e3 * series.voltage.value_or(200)).wavelength),
      .ub = bloch::times(random_rotation(seed), bloch::reciprocal_basis(cell)),
      .geometry = series.precession ? bloch::Geometry::precession : bloch::Geometry::continuous_rotation,
      .half_range = series.precession.value_or(series.range.value_or(2) / 2),
      .mosaicity = 0};
  for (int i = 0; i < count; ++i) data.frames.push_back({.alpha = step * (i - (count - 1) / 2.0)});
  return data;
}

/// Beams beyond the last reflection that is listed keep its intensity accurate.
constexpr double listed_share_of_g_max = 0.8;

bool has_data(const io::ExperimentFile& description, Reporter& reporter) {
  const auto exists = [&](const std::string& name) { return std::filesystem::exists(description.path_of(name)); };
  if (std::ranges::any_of(description.data, exists)) return true;
  if (!description.data.empty())
    reporter.warn(description.located("inputs.exp_data names no file that exists; new frames are made"));
  return false;
}

void expect_possible(const SimulationRequest& request) {
  const auto& [frames, step, range, precession, voltage, wavelength] = request.series;
  expect_between("--frames", frames, 1, 10000);
  expect_between("--step", step, 0.001, 90);
  expect_between("--range", range, 0.01, 20);
  expect_between("--precession", precession, 0.01, 10);
  expect_between("--voltage", voltage, 10, 1500);
  expect_between("--wavelength", wavelength, 0.005, 0.125);
  expect_between("--dstar-max", request.dstar_max, 0.01, 12);
  expect_between("--peak-counts", request.peak_counts, 1, 1e12);
  if (range && precession) throw InputError("--precession excludes --range");
  if (voltage && wavelength) throw InputError("--wavelength excludes --voltage");
}

Experiment with_frames(Experiment source, const SimulationRequest& request, Reporter& reporter) {
  io::ExperimentFolder& inputs = source.inputs;
  if (!request.series.any() && has_data(inputs.description, reporter)) {
    if (inputs.data.empty()) io::load_data(inputs, reporter.warner());
  } else {
    inputs.data = {{.measurement = new_frames(inputs.structure().cell, request.series, request.seed)}};
    inputs.data.front().measurement.name = inputs.description.structure;
  }
  const double usual_limit = listed_share_of_g_max * inputs.settings().blochwave.g_max;
  for (io::DataFile& file : inputs.data) {
    file.measurement.dstar_max = request.dstar_max.value_or(file.measurement.dstar_max.value_or(usual_limit));
  }
  return source;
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

std::string recipe(const Job& job, const SimulationRequest& request) {
  std::string text =
      fmt::format("\nBloch-wave simulation of {} with seed {}, and {}.", job.inputs().description.structure,
                  request.seed, request.noise ? "counting noise" : "no noise");
  for (const char* key : {"sample.thicknesses", "sample.mean_thickness_by_dataset", "blochwave.g_max",
                          "blochwave.sg_max", "blochwave.rocking_curve_sampling", "blochwave.absorption"}) {
    text += fmt::format("\n  {}: {}", key, job.inputs().description.values.at(key));
  }
  return text;
}

SimulateResult simulate_experiment(const Experiment& source, const SimulationRequest& request, const Options& options,
                                   Reporter& reporter) {
  expect_possible(request);
  const Job job(with_frames(source, request, reporter), options, reporter);
  const std::vector<std::string> names = synthetic_names(job.inputs().data);
  const bloch::Detector detector{.peak_counts = request.peak_counts,
                                 .noise_seed = request.noise ? std::optional(request.seed) : std::nullopt};
  const std::vector<bloch::Measurement> simulated = bloch::simulate(job.experiment(), detector);
  std::vector<std::string> texts;
  for (const bloch::Measurement& data : simulated) texts.push_back(io::synthetic_data(data, recipe(job, request)));
  const JobFolder folder(job, [&](const std::filesystem::path& place) {
    std::vector<FileGroup> groups;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::filesystem::path file = place / names[i];
      groups.push_back(kept_unless(is_regular_file(file) && io::read_file(file) == texts[i], {file}));
    }
    return groups;
  });
  std::string findings;
  for (std::size_t i = 0; i < names.size(); ++i) {
    on_lead([&] { io::write_file(folder / names[i], texts[i]); });
    findings +=
        fmt::format("{}: SYNTHETIC, {} in {}\n", (folder / names[i]).string(),
                    counted(reflections_in(simulated[i]), "reflection"), counted(simulated[i].frames.size(), "frame"));
  }
  SimulateResult result{folder.conclude(findings), simulated};
  result.files.clear();
  for (const std::string& name : names) result.files.push_back(folder / name);
  return result;
}

}  // namespace

}  // namespace wholestep::workflows::diffraction

namespace wholestep {

SimulateResult simulate(const Experiment& experiment, const SimulationRequest& request, const Options& options,
                        const Observer& observer) {
  return workflows::on_a_device_that_works(
      options, observer, std::bind_front(workflows::diffraction::simulate_experiment, experiment, request));
}

}  // namespace wholestep
