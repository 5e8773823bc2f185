#include "frontends/cli/diffraction/overview.h"

#include <fmt/format.h>

#include <algorithm>

#include "frontends/bloch/cell.h"
#include "frontends/cli/console.h"
#include "frontends/cli/process_grid.h"

namespace wholestep::cli::diffraction {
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

}  // namespace

std::size_t reflections_in(const bloch::Measurement& data) {
  std::size_t count = 0;
  for (const bloch::Frame& frame : data.frames) count += frame.observations.size();
  return count;
}

std::string headline(const Job& job) {
  return fmt::format("{}: {}, block {}; {}{}; {} on {}", job.settings().name, job.inputs().description.structure,
                     job.inputs().model.block.name, counted(job.experiment().nominal_alignments().size(), "rotation"),
                     ranks_text({}), to_string(job.options().precision), job.placement().description);
}

std::string overview(const Job& job) {
  std::string text = entry("Experiment", job.settings().name) + structure_overview(job);
  for (int dataset = 0; dataset < job.inputs().data.size(); ++dataset) text += data_overview(job, dataset);
  return text;
}

}  // namespace wholestep::cli::diffraction
