#include <fmt/core.h>
#include <wholestep/experiment.h>

#include <algorithm>

#include "frontends/bloch/comparison/view.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/diffraction/report.h"

namespace wholestep::workflows::diffraction {
namespace {

/// What the settings make of the data, before any preprocessing.
struct Census {
  std::size_t rotations = 0;
  std::size_t rotations_scored = 0;
  std::size_t reflections = 0;
  std::size_t most_beams = 0;
};

Census take_census(const bloch::Experiment& experiment) {
  Census census;
  for (const bloch::Alignment& alignment : experiment.nominal_alignments()) {
    const bloch::View view = bloch::make_view(experiment, alignment);
    ++census.rotations;
    census.rotations_scored += view.scored.empty() ? 0 : 1;
    census.reflections += view.scored.size();
    for (const bloch::Segment& segment : view.rocking.segments) {
      census.most_beams = std::max(census.most_beams, segment.beams.size());
    }
  }
  return census;
}

Result validate_experiment(const Experiment& source, const Options& options, Reporter& reporter) {
  const Job job(source, options, reporter);
  const Census census = take_census(job.experiment());
  if (census.reflections == 0) {
    throw InputError(
        job.inputs().located("no listed reflection can be scored; check blochwave.rsg, blochwave.dsg, "
                             "blochwave.g_max and the orientation of the data"));
  }
  return reporter.result(
      overview(job) + fmt::format("{:<12}{} in {} of {}, with up to {} at a time\nThe experiment is valid.\n", "Scored",
                                  counted(census.reflections, "reflection"), census.rotations_scored,
                                  counted(census.rotations, "rotation"), counted(census.most_beams, "beam")),
      job.costs());
}

}  // namespace

}  // namespace wholestep::workflows::diffraction

namespace wholestep {

Result validate(const Experiment& experiment, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer,
                                           std::bind_front(workflows::diffraction::validate_experiment, experiment));
}

}  // namespace wholestep
