#include "frontends/bloch/solver/exposure.h"

#include <algorithm>
#include <functional>

namespace wholestep::bloch {

std::complex<double> Potential::at(const Miller& h, int electron) const {
  const std::int32_t entry = table->allows(h) ? table->entry(table->key(h)) : -1;
  std::complex<double> u;
  if (entry >= 0) with_elements(values.array(), [&](auto all) { u = all[first_entry(electron) + entry]; });
  return u;
}

void Mounting::add(std::span<const double> by_thicknesses, const Turn& by_turn, int domain, double by_fraction) {
  std::ranges::transform(thicknesses, by_thicknesses, thicknesses.begin(), std::plus());
  std::ranges::transform(turn, by_turn, turn.begin(), std::plus());
  for (int twin = 0; twin < twin_fractions.size(); ++twin) {
    if (domain == 0) twin_fractions[twin] -= by_fraction;
    if (domain == twin + 1) twin_fractions[twin] += by_fraction;
  }
}

std::vector<double> Mounting::numbers(std::size_t thickness_count) const {
  std::vector<double> all = thicknesses;
  if (thickness_count > all.size()) all.resize(thickness_count, thicknesses.back());
  all.insert(all.end(), turn.begin(), turn.end());
  all.insert(all.end(), twin_fractions.begin(), twin_fractions.end());
  return all;
}

Mounting Mounting::with_numbers(std::span<const double> numbers) const {
  const auto of_turn = numbers.end() - 2 - std::ssize(twin_fractions);
  return {{numbers.begin(), numbers.begin() + std::ssize(thicknesses)},
          {of_turn[0], of_turn[1]},
          {of_turn + 2, numbers.end()}};
}

std::int64_t thickness_count(std::span<const Exposure> exposures) {
  std::int64_t most = 1;
  for (const Exposure& each : exposures) most = std::max(most, std::ssize(each.mounting.thicknesses));
  return most;
}

Tensor mountings_of(std::span<const Exposure> exposures) {
  const std::int64_t count = thickness_count(exposures);
  std::vector<double> all;
  for (const Exposure& each : exposures) std::ranges::copy(each.mounting.numbers(count), std::back_inserter(all));
  return Array({std::ssize(exposures), exposures.empty() ? 0 : std::ssize(all) / std::ssize(exposures)}, all);
}

Linearisation::Linearisation(const ReflectionTable& table, const Exposure& exposure)
    : mountings(exposure.rocking->wanted.size(), exposure.mounting.zero()),
      table_(table),
      places_(table.reflections().size(), -1) {}

std::span<std::complex<float>> Linearisation::by_entry(std::int32_t entry) {
  const std::size_t wanted = mountings.size();
  std::int32_t& place = places_[entry / 2];
  if (place < 0) {
    place = static_cast<std::int32_t>(reflections.size());
    reflections.push_back(table_.reflections()[entry / 2]);
    potential.resize(potential.size() + 2 * wanted);
  }
  return std::span(potential).subspan((2 * place + entry % 2) * wanted, wanted);
}

}  // namespace wholestep::bloch
