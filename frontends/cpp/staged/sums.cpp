#include "frontends/cpp/staged/sums.h"

#include <Eigen/Core>
#include <bit>
#include <complex>
#include <limits>
#include <numeric>

namespace wholestep::staged {
namespace {

void with_inexact_elements(Array& array, const auto& body) {
  switch (array.dtype()) {
    case DType::float32: return body(array.values<float>());
    case DType::float64: return body(array.values<double>());
    case DType::complex64: return body(array.values<std::complex<float>>());
    case DType::complex128: return body(array.values<std::complex<double>>());
    default: return;
  }
}

}  // namespace

void add_to(Array& total, const Array& term) {
  with_inexact_elements(total, [&]<class T>(std::span<T> sums) {
    using Elements = Eigen::Array<T, Eigen::Dynamic, 1>;
    Eigen::Map<Elements>(sums.data(), total.size()) +=
        Eigen::Map<const Elements>(term.values<T>().data(), total.size());
  });
}

void add_to(std::optional<Array>& total, const Array& term) {
  add_to(total ? *total : total.emplace(term.dtype(), term.shape()), term);
}

void add_at(Array& total, std::span<const std::int32_t> places, const Array& term) {
  with_inexact_elements(total, [&]<class T>(std::span<T> sums) {
    for (std::size_t i = 0; const T& value : term.values<T>()) sums[places[i++]] += value;
  });
}

Array& PairwiseSum::term(std::size_t number, DType dtype, const Shape& shape) {
  if (parts_.empty() || parts_.back().number != number) join({number, Array(dtype, shape)});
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

std::optional<Array> PairwiseSum::total() && {
  merge_before(std::numeric_limits<std::size_t>::max());
  return parts_.empty() ? std::nullopt : std::optional(std::move(parts_.front().sum));
}

void PairwiseSum::merge_before(std::size_t end) {
  for (; parts_.size() > 1; parts_.pop_back()) {
    Part& left = parts_.end()[-2];
    const Part& right = parts_.back();
    // The least subtree that holds both.
    const std::size_t size = 2 * std::bit_floor(left.number ^ right.number);
    const std::size_t start = left.number / size * size;
    if (start < first_ || start + size > end) return;
    add_to(left.sum, right.sum);
  }
}

std::optional<Array> total_of_all(PairwiseSum own, const Share& share) {
  std::vector<Array> numbers_and_sums;
  for (auto& [number, sum] : std::move(own).parts_before(share.end())) {
    numbers_and_sums.push_back(Array::scalar(static_cast<std::int64_t>(number)));
    numbers_and_sums.push_back(std::move(sum));
  }
  std::vector<Array> all = share.joined(std::move(numbers_and_sums));
  PairwiseSum whole;
  for (std::size_t i = 0; i < all.size(); i += 2)
    whole.join({static_cast<std::size_t>(all[i].item<std::int64_t>()), std::move(all[i + 1])});
  return std::move(whole).total();
}

std::vector<std::size_t> balanced_cuts(std::span<const double> costs, int runs) {
  const double total = std::accumulate(costs.begin(), costs.end(), 0.0);
  std::vector<std::size_t> cuts{0};
  std::size_t item = 0;
  double before = 0;
  for (int run = 1; run < runs; ++run) {
    // An item goes to the run in which its middle falls.
    while (item < costs.size() && before + costs[item] / 2 <= total * run / runs) before += costs[item++];
    cuts.push_back(item);
  }
  cuts.push_back(costs.size());
  return cuts;
}

}  // namespace wholestep::staged
