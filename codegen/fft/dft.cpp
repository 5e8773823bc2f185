#include "codegen/fft/dft.h"

#include <bit>
#include <set>

#include "codegen/fft/butterfly.h"
#include "ir/check.h"

namespace wholestep::codegen::fft {
namespace {

/// Decimation in time, in place. The first pass reads the source in natural order and leaves its butterflies in
/// digit-reversed order. Each later pass joins `radix` neighbouring transforms, and the last one writes to the sink.
class MixedRadix {
 public:
  MixedRadix(KernelBuilder& kernel, DType dtype, std::int64_t n, int sign, std::vector<int> radices)
      : kernel_(kernel), dtype_(dtype), n_(n), sign_(sign), radices_(std::move(radices)), work_(kernel, dtype, n) {}

  void emit(const Source& source, const Sink& sink) {
    const Sink to_work{[&](Algebra& algebra, const Index& i, const Complex& z) { work_.put(algebra, i, z); }};
    first_pass(source, radices_.size() == 1 ? sink : to_work);
    std::int64_t span = radices_[0];
    for (std::size_t pass = 1; pass < radices_.size(); span *= radices_[pass++]) {
      later_pass(radices_[pass], span, pass + 1 == radices_.size() ? sink : to_work);
    }
  }

 private:
  Index digit_reversed(RoutineBuilder& builder, Index j) const {
    Index position;
    std::int64_t span = n_;
    for (std::size_t pass = radices_.size(); pass-- > 1;) {
      span /= radices_[pass];
      position = position + remainder(builder, j, radices_[pass]) * span;
      j = quotient(builder, j, radices_[pass]);
    }
    return position;
  }

  void first_pass(const Source& source, const Sink& sink) {
    const std::int64_t stride = n_ / radices_[0];
    emit_pass(kernel_, dtype_, stride, source.breaks, [&](Algebra& algebra, const Index& j) {
      const Index position = digit_reversed(algebra.builder(), j);
      emit_butterfly(
          algebra, radices_[0], sign_, [&](int c) { return source.get(algebra, j + c * stride); },
          [&](int c, const Complex& z) { sink.put(algebra, position + c, z); });
    });
  }

  /// Joins transforms of length `span`.
  void later_pass(int radix, std::int64_t span, const Sink& sink) {
    std::vector<Root> roots;
    for (std::int64_t k = 0; k < span; ++k) {
      for (int c = 1; c < radix; ++c) roots.push_back(root_of_unity(sign_ * k * c, span * radix));
    }
    const Factors twiddles(kernel_, dtype_, roots);
    const auto butterfly = [&](Algebra& algebra, const Index& k, const Index& block) {
      const Index first = block * span * radix + k;
      const auto input = [&](int c) {
        const Complex z = work_.get(algebra, first + c * span);
        return c == 0 ? z : twiddles.times(algebra, k * (radix - 1) + (c - 1), z);
      };
      emit_butterfly(algebra, radix, sign_, input,
                     [&](int c, const Complex& z) { sink.put(algebra, first + c * span, z); });
    };
    const std::int64_t blocks = n_ / (span * radix);
    if (kernel_.workers() > 1 && blocks > 1) {
      // Workers share only the outermost loop. This is not the last pass, so its sink has no breaks.
      return emit_pass(kernel_, dtype_, span * blocks, {}, [&](Algebra& algebra, const Index& i) {
        const Index k = remainder(algebra.builder(), i, span);
        butterfly(algebra, k, quotient(algebra.builder(), i, span));
      });
    }
    emit_pass(kernel_, dtype_, span, sink.breaks, [&](Algebra& algebra, const Index& k) {
      algebra.builder().loop(0, blocks, [&](const Index& block) { butterfly(algebra, k, block); });
    });
  }

