#pragma once

#include <wholestep/tensor.h>

#include <complex>
#include <memory>
#include <span>
#include <vector>

#include "frontends/bloch/goniometer.h"
#include "frontends/bloch/solver/reflection_table.h"

// What the solver takes, and the derivatives by it.

namespace wholestep::bloch {

/// U(h) in 1/Å², at the reflections of a table, for each of some electrons.
struct Potential {
  std::shared_ptr<const ReflectionTable> table;
  /// Real or complex, and of any shape. Each electron has an equal run of the elements, which starts with the entries
  /// of the table: U(h) and U(-h) for each reflection.
  Tensor values;
  /// Whether it is, and under any change of the model stays, real.
  bool real = false;
  /// If not, U(-h) is the conjugate of U(h).
  bool absorbing = false;
  int electrons = 1;

  [[nodiscard]] std::int64_t first_entry(int electron) const { return electron * (values.size() / electrons); }
  /// It is 0 where the table has no entry.
  [[nodiscard]] std::complex<double> at(const Miller& h, int electron = 0) const;
};

/// Calls `body` with the elements of a real or complex array.
void with_elements(const Array& array, const auto& body) {
  switch (array.dtype()) {
    case DType::float32: return body(array.values<float>());
    case DType::float64: return body(array.values<double>());
    case DType::complex64: return body(array.values<std::complex<float>>());
    default: return body(array.values<std::complex<double>>());
  }
}

/// What may vary of one rotation, besides the potential. A change of it, or a gradient by it, has the same form.
struct Mounting {
  std::vector<double> thicknesses;
  /// Of the orientation for which the beams were listed.
  Turn turn{};
  /// For each twin law. The first domain has what they leave.
  std::vector<double> twin_fractions;

  /// Adds the gradient from one domain.
  void add(std::span<const double> by_thicknesses, const Turn& by_turn, int domain, double by_fraction);
  /// All its numbers in order, with the last thickness repeated until there are so many.
  [[nodiscard]] std::vector<double> numbers(std::size_t thickness_count = 0) const;
  /// A mounting of this form, from such numbers.
  [[nodiscard]] Mounting with_numbers(std::span<const double> numbers) const;
  [[nodiscard]] Mounting zero() const { return with_numbers(std::vector(numbers().size(), 0.0)); }
};

/// One rotation to simulate.
struct Exposure {
  const Rocking* rocking = nullptr;
  /// Which of the potential's electrons.
  int potential = 0;
  Mounting mounting;
};

/// The most that any of them has.
[[nodiscard]] std::int64_t thickness_count(std::span<const Exposure> exposures);
/// [exposures, ...]: the numbers of their mountings, with that many thicknesses in each.
[[nodiscard]] Tensor mountings_of(std::span<const Exposure> exposures);

/// Derivatives of each wanted reflection of one exposure.
class Linearisation {
 public:
  Linearisation(const ReflectionTable& table, const Exposure& exposure);

  /// For each that is wanted: by an entry of the table.
  [[nodiscard]] std::span<std::complex<float>> by_entry(std::int32_t entry);

  /// Those of the table that matter.
  std::vector<Miller> reflections;
  /// [reflections, 2, wanted].
  std::vector<std::complex<float>> potential;
  std::vector<Mounting> mountings;

 private:
  const ReflectionTable& table_;
  /// Of each of the table's reflections in that list, or -1.
  std::vector<std::int32_t> places_;
};

}  // namespace wholestep::bloch
