#include <wholestep/machine.h>
#include <wholestep/parallel.h>
#include <wholestep/ranks.h>
#include <wholestep/share.h>

#include <algorithm>

#include "frontends/cpp/staged/sums.h"

namespace wholestep {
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

}  // namespace

int Workers::team_size() const {
  if (threads > 0) return threads;
  static const int cores = available_cores();
  return cores;
}

Share::Share(std::span<const double> costs, const Workers& workers)
    : end_(costs.size()), workers_(workers), has_company_(workers.among_ranks && ranks::count() > 1) {
  if (!has_company_) return;
  const std::vector<std::size_t> cuts = staged::balanced_cuts(costs, ranks::count());
  first_ = cuts[ranks::index()];
  end_ = cuts[ranks::index() + 1];
}

std::vector<Array> Share::map(const std::function<Array(std::size_t)>& work) const {
  std::vector<Array> own(size());
  in_parallel(size(), workers_.team_size(), [&](std::size_t i) { own[i] = work(first_ + i); });
  return joined(std::move(own));
}

std::vector<Array> Share::completed(std::vector<Array> results) const {
  const std::span own = std::span(results).subspan(first_, size());
  return joined({std::make_move_iterator(own.begin()), std::make_move_iterator(own.end())});
}

std::vector<Array> Share::joined(std::vector<Array> own) const {
  if (!has_company_) return own;
  std::vector<Array> all;
  for (const Array& packed : ranks::all_gather(pack(own))) unpack(packed.values<Word>(), all);
  return all;
}

bool Share::all(bool own) const {
  if (!has_company_) return own;
  return std::ranges::all_of(ranks::all_gather(Array::scalar(own)), &Array::item<bool>);
}

}  // namespace wholestep
