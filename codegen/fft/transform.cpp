#include "codegen/fft/transform.h"

#include "codegen/fft/dft.h"

// A real transform of even length n = 2h is a complex one of length h on z(j) = x(2j) + i x(2j + 1). With
// w = exp(2 pi i / n), the spectra X and Z are related by
//
//   inverse:  Z(k) =  (1 + i w^k)  X(k) + (1 - i w^k)  conj X(h - k)
//   forward:  X(k) = ((1 - i w^-k) Z(k) + (1 + i w^-k) conj Z(h - k)) / 2
//
// Packing two real fields into one complex transform would cost the same, but would leak the rounding errors and the
// NaNs of each into the other.

namespace wholestep::codegen::fft {
namespace {

class Transform {
 public:
  Transform(KernelBuilder& kernel, const ir::Fft& fft, DType dtype, const Load& load, const Store& store)
      : kernel_(kernel), fft_(fft), dtype_(dtype), load_(load), store_(store), n_(fft.length), half_(n_ / 2) {}

  void emit() const {
    if (fft_.real && n_ % 2 == 0) return fft_.inverse ? even_real_inverse() : even_real_forward();
    const Source whole_input{[&](Algebra& algebra, const Index& j) { return load(algebra, j); }};
    const Sink whole_output{[&](Algebra& algebra, const Index& j, const Complex& z) { store(algebra, j, z); }};
    if (!fft_.inverse) return emit_dft(kernel_, dtype_, n_, -1, whole_input, band_output());
    emit_dft(kernel_, dtype_, n_, +1, fft_.real ? hermitian_input() : band_input(), whole_output);
  }

 private:
  Complex load(Algebra& algebra, const Index& i) const {
    const std::vector<Id> parts = load_(algebra.builder(), i);
    return {algebra.term(parts[0]), parts.size() == 2 ? algebra.term(parts[1]) : Term{}};
  }

  void store(Algebra& algebra, const Index& i, const Complex& z) const {
    std::vector<Id> parts{algebra.value(z.re)};
    if (!fft_.real_output()) parts.push_back(algebra.value(z.im));
    store_(algebra.builder(), i, parts);
  }

  /// The factor on each mode that has a conjugate.
  [[nodiscard]] long double weight() const { return !fft_.folded ? 1 : fft_.inverse ? 0.5L : 2; }

  /// For a real transform of odd length.
  [[nodiscard]] Complex weighted(const Index& k, const Complex& z) const {
    return k == 0 ? z : Complex{z.re * weight(), z.im * weight()};
  }

  [[nodiscard]] std::vector<std::int64_t> band_edges() const {
    if (fft_.folded) return {1, fft_.head};
    return fft_.modes() == n_ ? std::vector<std::int64_t>() : std::vector{fft_.head, n_ - fft_.tail};
  }

  /// Where mode k is stored, if it is in the band.
  [[nodiscard]] std::optional<Index> in_band(Algebra& algebra, const Index& k) const {
    if (fft_.modes() == n_ || lies_below(algebra, k, fft_.head)) return k;
    return lies_below(algebra, k, n_ - fft_.tail) ? std::nullopt : std::optional(k - (n_ - fft_.modes()));
  }

  [[nodiscard]] Source band_input() const {
    const auto get = [&](Algebra& algebra, const Index& k) {
      const std::optional<Index> i = in_band(algebra, k);
      return i ? load(algebra, *i) : Complex{};
    };
    return {get, band_edges()};
  }

  [[nodiscard]] Sink band_output() const {
    const auto put = [&](Algebra& algebra, const Index& k, const Complex& z) {
      if (const std::optional<Index> i = in_band(algebra, k)) store(algebra, *i, weighted(k, z));
    };
    return {put, band_edges()};
  }

  /// Mode k of a real field, for 0 <= k <= n / 2. A loop that reaches either end has an iteration to itself there.
  Complex real_mode(Algebra& algebra, const Index& k) const {
    if (!lies_below(algebra, k, fft_.head)) return {};
    const Complex z = load(algebra, k);
    return k == 0 || k * 2 == n_ ? Complex{z.re} : z;
  }

  [[nodiscard]] Source hermitian_input() const {
    const auto get = [&](Algebra& algebra, const Index& k) {
      const bool stored = lies_below(algebra, k, fft_.head);
      return weighted(k, stored ? real_mode(algebra, k) : conj(real_mode(algebra, Index(n_) - k)));
    };
    return {get, {1, fft_.head, n_ - fft_.head + 1}};
  }

  /// scale (1 + i sign w^(sign k)) and scale (1 - i sign w^(sign k)), side by side for each k.
  [[nodiscard]] Factors mixing_table(int sign, long double scale) const {
    std::vector<Root> factors;
    for (std::int64_t k = 0; k < half_; ++k) {
      const Root turned = Root(0, sign) * root_of_unity(sign * k, n_);
      factors.insert(factors.end(), {scale * (1.0L + turned), scale * (1.0L - turned)});
    }
    return {kernel_, dtype_, factors};
  }

  static Complex mix(Algebra& algebra, const Factors& table, const Index& k, const Complex& z, const Complex& mirror) {
    const Complex own = table.times(algebra, k * 2, z);
    return table.times(algebra, k * 2 + 1, conj(mirror), own);
  }

  void even_real_inverse() const {
    const Factors table = mixing_table(+1, weight());
    const auto get = [&](Algebra& algebra, const Index& k) {
      const Complex z = real_mode(algebra, k);
      const Complex mirror = real_mode(algebra, Index(half_) - k);
      if (k != 0) return mix(algebra, table, k, z, mirror);
      return Complex{algebra.add(z, mirror).re, algebra.subtract(z, mirror).re};
    };
    const auto put = [&](Algebra& algebra, const Index& j, const Complex& z) {
      store(algebra, j * 2, {z.re});
      store(algebra, j * 2 + 1, {z.im});
    };
    emit_dft(kernel_, dtype_, half_, +1, {get, {1, fft_.head, half_ - fft_.head + 1}}, {put});
  }

  void even_real_forward() const {
    const ComplexLine packed(kernel_, dtype_, half_);
    const auto get = [&](Algebra& algebra, const Index& j) {
      return Complex{load(algebra, j * 2).re, load(algebra, j * 2 + 1).re};
    };
    emit_dft(kernel_, dtype_, half_, -1, {get},
             {[&](Algebra& algebra, const Index& k, const Complex& z) { packed.put(algebra, k, z); }});

    const Factors table = mixing_table(-1, weight() / 2);
    emit_pass(kernel_, dtype_, fft_.head, {1, std::min(half_, fft_.head)}, [&](Algebra& algebra, const Index& k) {
      if (k == 0 || k == half_) {
        const Complex z = packed.get(algebra, 0);
        return store(algebra, k, {algebra.add(z, {z.im * (k == 0 ? 1 : -1)}).re});
      }
      const Complex z = packed.get(algebra, k);
      store(algebra, k, mix(algebra, table, k, z, packed.get(algebra, Index(half_) - k)));
    });
  }

  KernelBuilder& kernel_;
  ir::Fft fft_;
  DType dtype_;
  const Load& load_;
  const Store& store_;
  std::int64_t n_;
  std::int64_t half_;
};

}  // namespace

void emit_transform(KernelBuilder& kernel, const ir::Fft& fft, DType dtype, const Load& load, const Store& store) {
  Transform(kernel, fft, dtype, load, store).emit();
}

}  // namespace wholestep::codegen::fft
