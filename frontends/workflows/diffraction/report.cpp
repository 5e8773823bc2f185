#include "frontends/workflows/diffraction/report.h"

#include <fmt/core.h>
#include <fmt/format.h>
#include <wholestep/machine.h>

#include <algorithm>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/io/crystal/refined_cif.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::workflows::diffraction {
namespace {

std::string entry(std::string_view name, std::string_view text) { return fmt::format("{:<12}{}\n", name, text); }

std::string structure_overview(const Job& job) {
  const io::ExperimentFolder& inputs = job.inputs();
  const bloch::Structure& structure = job.experiment().structure();
  const auto anisotropic =
      std::ranges::count_if(structure.sites, [](const bloch::Site& site) { return !!site.u_aniso; });
  const bool hydrogens = job.settings().inputs.load_hydrogens;
  return entry("Structure", fmt::format("{}, block {}", inputs.description.structure, inputs.model.block.name)) +
         entry("", fmt::format("{} ({} anisotropic){}; {}; {} in the cell", counted(structure.sites.size(), "site"),
                               anisotropic, hydrogens ? "" : ", without any hydrogens",
                               counted(structure.operators.size(), "symmetry operator"),
                               counted(job.experiment().atoms_in_cell(), "atom"))) +
         entry("Cell", fmt::format("{} Å, {} degrees, {:.2f} Å³, from the data and the symmetry",
                                   fmt::join(structure.cell.lengths, " "), fmt::join(structure.cell.angles, " "),
                                   bloch::volume(structure.cell)));
}

std::string data_overview(const Job& job, int dataset) {
  const bloch::Measurement& data = job.experiment().measurements()[dataset];
  const auto [lowest, highest] = std::ranges::minmax_element(data.frames, {}, &bloch::Frame::alpha);
  const std::string geometry = data.geometry == bloch::Geometry::precession
                                   ? fmt::format("precession at {:g} degrees", data.half_range)
                                   : fmt::format("continuous rotation, {:g} degrees a frame", 2 * data.half_range);
  return entry("Data", data.name + (job.inputs().data[dataset].synthetic ? " (SYNTHETIC)" : "")) +
         entry("", fmt::format("{} with alpha from {:g} to {:g} degrees; {} listed",
                               counted(data.frames.size(), "rotation"), lowest->alpha, highest->alpha,
                               counted(reflections_in(data), "reflection"))) +
         entry("",
               fmt::format("{:.4g} keV; {}; rotation axis at {:g} degrees",
                           job.experiment().illumination(dataset).electron.energy / 1000, geometry, data.axis_azimuth));
}

using bloch::PooledScore;
using bloch::RotationScore;
using bloch::Scores;
using Figure = std::optional<double>;

/// `start` is null in a table of one column.
template <class Record>
std::string score_row(std::string_view name, Figure Record::* member, const Record& now, const Record* start,
                      std::string_view rule) {
  const std::string before = start != nullptr ? fmt::format("{:>7} ->", figure(start->*member)) : "";
  return fmt::format("  {:<7}{}{:>7}  {}\n", name, before, figure(now.*member), rule);
}

std::string pooled_rows(const PooledScore& now, const PooledScore* start) {
  return score_row(
             "R_obs", &PooledScore::r_obs, now, start,
             fmt::format("sum |Fo - Fc| / sum Fo, over {} with I > 3 sigma", counted(now.observed, "reflection"))) +
         score_row("R_all", &PooledScore::r_all, now, start,
                   fmt::format("the same over all {}, with Fo = 0 where I < 0", now.reflections)) +
         score_row("wR_all", &PooledScore::wr_all, now, start,
                   fmt::format("sqrt(sum w (Fo - Fc)^2 / sum w Fo^2), over all {}", now.reflections));
}

std::string rotations_with(const Scores& scores, Figure RotationScore::* member) {
  const auto count = std::ranges::count_if(scores.rotations, [&](const auto& score) { return !!(score.*member); });
  return fmt::format("over {} of {}", count, counted(scores.rotations.size(), "rotation"));
}

std::string thickness_lines(const Job& job, const bloch::Refinement& refinement) {
  const bool slab = thickness_model(job.settings().refinement) == bloch::ThicknessModel::slab;
  std::string text;
  for (std::size_t i = 0; i < refinement.thicknesses.size(); ++i) {
    text += fmt::format("Thickness{} for {}: {} Å\n", slab ? " of the slab" : "",
                        job.experiment().measurements()[i].name, io::refined_text(refinement.thicknesses[i]));
  }
  for (const std::string& line : io::twin_lines(job.inputs(), refinement)) text += line + "\n";
  return text;
}

std::string warning_lines(const bloch::Refinement& refinement) {
  std::string text;
  for (const std::string& warning : refinement.warnings) text += fmt::format("WARNING: {}\n", warning);
  return text;
}

std::string outlier_counts(const Job& job, const bloch::Refinement& refinement) {
  const auto count = [](std::span<const bloch::Outlier> outliers) {
    const auto whole = std::ranges::count_if(outliers, &bloch::Outlier::is_whole_rotation);
    return fmt::format("{} and {}", counted(whole, "rotation"), counted(std::ssize(outliers) - whole, "reflection"));
  };
  if (!refinement.left_out.empty()) return fmt::format("Left out as outliers: {}\n", count(refinement.left_out));
  if (refinement.outliers.empty() || job.settings().refinement.optimizer.name != bloch::Optimiser::lm) return "";
  return fmt::format("Outliers: {}; refinement.outliers.reject leaves them out\n", count(refinement.outliers));
}

std::string atom_table(const bloch::Structure& start, const bloch::Structure& refined) {
  const bloch::Matrix3 basis = bloch::direct_basis(refined.cell);
  std::string table = "atom             x          y          z  U_eq (Å²)  occupancy  moved by (Å)\n";
  for (std::size_t i = 0; i < refined.sites.size(); ++i) {
    const bloch::Site& site = refined.sites[i];
    const double moved = bloch::length(bloch::times(basis, bloch::minus(site.position, start.sites[i].position)));
    table += fmt::format("{:<7}{:11.6f}{:11.6f}{:11.4f}{:14.4f}\n", site.label, fmt::join(site.position, ""),
                         site.u_iso, site.occupancy, moved);
  }
  return table;
}

}  // namespace

