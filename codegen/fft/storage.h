#pragma once

#include <vector>

#include "codegen/fft/algebra.h"
#include "codegen/kernel_builder.h"

namespace wholestep::codegen::fft {

/// A line of complex numbers for each lane, in scratch memory, with the parts of each number side by side.
/// On a GPU the parts lie apart, with a gap after every eight, to keep the workers out of each other's banks.
class ComplexLine {
 public:
  ComplexLine(KernelBuilder& kernel, DType dtype, std::int64_t length);

  [[nodiscard]] Complex get(Algebra& algebra, const Index& i) const;
  void put(Algebra& algebra, const Index& i, const Complex& z) const;

 private:
  [[nodiscard]] Index offset(RoutineBuilder& builder, const Index& i, int part) const;

  /// The distance between the parts, or 0 if they are side by side.
  std::int64_t plane_;
  Storage storage_;
};

/// A list of complex constants to multiply by.
class Factors {
 public:
  Factors(KernelBuilder& kernel, DType dtype, std::vector<Root> values);

  /// sum + z * factor i. The factor comes from a table, unless i is known now: a constant takes fewer operations.
  [[nodiscard]] Complex times(Algebra& algebra, const Index& i, const Complex& z, const Complex& sum = {}) const;

 private:
  std::vector<Root> values_;
  Storage table_;
};

}  // namespace wholestep::codegen::fft
