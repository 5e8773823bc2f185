#include "codegen/fft/storage.h"

namespace wholestep::codegen::fft {

ComplexLine::ComplexLine(KernelBuilder& kernel, DType dtype, std::int64_t length)
    : plane_(kernel.machine().gpu ? length + length / 8 : 0),
      storage_(kernel.scratch(dtype, 2 * std::max(plane_, length))) {}

Index ComplexLine::offset(RoutineBuilder& builder, const Index& i, int part) const {
  return in_scratch(builder, plane_ == 0 ? i * 2 + part : i + quotient(builder, i, 8) + part * plane_);
}

Complex ComplexLine::get(Algebra& algebra, const Index& i) const {
  RoutineBuilder& builder = algebra.builder();
  return {{builder.load(storage_, offset(builder, i, 0))}, {builder.load(storage_, offset(builder, i, 1))}};
}

void ComplexLine::put(Algebra& algebra, const Index& i, const Complex& z) const {
  RoutineBuilder& builder = algebra.builder();
  builder.store(storage_, offset(builder, i, 0), algebra.value(z.re));
  builder.store(storage_, offset(builder, i, 1), algebra.value(z.im));
}

Factors::Factors(KernelBuilder& kernel, DType dtype, std::vector<Root> values) : values_(std::move(values)) {
  std::vector<double> parts;
  for (const Root& value : values_) {
    parts.push_back(static_cast<double>(value.real()));
    parts.push_back(static_cast<double>(value.imag()));
  }
  table_ = kernel.table(parts, dtype);
}

Complex Factors::times(Algebra& algebra, const Index& i, const Complex& z, const Complex& sum) const {
  if (i.terms.empty()) return algebra.add(sum, algebra.multiply(z, values_.at(i.constant)));
  RoutineBuilder& builder = algebra.builder();
  return algebra.multiply_add(z, {{builder.load(table_, i * 2)}, {builder.load(table_, i * 2 + 1)}}, sum);
}

}  // namespace wholestep::codegen::fft