std::string peak_table(const bloch::Refinement& refinement) {
  const bloch::DifferenceMap& map = refinement.difference_map;
  std::string table = fmt::format("The difference potential is from {:.3f} to {:.3f} e/Å, with an rms of {:.3f}\n",
                                  map.least, map.greatest, map.rms);
  table += "peak        x        y        z  over the rms  distance (Å)  from\n";
  for (int number = 0; const auto& [position, height, site, distance] : map.peaks) {
    table += fmt::format("{:4}{:9.4f}{:14.1f}{:14.2f}  {}\n", ++number, fmt::join(position, ""), height / map.rms,
                         distance, refinement.structure.sites[site].label);
  }
  return table;
}

std::string settings_text(const Job& job) {
  std::string text = "Settings\n";
  for (const auto& [key, value] : job.inputs().description.values) {
    if (!value.empty()) text += fmt::format("  {}: {}\n", key, value);
  }
  return text;
}

std::size_t reflections_in(const bloch::Measurement& data) {
  std::size_t count = 0;
  for (const bloch::Frame& frame : data.frames) count += frame.observations.size();
  return count;
}

std::string headline(const Job& job) {
  return fmt::format("{}: {}, block {}; {}{}; {} on {}", job.settings().name, job.inputs().description.structure,
                     job.inputs().model.block.name, counted(job.experiment().nominal_alignments().size(), "rotation"),
                     ranks_text({}), to_string(job.precision()), job.placement().description);
}

std::string overview(const Job& job) {
  std::string text = entry("Experiment", job.settings().name) + structure_overview(job);
  for (int dataset = 0; dataset < job.inputs().data.size(); ++dataset) text += data_overview(job, dataset);
  return text;
}

std::string figure(const std::optional<double>& value) { return value ? fmt::format("{:.4f}", *value) : "none"; }

std::string loss_name(const Job& job) {
  if (job.settings().refinement.optimizer.name == bloch::Optimiser::lm) return "pooled wR";
  return fmt::format("sum of {} over the rotations", job.inputs().description.values.at("loss_metrics.residual"));
}

