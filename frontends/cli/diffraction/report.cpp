#include "frontends/cli/diffraction/report.h"

#include <fmt/format.h>
#include <wholestep/machine.h>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/cell.h"
#include "frontends/cli/console.h"
#include "frontends/cli/diffraction/overview.h"
#include "frontends/cli/diffraction/score_text.h"
#include "frontends/io/crystal/refined_cif.h"

namespace wholestep::cli::diffraction {
namespace {

std::string thickness_lines(const Job& job, const bloch::Refinement& refinement) {
  const bool slab = thickness_model(job.settings().refinement) == bloch::ThicknessModel::slab;
  std::string text;
  for (std::size_t i = 0; i < refinement.thicknesses.size(); ++i) {
    text += fmt::format("Thickness{} for {}: {} Å\n", slab ? " of the slab" : "",
                        job.experiment().measurements()[i].name, io::thickness_text(refinement.thicknesses[i]));
  }
  return text;
}

std::string warning_lines(const bloch::Refinement& refinement) {
  std::string text;
  for (const std::string& warning : refinement.warnings) text += fmt::format("WARNING: {}\n", warning);
  return text;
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

std::string settings_text(const Job& job) {
  std::string text = "Settings\n";
  for (const auto& [key, value] : job.inputs().description.values) {
    if (!value.empty()) text += fmt::format("  {}: {}\n", key, value);
  }
  return text;
}

}  // namespace

std::string outcome_text(const Job& job, const bloch::Refinement& refinement) {
  const std::vector<double>& losses = refinement.losses;
  std::string text =
      fmt::format("{} ended after {}, because {}\n", job.inputs().description.values.at("refinement.optimizer.name"),
                  counted(losses.size() - 1, "step"), to_string(refinement.ending));
  text += fmt::format("Best step {}: the loss ({}) went from {:.6g} to {:.6g}\n", refinement.best_step, loss_name(job),
                      losses.front(), losses.at(refinement.best_step));
  if (refinement.largest_shift)
    text += fmt::format("Largest shift/s.u. that remains: {:.3f}\n", *refinement.largest_shift);
  return text + thickness_lines(job, refinement) + score_summary(refinement.scores, &refinement.start);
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
                                          to_string(job.options().precision), job.placement().description);
  const std::vector<std::string> sections{heading,
                                          overview(job),
                                          outcome_text(job, refinement) + warning_lines(refinement),
                                          atom_table(job.experiment().structure(), refinement.structure),
                                          rotation_table(refinement.scores),
                                          settings_text(job)};
  return fmt::to_string(fmt::join(sections, "\n"));
}

}  // namespace wholestep::cli::diffraction
