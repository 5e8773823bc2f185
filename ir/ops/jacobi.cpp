#include "ir/ops/jacobi.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <vector>

namespace wholestep::ir {
namespace {

using Entry = std::complex<double>;

/// Keeps a = u A u', for the first matrix A and a unitary u.
class Rotations {
 public:
  Rotations(std::span<const Entry> matrix, std::size_t n) : n_(n), a_(matrix.begin(), matrix.end()), u_(n * n) {
    for (std::size_t i = 0; i < n; ++i) u_[i * n + i] = 1;
  }

  /// Whether every entry off the diagonal was negligible already.
  bool sweep() {
    bool diagonal = true;
    for (std::size_t p = 0; p < n_; ++p) {
      for (std::size_t q = p + 1; q < n_; ++q) {
        if (std::abs(a_[p * n_ + q]) <= 0x1p-60 * (std::abs(value(p)) + std::abs(value(q)))) continue;
        annihilate(p, q);
        diagonal = false;
      }
    }
    return diagonal;
  }

  [[nodiscard]] double value(std::size_t i) const { return a_[i * n_ + i].real(); }
  [[nodiscard]] std::span<const Entry> row(std::size_t i) const { return std::span(u_).subspan(i * n_, n_); }

 private:
  void annihilate(std::size_t p, std::size_t q) {
    const double size = std::abs(a_[p * n_ + q]);
    const double angle = std::atan(2 * size / (value(q) - value(p))) / 2;
    const double c = std::cos(angle);
    const Entry s = std::sin(angle) * a_[p * n_ + q] / size;
    const auto turn = [&](Entry& x, Entry& y, Entry sine) {
      std::tie(x, y) = std::pair{c * x - sine * y, std::conj(sine) * x + c * y};
    };
    for (std::size_t k = 0; k < n_; ++k) {
      turn(a_[p * n_ + k], a_[q * n_ + k], s);
      turn(u_[p * n_ + k], u_[q * n_ + k], s);
    }
    for (std::size_t k = 0; k < n_; ++k) turn(a_[k * n_ + p], a_[k * n_ + q], std::conj(s));
    a_[p * n_ + q] = a_[q * n_ + p] = 0;
  }

  std::size_t n_;
  std::vector<Entry> a_;
  std::vector<Entry> u_;
};

}  // namespace

bool diagonalise(std::span<Entry> matrix, std::span<double> values) {
  if (!std::ranges::all_of(matrix, [](Entry x) { return std::isfinite(std::abs(x)); })) return false;
  const std::size_t n = values.size();
  Rotations rotations(matrix, n);
  for (int sweeps_left = 100; !rotations.sweep();) {
    if (--sweeps_left == 0) return false;
  }
  std::vector<std::size_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return rotations.value(i); });
  for (std::size_t i = 0; i < n; ++i) {
    values[i] = rotations.value(order[i]);
    std::ranges::copy(rotations.row(order[i]), matrix.subspan(i * n).begin());
  }
  return true;
}

}  // namespace wholestep::ir
