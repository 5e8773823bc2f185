#include "frontends/bloch/potential/structure_factors.h"

#include <algorithm>
#include <bit>

namespace wholestep::bloch {

Tensor as_tensor(const Atoms& atoms) {
  std::vector<double> values;
  for (const Atom& atom : atoms) values.insert(values.end(), atom.begin(), atom.end());
  return Array({std::ssize(atoms), slot_count}, values);
}

StructureFactors::StructureFactors(const Experiment& experiment, ReflectionTable table)
    : experiment_(experiment),
      table_(std::make_shared<const ReflectionTable>(std::move(table))),
      chunks_(experiment.scattering().chunks(table_->reflections())),
      stage_(make_stage()) {}

staged::Stage StructureFactors::make_stage() const {
  // Tables of about one size then share the programs that read them.
  const auto room = static_cast<std::int64_t>(std::bit_ceil(chunks_.size()));
  std::vector<staged::Task> tasks;
  std::int64_t rows = 0;
  for (const Electron& electron : experiment_.electrons()) {
    for (std::int64_t row = rows; const Scattering::Chunk& chunk : chunks_)
      tasks.push_back(experiment_.scattering().potential().task(row++, {electron.gamma, electron.beta, chunk}));
    rows += room;
  }
  return {std::move(tasks), DType::complex128, {rows, Scattering::chunk_size, 2}, experiment_.workers()};
}

Potential StructureFactors::with_values(const Tensor& values) const {
  const Scattering& scattering = experiment_.scattering();
  return {table_, values, scattering.real(), scattering.absorbing(), static_cast<int>(experiment_.electrons().size())};
}

std::vector<Atoms> StructureFactors::pull_back_each(const Atoms& atoms, int potential, const Linearisation& by) const {
  constexpr std::size_t batch = 64;
  const Scattering& scattering = experiment_.scattering();
  const Electron& electron = experiment_.electrons()[potential];
  const Tensor point = as_tensor(atoms);
  const std::size_t wanted = by.mountings.size();
  std::vector gradients(wanted, Atoms(atoms.size()));
  for (std::size_t start = 0; start < by.reflections.size(); start += Scattering::chunk_size) {
    const std::size_t count = std::min<std::size_t>(Scattering::chunk_size, by.reflections.size() - start);
    const Scattering::Item at{
        electron.gamma, electron.beta,
        scattering.chunk(std::span(by.reflections).subspan(start, count), chunks_.front().absorption)};
    for (std::size_t first = 0; first < wanted; first += batch) {
      const std::size_t rows = std::min(batch, wanted - first);
      Array cotangents(DType::complex64, {Scattering::chunk_size, 2, batch});
      const std::span to = cotangents.values<std::complex<float>>();
      for (std::size_t entry = 0; entry < 2 * count; ++entry)
        std::copy_n(&by.potential[(2 * start + entry) * wanted + first], rows, &to[entry * batch]);
      const Tensor part = scattering.pull_back_each(point, at, std::move(cotangents));
      const std::span from = part.array().values<float>();
      for (std::size_t i = 0; i < from.size() / batch; ++i) {
        for (std::size_t row = 0; row < rows; ++row)
          gradients[first + row][i / slot_count][i % slot_count] += from[i * batch + row];
      }
    }
  }
  return gradients;
}

}  // namespace wholestep::bloch
