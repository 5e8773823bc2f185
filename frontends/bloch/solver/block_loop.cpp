#include "frontends/bloch/solver/block_loop.h"

#include <wholestep/wholestep.h>

#include "frontends/bloch/stacked.h"

namespace wholestep::bloch {

void BlockLoop::add(const BlockProblem& problem, std::size_t exposure, std::int64_t first) {
  for (const auto& [reflection, beam] : problem.wanted()) {
    sources_.push_back(std::ssize(items_) * problem.width() + beam);
    targets_.push_back(first + reflection);
  }
  items_.push_back({problem.beam_set(), problem.keys(), Array::scalar<std::int64_t>(exposure),
                    Array::scalar<std::int64_t>(problem.domain())});
  dtype_ = problem.dtype();
}

Tensor BlockLoop::add_to(const Tensor& total, const ReflectionTable& table, const Tensor& potential,
                         const Tensor& mountings, const Propagation& how) const {
  const Item all = stacked(items_);
  const Tensor entries = Array({std::ssize(table.entries())}, table.entries());
  const bool is_real = dtype_ == DType::float32 || dtype_ == DType::float64;
  const Tensor u = astype(reshape(is_real ? real(potential) : potential, {-1}), dtype_);
  const Tensor of_twins = slice(mountings, 1, 3, mountings.shape()[1]);
  const Tensor fractions = concatenate({1 - sum(of_twins, 1, true), of_twins}, 1);

  const auto solve = [&](const Tensor& nothing, const Tensor& i) {
    const Item item = member_of(all, i);
    const Tensor own = take(mountings, item.exposure);
    const Tensor differences = expand_dims(item.keys, 1) - item.keys + entries.size() / 2;
    const Specimen specimen{take(u, take(entries, differences, 0, Indices::clip), 0, Indices::clip), take(own, 0),
                            slice(own, 0, 1, 3), take(take(fractions, item.exposure), item.domain)};
    return std::pair{nothing, sum(exit_intensities(specimen, item.beams, how), 0)};
  };
  const Tensor by_beam = reshape(scan(std::ssize(items_), Tensor(0.0), solve).second, {-1});
  const Shape count{std::ssize(sources_)};
  return total + segment_sum(take(by_beam, Array(count, sources_)), Array(count, targets_), total.size());
}

}  // namespace wholestep::bloch
