#include "frontends/workflows/diffraction/figures.h"

#include <fmt/format.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontends/io/picture/figures.h"
#include "frontends/workflows/diffraction/report.h"

namespace wholestep::workflows::diffraction {
namespace {

std::string title_for(const Job& job, std::string_view subject) {
  return fmt::format("{}{}: {}", job.settings().name, job.inputs().has_synthetic_data() ? " (synthetic data)" : "",
                     subject);
}

void add_point(io::Series& series, double x, double y) {
  series.x.push_back(x);
  series.y.push_back(y);
}

double signed_root(double intensity) { return std::copysign(std::sqrt(std::abs(intensity)), intensity); }

}  // namespace

io::ScatterPlot rotations_figure(const Job& job, const bloch::Scores& scores) {
  io::Series observed{"R_obs"};
  io::Series weighted{"wR"};
  for (const bloch::RotationScore& score : scores.rotations) {
    if (score.robs) add_point(observed, score.index, *score.robs);
    if (score.wr) add_point(weighted, score.index, *score.wr);
  }
  return {title_for(job, "R by frame"), "rotation", "R", {weighted, observed}};
}

std::string rocking_curves_png(const Job& job, std::span<const bloch::RockingCurve> curves) {
  const bloch::Measurement& data = job.experiment().measurements().front();
  const bool is_precessed = data.geometry == bloch::Geometry::precession;
  const int count = job.settings().blochwave.rocking_curve_sampling;
  std::vector<double> angles(count);
  for (int j = 0; j < count; ++j)
    angles[j] = is_precessed ? 360.0 * j / count : data.half_range * (2 * j + 1 - count) / std::max(count - 1, 1);
  std::vector<io::Trace> traces;
  for (const auto& [reflection, intensities] : curves)
    traces.push_back({fmt::format("{} on {}", fmt::join(reflection.index, " "), reflection.rotation), intensities,
                      io::Interval{0, std::ranges::max(intensities)}});
  return io::picture::draw_traces(
             title_for(job, "calculated rocking curves"),
             is_precessed ? "azimuth of the precession (degrees)" : "tilt within the frame (degrees)", angles, traces)
      .encode_png();
}

io::ScatterPlot intensities_figure(const Job& job, const bloch::Scores& scores) {
  io::Series strong{"I > 3σ"};
  io::Series weak{"I ≤ 3σ"};
  for (const bloch::ScoredReflection& reflection : scores.reflections) {
    add_point(reflection.observed > 3 * reflection.sigma ? strong : weak, signed_root(reflection.calculated),
              signed_root(reflection.observed));
  }
  return {.title = title_for(job, "pooled R_obs " + figure(scores.pooled.r_obs)),
          .x_label = "√(calculated intensity)",
          .y_label = "√(observed intensity), with its sign",
          .series = {strong, weak},
          .diagonal = true};
}

void plot_difference_map(const std::filesystem::path& file, const Job& job, const bloch::DifferenceMap& map) {
  const auto axis = [&](int i) {
    const double half = 0.5 / static_cast<double>(map.values.shape()[i]);
    return io::PlotAxis{std::string(1, "xyz"[i]), {-half, 1 - half}};
  };
  std::vector<io::FieldPanel> panels;
  for (int along = 0; along < 3; ++along) {
    const Tensor highest = max(Tensor(map.values), along) / (map.rms > 0 ? map.rms : 1);
    panels.push_back({fmt::format("highest along {}", "abc"[along]),
                      maximum(highest, 0).array(),
                      axis(along == 0 ? 1 : 0),
                      axis(along == 2 ? 1 : 2),
                      {},
                      /*to_scale=*/false});
  }
  io::write_field_plot(
      file, fmt::format("{}: difference potential, over its rms of {:.3g} e/Å", job.settings().name, map.rms), panels);
}

void plot_loss(const std::filesystem::path& file, const Job& job, const bloch::Refinement& refinement) {
  std::vector<double> steps(refinement.losses.size());
  std::iota(steps.begin(), steps.end(), 0);
  std::vector<io::Trace> traces{{"loss", refinement.losses}};
  if (!refinement.held_out_losses.empty()) traces.push_back({"held-out loss", refinement.held_out_losses});
  io::write_trace_plot(file, title_for(job, loss_name(job)), "step", steps, traces);
}

void plot_thickness(const std::filesystem::path& file, const Job& job, const bloch::Scores& start,
                    const bloch::Scores& refined) {
  const bloch::Experiment& experiment = job.experiment();
  std::vector<io::Series> series;
  for (const bloch::Measurement& data : experiment.measurements()) {
    series.push_back({experiment.measurements().size() == 1 ? "refined" : data.name});
  }
  io::Series before{"at the start"};
  for (std::size_t i = 0; i < refined.rotations.size(); ++i) {
    const bloch::RotationScore& score = refined.rotations[i];
    const double alpha = experiment.frame(score.index).alpha;
    add_point(series[experiment.dataset(score.index)], alpha, score.thickness);
    if (start.rotations.at(i).thickness != score.thickness) add_point(before, alpha, start.rotations[i].thickness);
  }
  series.push_back(std::move(before));
  io::write_scatter_plot(file, {title_for(job, "thickness of each rotation"), "α (degrees)", "thickness (Å)", series});
}

void plot_thickness_scan(const std::filesystem::path& file, const Job& job, const bloch::Preprocessing& preprocessing) {
  const std::vector<double>& grid = preprocessing.thickness_grid;
  const std::vector<std::vector<double>>& scans = preprocessing.thickness_residuals;
  const double count = std::ranges::count_if(scans, [](const std::vector<double>& scan) { return !scan.empty(); });
  io::Trace mean{"mean " + job.inputs().description.values.at("loss_metrics.residual"), std::vector(grid.size(), 0.0)};
  io::Trace votes{"rotations best here", mean.values};
  for (const std::vector<double>& scan : scans) {
    for (std::size_t i = 0; i < scan.size(); ++i) mean.values[i] += scan[i] / count;
    if (!scan.empty()) ++votes.values[std::ranges::min_element(scan) - scan.begin()];
  }
  io::write_trace_plot(file, title_for(job, "thickness scan"), "thickness (Å)", grid, {mean, votes});
}

}  // namespace wholestep::workflows::diffraction
