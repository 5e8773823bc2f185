#include "frontends/bloch/potential/structure_factors.h"

#include <wholestep/parallel.h>

#include <algorithm>

#include "frontends/bloch/stacked.h"

namespace wholestep::bloch {
namespace {

using Complex = std::complex<double>;

/// U(h) and U(-h) for each reflection.
constexpr std::size_t chunk_entries = std::size_t{2} * Scattering::chunk_size;

Array to_array(const Atoms& atoms) {
  std::vector<double> values;
  for (const Atom& atom : atoms) values.insert(values.end(), atom.begin(), atom.end());
  return {{std::ssize(atoms), slot_count}, values};
}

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
  const Tensor point = to_array(atoms);
  std::vector<Potential> result;
  for (const Electron& electron : experiment_.electrons()) {
    Array values(DType::complex128, {std::ssize(table_->reflections()), 2});
    const std::vector<Array> parts = for_each_chunk([&](std::size_t chunk) {
      return scattering.potential({point, electron.gamma, electron.beta, chunks_[chunk]});
    });
    for (std::size_t chunk = 0; chunk < parts.size(); ++chunk) {
      const std::span<Complex> target = chunk_of(values.values<Complex>(), chunk);
      std::copy_n(parts[chunk].values<Complex>().begin(), target.size(), target.begin());
    }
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

std::vector<Atoms> StructureFactors::pull_back_each(const Atoms& atoms, int potential, const Linearisation& by) const {
  constexpr std::size_t batch = 64;
  const Scattering& scattering = experiment_.scattering();
  const Electron& electron = experiment_.electrons()[potential];
  const Tensor point = to_array(atoms);
  const std::size_t wanted = by.mountings.size();
  std::vector gradients(wanted, Atoms(atoms.size()));
  for (std::size_t start = 0; start < by.reflections.size(); start += Scattering::chunk_size) {
    const std::size_t count = std::min<std::size_t>(Scattering::chunk_size, by.reflections.size() - start);
    const Scattering::Arguments at{
        point, electron.gamma, electron.beta,
        scattering.chunk(std::span(by.reflections).subspan(start, count), chunks_.front().absorption)};
    for (std::size_t first = 0; first < wanted; first += batch) {
      const std::size_t rows = std::min(batch, wanted - first);
      Array cotangents(DType::complex64, {Scattering::chunk_size, 2, batch});
      const std::span to = cotangents.values<std::complex<float>>();
      for (std::size_t entry = 0; entry < 2 * count; ++entry)
        std::copy_n(&by.potential[(2 * start + entry) * wanted + first], rows, &to[entry * batch]);
      const Tensor part = scattering.pull_back_each(at, std::move(cotangents));
      const std::span from = part.array().values<float>();
      for (std::size_t i = 0; i < from.size() / batch; ++i) {
        for (std::size_t row = 0; row < rows; ++row)
          gradients[first + row][i / slot_count][i % slot_count] += from[i * batch + row];
      }
    }
  }
  return gradients;
}

std::vector<Tensor> StructureFactors::record(const Tensor& atoms) const {
  const Scattering::Chunk all = stacked(chunks_);
  std::vector<Tensor> potentials;
  for (const Electron& electron : experiment_.electrons()) {
    const auto of_chunk = [&](const Tensor& nothing, const Tensor& i) {
      return std::pair{nothing,
                       experiment_.scattering().potential({atoms, electron.gamma, electron.beta, member_of(all, i)})};
    };
    potentials.push_back(reshape(scan(std::ssize(chunks_), Tensor(0.0), of_chunk).second, {-1, 2}));
  }
  return potentials;
}

std::vector<Array> StructureFactors::for_each_chunk(const std::function<Tensor(std::size_t)>& evaluate) const {
  const Share share = experiment_.solver().share_of(std::vector(chunks_.size(), 1.0));
  std::vector<Array> parts(chunks_.size());
  in_parallel(share.size(), experiment_.threads(),
              [&](std::size_t i) { parts[share.first() + i] = evaluate(share.first() + i).array(); });
  return share.completed(std::move(parts));
}

}  // namespace wholestep::bloch
