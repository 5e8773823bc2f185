#include "frontends/bloch/pairwise_sum.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <functional>
#include <limits>

namespace wholestep::bloch {

Array& PairwiseSum::term(std::size_t number) {
  if (parts_.empty() || parts_.back().number != number) join({number, Array(DType::complex128, shape_)});
  return parts_.back().sum;
}

void PairwiseSum::join(Part part) {
  merge_before(part.number);
  parts_.push_back(std::move(part));
}

std::vector<PairwiseSum::Part> PairwiseSum::parts_before(std::size_t end) && {
  merge_before(end);
  return std::move(parts_);
}

Array PairwiseSum::total() && {
  merge_before(std::numeric_limits<std::size_t>::max());
  return parts_.empty() ? Array(DType::complex128, shape_) : std::move(parts_.front().sum);
}

void PairwiseSum::merge_before(std::size_t end) {
  for (; parts_.size() > 1; parts_.pop_back()) {
    Part& left = parts_.end()[-2];
    const Part& right = parts_.back();
    // The least subtree that holds both.
    const std::size_t size = 2 * std::bit_floor(left.number ^ right.number);
    const std::size_t start = left.number / size * size;
    if (start < first_ || start + size > end) return;
    const std::span sum = left.sum.values<std::complex<double>>();
    std::ranges::transform(sum, right.sum.values<std::complex<double>>(), sum.begin(), std::plus());
  }
}

}  // namespace wholestep::bloch
