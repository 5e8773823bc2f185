#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "codegen/kernel_ir.h"

namespace wholestep::codegen {

/// Both ends are included.
struct Range {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// An integer that is affine in values of a routine. Keeping indices in this form shows when lanes are consecutive in
/// memory, and when a boundary test has the same outcome throughout a loop.
struct Index {
  /// The coefficient of each value; none is zero.
  std::map<Id, std::int64_t> terms;
  std::int64_t constant = 0;

  Index(std::int64_t number = 0) : constant(number) {}
  [[nodiscard]] static Index of(Id value) {
    Index index;
    index.terms[value] = 1;
    return index;
  }

  [[nodiscard]] std::int64_t coefficient(Id value) const { return terms.contains(value) ? terms.at(value) : 0; }

  friend Index operator+(Index a, const Index& b) {
    for (const auto& [value, coefficient] : b.terms) {
      a.terms[value] += coefficient;
      if (a.terms[value] == 0) a.terms.erase(value);
    }
    a.constant += b.constant;
    return a;
  }
  friend Index operator*(Index a, std::int64_t factor) {
    if (factor == 0) return 0;
    for (auto& term : a.terms) term.second *= factor;
    a.constant *= factor;
    return a;
  }
  friend Index operator-(const Index& a, const Index& b) { return a + b * -1; }
  friend auto operator<=>(const Index&, const Index&) = default;
};

/// One index for each axis.
using Indices = std::vector<Index>;

}  // namespace wholestep::codegen