  KernelBuilder& kernel_;
  DType dtype_;
  std::int64_t n_;
  int sign_;
  std::vector<int> radices_;
  ComplexLine work_;
};

/// The forward transform of constants, for a length that is a power of two.
std::vector<Root> host_transform(const std::vector<Root>& x) {
  const std::int64_t half = std::ssize(x) / 2;
  if (half == 0) return x;
  std::array<std::vector<Root>, 2> parts;
  for (std::size_t i = 0; i < x.size(); ++i) parts.at(i % 2).push_back(x[i]);
  for (std::vector<Root>& part : parts) part = host_transform(part);
  std::vector<Root> result(x.size());
  for (std::int64_t k = 0; k < half; ++k) {
    const Root odd = parts[1][k] * root_of_unity(-k, 2 * half);
    result[k] = parts[0][k] + odd;
    result[k + half] = parts[0][k] - odd;
  }
  return result;
}

// Bluestein: jk = (j^2 + k^2 - (k - j)^2) / 2 turns the transform into a convolution with the chirp
// c(j) = exp(sign pi i j^2 / n), which is done by transforms of a convenient length m >= 2n - 1.
void emit_bluestein(KernelBuilder& kernel, DType dtype, std::int64_t n, int sign, const Source& source,
                    const Sink& sink) {
  const auto m = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * n - 1)));
  std::vector<Root> chirp_values(n);
  std::vector<Root> response(m);
  for (std::int64_t j = 0; j < n; ++j) {
    chirp_values[j] = root_of_unity(sign * (j * j % (2 * n)), 2 * n);
    response[j] = response[(m - j) % m] = std::conj(chirp_values[j]) / static_cast<long double>(m);
  }
  const Factors chirp(kernel, dtype, chirp_values);
  const Factors filter(kernel, dtype, host_transform(response));
  const ComplexLine spectrum(kernel, dtype, m);
  const auto and_end = [n](std::vector<std::int64_t> breaks) {
    breaks.push_back(n);
    return breaks;
  };

  const auto chirped = [&](Algebra& algebra, const Index& j) {
    if (!lies_below(algebra, j, n)) return Complex{};
    const Complex z = source.get(algebra, j);
    return chirp.times(algebra, j, z);
  };
  const auto filtered = [&](Algebra& algebra, const Index& k) {
    const Complex z = spectrum.get(algebra, k);
    return filter.times(algebra, k, z);
  };
  const auto deliver = [&](Algebra& algebra, const Index& k, const Complex& z) {
    if (lies_below(algebra, k, n)) sink.put(algebra, k, chirp.times(algebra, k, z));
  };
  emit_dft(kernel, dtype, m, -1, {chirped, and_end(source.breaks)},
           {[&](Algebra& algebra, const Index& k, const Complex& z) { spectrum.put(algebra, k, z); }});
  emit_dft(kernel, dtype, m, +1, {filtered}, {deliver, and_end(sink.breaks)});
}

}  // namespace

bool lies_below(Algebra& algebra, const Index& i, std::int64_t bound) {
  const Range range = algebra.builder().range(i);
  ir::check(range.high < bound || range.low >= bound, "a loop of an FFT crosses a break");
  return range.high < bound;
}

void emit_pass(KernelBuilder& kernel, DType dtype, std::int64_t count, const std::vector<std::int64_t>& breaks,
               const std::function<void(Algebra&, const Index& i)>& body) {
  std::set<std::int64_t> cuts{count};
  for (const std::int64_t at : breaks) cuts.insert(ir::floor_mod(at, count));
  kernel.routine([&](RoutineBuilder& builder) {
    Algebra algebra(builder, dtype, kernel.machine().fma);
    std::int64_t begin = 0;
    for (const std::int64_t end : cuts) {
      builder.loop(begin, end, [&](const Index& i) { body(algebra, i); });
      begin = end;
    }
  });
}

void emit_dft(KernelBuilder& kernel, DType dtype, std::int64_t n, int sign, const Source& source, const Sink& sink) {
  std::vector<int> radices = choose_radices(n, kernel.machine());
  if (radices.empty()) return emit_bluestein(kernel, dtype, n, sign, source, sink);
  MixedRadix(kernel, dtype, n, sign, std::move(radices)).emit(source, sink);
}

}  // namespace wholestep::codegen::fft
