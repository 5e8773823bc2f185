#include "frontends/bloch/solver/share.h"

#include <doctest/doctest.h>

#include <cmath>
#include <complex>

namespace wholestep::bloch {
namespace {

using Complex = std::complex<double>;
using Cuts = std::vector<std::size_t>;

constexpr std::size_t term_count = 23;

/// Of many sizes, so that the order of a sum shows in its bits. Every fifth is absent.
Complex term(std::size_t i) { return i % 5 == 3 ? 0 : std::polar(std::pow(7.0, i % 11), 1.0 * i); }

PairwiseSum sum_of_run(std::size_t first, std::size_t end) {
  PairwiseSum sum({}, first);
  for (std::size_t i = first; i < end; ++i) {
    if (term(i) != 0.0) sum.term(i).values<Complex>()[0] += term(i);
  }
  return sum;
}

Complex by_halves(std::size_t first, std::size_t size) {
  if (size == 1) return first < term_count ? term(first) : 0;
  return by_halves(first, size / 2) + by_halves(first + size / 2, size / 2);
}

TEST_CASE("a pairwise sum has the bits of one tree, however its terms are cut into runs") {
  for (std::size_t a = 0; a <= term_count; ++a) {
    for (std::size_t b = a; b <= term_count; ++b) {
      PairwiseSum whole({});
      for (const auto& [first, end] : {std::pair<std::size_t, std::size_t>{0, a}, {a, b}, {b, term_count}}) {
        for (PairwiseSum::Part& part : sum_of_run(first, end).parts_before(end)) whole.join(std::move(part));
      }
      CHECK(std::move(whole).total().item<Complex>() == by_halves(0, 32));
    }
  }
}

TEST_CASE("a long run of terms leaves few parts") {
  // From 1, 2, 4, ... 512.
  CHECK(sum_of_run(1, 1024).parts_before(1024).size() == 10);
}

TEST_CASE("runs are cut by cost, and cover the items whatever the costs") {
  CHECK(balanced_cuts(std::vector{1.0, 1.0, 1.0, 1.0, 4.0}, 2) == Cuts{0, 4, 5});
  CHECK(balanced_cuts(std::vector{1.0, 1.0}, 4) == Cuts{0, 1, 1, 2, 2});
  CHECK(balanced_cuts(std::vector{1.0, std::nan("")}, 2) == Cuts{0, 0, 2});
}

}  // namespace
}  // namespace wholestep::bloch