std::string score_summary(const Scores& scores, const Scores* start) {
  const PooledScore* pooled_start = start != nullptr ? &start->pooled : nullptr;
  std::string text = "Pooled as in Jana, with each rotation at the scale that minimises its wR\n";
  text += pooled_rows(scores.pooled, pooled_start);
  text += score_row("GoF", &PooledScore::goodness_of_fit, scores.pooled, pooled_start,
                    fmt::format("goodness of fit, with {}{} (those of each rotation included)",
                                start != nullptr ? fmt::format("{} -> ", start->pooled.parameters) : "",
                                counted(scores.pooled.parameters, "parameter")));
  if (scores.pooled_held_out) {
    const auto count = std::ranges::count_if(scores.rotations, &RotationScore::held_out);
    text += fmt::format("The same for the {} held out\n", counted(count, "rotation"));
    text += pooled_rows(*scores.pooled_held_out, nullptr);
  }
  text += "Plain means as in diffBloch, with each figure at its own best scale\n";
  text += score_row("wR2", &Scores::mean_wr2, scores, start,
                    "sqrt(sum w (Io - Ic)^2 / sum w Io^2), " + rotations_with(scores, &RotationScore::wr2));
  return text + score_row("R_obs", &Scores::mean_robs, scores, start,
                          "sum |Fo - Fc| / sum Fo where I > 3 sigma, " + rotations_with(scores, &RotationScore::robs));
}

std::string rotation_table(const Scores& scores) {
  std::string table = "rotation      wR2    R_obs       wR  scored  observed  thickness (Å)\n";
  for (const RotationScore& score : scores.rotations) {
    table += fmt::format("{:8} {:>8} {:>8} {:>8} {:7} {:9} {:14.1f}{}\n", score.index, figure(score.wr2),
                         figure(score.robs), figure(score.wr), score.scored, score.observed, score.thickness,
                         score.held_out ? "  held out" : "");
  }
  return table;
}

std::string outcome_text(const Job& job, const bloch::Refinement& refinement) {
  const std::vector<double>& losses = refinement.losses;
  std::string text =
      fmt::format("{} ended after {}, because {}\n", job.inputs().description.values.at("refinement.optimizer.name"),
                  counted(losses.size() - 1, "step"), to_string(refinement.ending));
  text += fmt::format("Best step {}: the loss ({}) went from {:.6g} to {:.6g}\n", refinement.best_step, loss_name(job),
                      losses.front(), losses.at(refinement.best_step));
  if (refinement.largest_shift)
    text += fmt::format("Largest shift/s.u. that remains: {:.3f}\n", *refinement.largest_shift);
  return text + thickness_lines(job, refinement) + outlier_counts(job, refinement) +
         score_summary(refinement.scores, &refinement.start);
}

std::string outlier_list(const bloch::Refinement& refinement) {
  std::string text;
  for (const std::string& line : io::outlier_lines(refinement.left_out)) text += fmt::format("Left out: {}\n", line);
  for (const std::string& line : io::outlier_lines(refinement.outliers)) text += fmt::format("Outlier: {}\n", line);
  return text.empty() ? "There are no outliers\n" : text;
}

std::string epoch_table(const bloch::EpochSeconds& epoch) {
  const auto row = [&](double seconds, std::string_view part) {
    return fmt::format("{:10.2f} {:5.1f}%  {}\n", 1e3 * seconds, seconds > 0 ? 100 * seconds / epoch.total() : 0, part);
  };
  return fmt::format("One epoch\n{:>10} {:>6}  part\n", "ms", "share") +
         row(epoch.structure_factors, "structure factors") + row(epoch.solves, "solves") +
         row(epoch.gradient, "gradient") + row(epoch.update, "update") + row(epoch.total(), "in all");
}

std::string refinement_report(const Job& job, const bloch::Refinement& refinement) {
  const std::string heading = fmt::format("Dynamical refinement by wholestep {}, in {} on {}\n", version(),
                                          to_string(job.precision()), job.placement().description);
  const std::vector<std::string> sections{heading,
                                          overview(job),
                                          outcome_text(job, refinement) + warning_lines(refinement),
                                          atom_table(job.experiment().structure(), refinement.structure),
                                          peak_table(refinement),
                                          rotation_table(refinement.scores),
                                          outlier_list(refinement),
                                          settings_text(job)};
  return fmt::to_string(fmt::join(sections, "\n"));
}

}  // namespace wholestep::workflows::diffraction
