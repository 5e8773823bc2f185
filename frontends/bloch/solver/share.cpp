#include "frontends/bloch/solver/share.h"

#include <wholestep/ranks.h>

#include <algorithm>
#include <bit>
#include <complex>
#include <functional>
#include <limits>
#include <numeric>

namespace wholestep::bloch {
namespace {

using Word = std::int64_t;

std::size_t words_for(const Array& array) { return (array.bytes().size() + sizeof(Word) - 1) / sizeof(Word); }

/// For each array: its type, its number of axes, their extents, and its elements.
Array pack(std::span<const Array> arrays) {
  std::vector<Word> words;
  for (const Array& array : arrays) {
    words.insert(words.end(), {static_cast<Word>(array.dtype()), std::ssize(array.shape())});
    words.insert(words.end(), array.shape().begin(), array.shape().end());
    words.resize(words.size() + words_for(array));
    std::ranges::copy(array.bytes(), std::as_writable_bytes(std::span(words).last(words_for(array))).begin());
  }
  return {{std::ssize(words)}, words};
}

void unpack(std::span<const Word> words, std::vector<Array>& arrays) {
  while (!words.empty()) {
    const std::span extents = words.subspan(2, words[1]);
    Array& array = arrays.emplace_back(static_cast<DType>(words[0]), Shape(extents.begin(), extents.end()));
    words = words.subspan(2 + extents.size());
    std::ranges::copy(std::as_bytes(words).first(array.bytes().size()), array.bytes().begin());
    words = words.subspan(words_for(array));
  }
}

/// The lists of all ranks, end to end.
std::vector<Array> gather(std::span<const Array> own) {
  std::vector<Array> all;
  for (const Array& packed : ranks::all_gather(pack(own))) unpack(packed.values<Word>(), all);
  return all;
}

}  // namespace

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

Share Share::among_ranks(std::span<const double> costs) {
  const std::vector<std::size_t> cuts = balanced_cuts(costs, ranks::count());
  Share share(cuts[ranks::index() + 1]);
  share.first_ = cuts[ranks::index()];
  share.has_company_ = ranks::count() > 1;
  return share;
}

std::vector<Array> Share::completed(std::vector<Array> results) const {
  if (!has_company_) return results;
  return gather(std::span(results).subspan(first_, size()));
}

bool Share::all(bool own) const {
  if (!has_company_) return own;
  return std::ranges::all_of(ranks::all_gather(Array::scalar(own)), &Array::item<bool>);
}

Array Share::total(PairwiseSum own) const {
  if (!has_company_) return std::move(own).total();
  PairwiseSum whole(own.shape());
  std::vector<Array> numbers_and_sums;
  for (auto& [number, sum] : std::move(own).parts_before(end_)) {
    numbers_and_sums.push_back(Array::scalar(static_cast<Word>(number)));
    numbers_and_sums.push_back(std::move(sum));
  }
  std::vector<Array> gathered = gather(numbers_and_sums);
  for (std::size_t i = 0; i < gathered.size(); i += 2) {
    whole.join({static_cast<std::size_t>(gathered[i].item<Word>()), std::move(gathered[i + 1])});
  }
  return std::move(whole).total();
}

}  // namespace wholestep::bloch
