#include "tests/frontends/bloch/references.h"

#include <cmath>

#include "frontends/io/crystal/experiment_folder.h"
#include "frontends/io/npz.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {

std::optional<Reference> bloch_reference(const std::string& name) {
  const auto file = shared_file("reference/bloch/" + name + ".npz");
  return file ? std::optional(io::read_npz(*file).arrays) : std::nullopt;
}

Inputs shared_inputs(const std::string& folder, const std::vector<std::string>& changes) {
  const io::ExperimentFolder files = io::load_experiment(shared_file("data/bloch/" + folder).value(), changes);
  return {files.settings(), files.structure(), files.measurements()};
}

std::vector<int> integers(const Array& array) {
  const std::vector<double> values = elements(array);
  return {values.begin(), values.end()};
}

std::vector<bloch::Miller> triples(const Array& array) {
  const std::vector<int> all = integers(array);
  std::vector<bloch::Miller> result;
  for (std::size_t i = 0; i < all.size(); i += 3) result.push_back({all[i], all[i + 1], all[i + 2]});
  return result;
}

std::vector<bloch::Alignment> nominal(const bloch::Experiment& experiment, const Array& rotations) {
  const std::vector<bloch::Alignment> all = experiment.nominal_alignments();
  std::vector<bloch::Alignment> chosen;
  for (const int rotation : integers(rotations)) chosen.push_back(all.at(rotation));
  return chosen;
}

double gap(const std::vector<double>& actual, const Array& expected) {
  const std::vector<double> wanted = elements(expected);
  if (actual.size() != wanted.size()) return INFINITY;
  double largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    largest = std::isnan(actual[i] - wanted[i]) ? INFINITY : std::max(largest, std::abs(actual[i] - wanted[i]));
  }
  return largest;
}

double relative_gap(const std::vector<double>& actual, const Array& expected) {
  return gap(actual, expected) / std::max(gap(std::vector<double>(expected.size()), expected), 1e-300);
}

}  // namespace wholestep::testing
