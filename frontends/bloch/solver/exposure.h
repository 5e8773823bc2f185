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

/// U(h) in 1/Å², at the reflections of a table.
struct Potential {
  std::shared_ptr<const ReflectionTable> table;
  /// complex128 [reflections, 2]: U(h) and U(-h).
  Tensor values;
  /// Whether it is, and under any change of the model stays, real.
  bool real = false;
  /// If not, U(-h) is the conjugate of U(h).
  bool absorbing = false;
};

/// What may vary of one rotation, besides the potential. A change of it, or a gradient by it, has the same form.
struct Mounting {
  std::vector<double> thicknesses;
  /// Of the orientation for which the beams were listed.
  Turn turn{};
  /// For each twin law. The first domain has what they leave.
  std::vector<double> twin_fractions;

  /// Adds the gradient from one domain.
  void add(std::span<const double> by_thicknesses, const Turn& by_turn, int domain, double by_fraction);
  /// All its numbers in order, and a mounting of this form with such numbers.
  [[nodiscard]] std::vector<double> numbers() const;
  [[nodiscard]] Mounting with_numbers(std::span<const double> numbers) const;
  [[nodiscard]] Mounting zero() const { return with_numbers(std::vector(numbers().size(), 0.0)); }
};

/// One rotation to simulate.
struct Exposure {
  const Rocking* rocking = nullptr;
  /// Which of the potentials.
  int potential = 0;
  Mounting mounting;
};

/// Derivatives of one number.
struct Sensitivities {
  /// For each potential, like its values.
  std::vector<Array> potentials;
  /// For each exposure.
  std::vector<Mounting> mountings;
};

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
