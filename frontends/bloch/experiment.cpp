#include "frontends/bloch/experiment.h"

#include <algorithm>
#include <cmath>

#include "frontends/bloch/data_checks.h"
#include "frontends/bloch/goniometer.h"
#include "frontends/bloch/potential/scattering.h"

namespace wholestep::bloch {
namespace {

Settings checked(Settings settings) {
  check(settings);
  return settings;
}

SolverOptions with_method(SolverOptions options, Method method) {
  options.method = method;
  return options;
}

std::vector<double> nominal_thicknesses(const SampleSettings& sample, const Measurement& measurement) {
  const auto own = sample.mean_thickness_by_dataset.find(measurement.name);
  return own == sample.mean_thickness_by_dataset.end() ? sample.thicknesses : std::vector{own->second};
}

}  // namespace

Experiment::Experiment(Settings settings, Structure structure, std::vector<Measurement> measurements,
                       const SolverOptions& options, const Warn& warn)
    : settings_(checked(std::move(settings))),
      options_(with_method(options, settings_.blochwave.solver)),
      measurements_(usable_data(std::move(measurements), structure.cell, settings_, or_silence(warn))),
      solver_(options_) {
  structure.cell = constrained_cell(space_group(structure.operators), measurements_.front().cell);
  crystal_ = std::make_shared<const Crystal>(structure, settings_, or_silence(warn));
  scattering_ = std::make_shared<const Scattering>(*crystal_, settings_.blochwave, host_options());
  for (int dataset = 0; dataset < measurements_.size(); ++dataset) {
    illuminate(measurements_[dataset]);
    for (int frame = 0; frame < measurements_[dataset].frames.size(); ++frame) places_.push_back({dataset, frame});
  }
  if (nominal_alignments().empty()) throw InputError("blochwave.ignore_orientations leaves no rotation");
}

void Experiment::illuminate(const Measurement& measurement) {
  const Electron electron = electron_of_wavelength(measurement.wavelength);
  const int potential = std::ranges::find(electrons_, electron.energy, &Electron::energy) - electrons_.begin();
  if (potential == electrons_.size()) electrons_.push_back(electron);
  const double u0 = mean_potential(*crystal_, settings_.blochwave, electron);
  illuminations_.push_back({electron, potential, u0, std::sqrt(1 / (electron.wavelength * electron.wavelength) + u0)});
}

const Structure& Experiment::structure() const { return crystal_->structure(); }

int Experiment::atoms_in_cell() const {
  int count = 0;
  for (int site = 0; site < structure().sites.size(); ++site) count += crystal_->multiplicity(site);
  return count;
}

const Frame& Experiment::frame(int rotation) const {
  const Place& place = places_.at(rotation);
  return measurements_[place.dataset].frames[place.frame];
}

Matrix3 Experiment::nominal_orientation(int rotation) const {
  return orientation(measurements_[dataset(rotation)], frame(rotation));
}

std::vector<Alignment> Experiment::nominal_alignments() const {
  const std::vector<int>& ignored = settings_.blochwave.ignore_orientations;
  std::vector<Alignment> alignments;
  for (int rotation = 0; rotation < rotation_count(); ++rotation) {
    if (std::ranges::find(ignored, rotation) != ignored.end()) continue;
    const Measurement& measurement = measurements_[dataset(rotation)];
    alignments.push_back({rotation, nominal_orientation(rotation), nominal_thicknesses(settings_.sample, measurement)});
  }
  return alignments;
}

CompileOptions Experiment::host_options() const {
  CompileOptions options = options_.compile;
  if (options.device != Device::cpu) options.architecture.clear();
  options.device = Device::cpu;
  options.threads = 1;
  return options;
}

std::vector<Report> Experiment::reports() const {
  std::vector<Report> all = scattering_->reports();
  std::ranges::copy(solver_.reports(), std::back_inserter(all));
  return all;
}

}  // namespace wholestep::bloch
