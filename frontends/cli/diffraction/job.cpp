#include "frontends/cli/diffraction/job.h"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "frontends/bloch/cell.h"
#include "frontends/cli/console.h"
#include "frontends/io/spelling.h"

namespace wholestep::cli::diffraction {
namespace {

void warn_of_other_blocks(const io::ExperimentFolder& inputs) {
  const io::StructureFile& model = inputs.model;
  if (model.other_blocks.empty() || !inputs.description.structure_block.empty()) return;
  warn(fmt::format("{}:{}: the first block with atoms, {}, is used; inputs.structure_block can choose it or {}",
                   model.path.string(), model.block.line, model.block.name, io::listed(model.other_blocks, "or")));
}

/// The beams of a tilt are the lattice points within sg_max of the Ewald sphere, which is nearly flat out to g_max.
Workload workload_of(const io::ExperimentFolder& inputs) {
  const auto limits = inputs.settings().blochwave;
  const double slab = std::numbers::pi * limits.g_max * limits.g_max * 2 * limits.sg_max;
  const double beams = std::round(slab * bloch::volume(inputs.structure().cell));
  return {.size = fmt::format("about {} beams", beams), .elements = beams * beams};
}

bloch::Experiment make_experiment(const io::ExperimentFolder& inputs, const bloch::SolverOptions& options) {
  warn_of_other_blocks(inputs);
  try {
    return {inputs.settings(), inputs.structure(), inputs.measurements(), options,
            [&](const std::string& message) { warn(inputs.located(message)); }};
  } catch (const InputError& error) {
    throw InputError(inputs.located(error.what()));
  }
}

}  // namespace

Job::Job(const ExperimentOptions& options)
    : Job(options, io::load_experiment(options.folder, options.overrides, warn)) {}

Job::Job(ExperimentOptions options, io::ExperimentFolder inputs)
    : options_(std::move(options)),
      inputs_(std::move(inputs)),
      placement_(place_to_run(options_, workload_of(inputs_))),
      experiment_(make_experiment(
          inputs_, {.precision = options_.precision, .compile = placement_.compile, .among_ranks = true})) {}

void Job::remark(std::string_view line) const {
  if (!options_.quiet) tell(fmt::format("{}\n", line));
}

void Job::show(std::string_view text) const {
  if (!options_.quiet) print(text);
}

}  // namespace wholestep::cli::diffraction
