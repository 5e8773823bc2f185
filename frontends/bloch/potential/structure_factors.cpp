#include "frontends/bloch/potential/structure_factors.h"

#include <wholestep/parallel.h>

#include <algorithm>

namespace wholestep::bloch {
namespace {

using Complex = std::complex<double>;

/// U(h) and U(-h) for each reflection.
constexpr std::size_t chunk_entries = std::size_t{2} * Scattering::chunk_size;

Array to_array(std::span<const Atoms> batch, Shape shape) {
  std::vector<double> values;
  for (const Atoms& atoms : batch) {
    for (const Atom& atom : atoms) values.insert(values.end(), atom.begin(), atom.end());
  }
  shape.insert(shape.end(), {std::ssize(batch.front()), slot_count});
  return {shape, values};
}

Array to_array(const Atoms& atoms) { return to_array({&atoms, 1}, {}); }

/// The part of a potential's entries that one chunk covers.
template <class T>
std::span<T> chunk_of(std::span<T> entries, std::size_t chunk) {
  const std::span<T> rest = entries.subspan(chunk * chunk_entries);
  return rest.first(std::min(chunk_entries, rest.size()));
}

void accumulate(Atoms& total, const Array& part) {
  const std::span<const double> values = part.values<double>();
  for (std::size_t i = 0; i < values.size(); ++i) total[i / slot_count][i % slot_count] += values[i];
}

}  // namespace

StructureFactors::StructureFactors(const Experiment& experiment, ReflectionTable table)
    : experiment_(experiment),
      table_(std::make_shared<const ReflectionTable>(std::move(table))),
      chunks_(experiment.scattering().chunks(table_->reflections())) {}

std::vector<Potential> StructureFactors::potentials(const Atoms& atoms) const {
  const Scattering& scattering = experiment_.scattering();
  std::vector<Potential> result;
  for (Array& values : over_chunks(atoms, {}, [&](const auto& at) { return scattering.potential(at); })) {
    result.push_back({table_, std::move(values), scattering.real(), scattering.absorbing()});
  }
  return result;
}

Atoms StructureFactors::pull_back(const Atoms& atoms, std::span<const Array> cotangents) const {
  const Tensor point = to_array(atoms);
  Atoms gradient(atoms.size());
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    const Electron& electron = experiment_.electrons()[i];
    const auto pull_back_chunk = [&](std::size_t chunk) {
      Array cotangent(DType::complex128, {Scattering::chunk_size, 2});
      std::ranges::copy(chunk_of(cotangents[i].values<Complex>(), chunk), cotangent.values<Complex>().begin());
      const Scattering::Arguments at{point, electron.gamma, electron.beta, chunks_[chunk]};
      return experiment_.scattering().pull_back(at, std::move(cotangent));
    };
    for (const Array& part : for_each_chunk(pull_back_chunk)) accumulate(gradient, part);
  }
  return gradient;
}

std::vector<Array> StructureFactors::push_forward(const Atoms& atoms, std::span<const Atoms> directions) const {
  const Shape batch{std::ssize(directions)};
  const Tensor tangents = to_array(directions, batch);
  return over_chunks(atoms, batch, [&](const auto& at) { return experiment_.scattering().push_forward(at, tangents); });
}

std::vector<Array> StructureFactors::for_each_chunk(const std::function<Tensor(std::size_t)>& evaluate) const {
  const Share share = experiment_.solver().share_of(std::vector(chunks_.size(), 1.0));
  std::vector<Array> parts(chunks_.size());
  in_parallel(share.size(), experiment_.threads(),
              [&](std::size_t i) { parts[share.first() + i] = evaluate(share.first() + i).array(); });
  return share.completed(std::move(parts));
}

std::vector<Array> StructureFactors::over_chunks(const Atoms& atoms, const Shape& batch,
                                                 const Evaluate& evaluate) const {
  const Tensor point = to_array(atoms);
  const std::size_t entries = 2 * table_->reflections().size();
  Shape shape = batch;
  shape.insert(shape.end(), {std::ssize(table_->reflections()), 2});
  std::vector<Array> result;
  for (const Electron& electron : experiment_.electrons()) {
    const std::span<Complex> whole = result.emplace_back(DType::complex128, shape).values<Complex>();
    const std::vector<Array> parts = for_each_chunk(
        [&](std::size_t chunk) { return evaluate({point, electron.gamma, electron.beta, chunks_[chunk]}); });
    for (std::size_t chunk = 0; chunk < parts.size(); ++chunk) {
      for (std::size_t row = 0; row * entries < whole.size(); ++row) {
        const std::span<Complex> target = chunk_of(whole.subspan(row * entries, entries), chunk);
        std::copy_n(&parts[chunk].values<Complex>()[row * chunk_entries], target.size(), target.begin());
      }
    }
  }
  return result;
}

}  // namespace wholestep::bloch
