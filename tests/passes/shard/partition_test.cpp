#include "passes/shard/partition.h"

#include <doctest/doctest.h>

#include <random>
#include <set>

#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using passes::Interval;

std::set<std::int64_t> members(Interval interval, std::int64_t extent) {
  std::set<std::int64_t> all;
  for (std::int64_t i = interval.start; i < interval.end(); ++i) all.insert(i % extent);
  return all;
}

TEST_CASE("intervals on a ring agree with the sets of their members") {
  std::mt19937_64 bits(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto extent = static_cast<std::int64_t>(1 + bits() % 9);
    const auto draw = [&] {
      const auto length = static_cast<std::int64_t>(1 + bits() % extent);
      return Interval{length == extent ? 0 : static_cast<std::int64_t>(bits() % extent), length};
    };
    const Interval a = draw();
    const Interval b = draw();
    const auto holds = [&](Interval outer, Interval inner) {
      return std::ranges::includes(members(outer, extent), members(inner, extent));
    };
    CHECK(passes::contains({a}, {b}, {extent}) == holds(a, b));
    const Interval hull = passes::hull({a}, {b}, {extent})[0];
    CHECK((holds(hull, a) && holds(hull, b)));
    for (std::int64_t start = 0; start < extent; ++start) {
      const Interval shorter{start, hull.length - 1};
      CHECK_FALSE((holds(shorter, a) && holds(shorter, b)));
    }
  }
}

TEST_CASE("each element has one owner, even where two cuts fall on one axis") {
  const passes::Partition partition({13, 10}, {3, 2});
  const Shape shape{13, 10};
  for (const passes::Split& split : {passes::Split{0, 1}, {1, 0}, {0, 0}}) {
    std::int64_t total = 0;
    for (int rank = 0; rank < 6; ++rank) {
      const passes::Box box = partition.owned(shape, split, rank);
      total += passes::volume(box);
      for (std::int64_t i = box[0].start; i < box[0].end(); ++i) {
        for (std::int64_t j = box[1].start; j < box[1].end(); ++j)
          CHECK(partition.owner(shape, split, {{i, 1}, {j, 1}}, 0) == rank);
      }
    }
    CHECK(total == 130);
  }
}

TEST_CASE("the default grid of ranks keeps halos small, and the last axis whole where it can") {
  CHECK(passes::choose_counts({256, 128, 32}, {}, 2) == Shape{2, 1, 1});
  CHECK(passes::choose_counts({256, 256, 32}, {}, 16) == Shape{4, 4, 1});
  CHECK(passes::choose_counts({4, 4, 512}, {}, 8) == Shape{1, 1, 8});
  CHECK(passes::choose_counts({24, 32, 8}, {1, 1, 0}, 4) == Shape{1, 1, 4});
  CHECK(mentions(error_from([] { std::ignore = passes::choose_counts({4, 4}, {}, 5); }), "cannot be cut for 5 ranks"));
  CHECK(mentions(error_from([] { std::ignore = passes::choose_counts({8, 8}, {2, 3}, 4); }), "in the parts [2, 3]"));
  CHECK(mentions(error_from([] { std::ignore = passes::choose_counts({8, 8}, {4}, 4); }), "has 2 axes"));
}

}  // namespace
}  // namespace wholestep::testing
