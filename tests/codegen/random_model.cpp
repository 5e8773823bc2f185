#include "tests/codegen/random_model.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <random>

namespace wholestep::testing {
namespace {

/// Grows a pool of tensors by applying random operations to its members, mostly the recent ones.
class Generator {
 public:
  Generator(std::uint64_t seed, Arithmetic arithmetic) : bits_(seed), exact_(arithmetic == Arithmetic::exact) {
    real_ = arithmetic == Arithmetic::smooth32 ? DType::float32 : DType::float64;
  }

  Leaves inputs() {
    Shape shape(between(1, 3));
    for (std::int64_t& extent : shape) extent = one_of<std::int64_t>({1, 2, 3, 4, 5, 8, 9, 12, 16, 17, 23});
    if (shape.size() == 1 && chance(2)) shape[0] = between(1000, 2500);
    Leaves tensors;
    for (int i = 0; i < 3; ++i) {
      const Tensor x = random_array(real_, shape, bits_());
      tensors.push_back(exact_ ? astype(floor(8 * x), any_dtype()) : x);
    }
    if (!exact_ && chance(2)) tensors[2] = random_array(ir::complex_dtype(real_), shape, bits_());
    return tensors;
  }

  Leaves results(Leaves pool) {
    grow(pool, between(8, 40), 0);
    Leaves chosen{pool.back()};
    for (int i = 0; i < 7; ++i) chosen.push_back(pool[between(0, std::ssize(pool) - 1)]);
    return chosen;
  }

 private:
  int between(std::int64_t low, std::int64_t high) { return static_cast<int>(low + bits_() % (high - low + 1)); }
  bool chance(int one_in) { return between(1, one_in) == 1; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  DType any_dtype() { return one_of({DType::float64, DType::float64, DType::float32, DType::int64, DType::int32}); }

  Tensor pick(const Leaves& pool) {
    const std::int64_t last = std::ssize(pool) - 1;
    return pool[between(chance(3) ? 0 : std::max<std::int64_t>(0, last - 2), last)];
  }

  /// A member of the pool that broadcasts to the shape of x, if one turns up.
  Tensor partner(const Leaves& pool, const Tensor& x) {
    for (int attempt = 0; attempt < 8; ++attempt) {
      Tensor y = pick(pool);
      const auto stretches = [](std::int64_t a, std::int64_t b) { return a == b || a == 1; };
      if (y.ndim() <= x.ndim() && std::equal(y.shape().rbegin(), y.shape().rend(), x.shape().rbegin(), stretches))
        return y;
    }
    return x;
  }

  /// Of the type of x.
  Tensor like(const Leaves& pool, const Tensor& x) {
    return broadcast_to(astype(partner(pool, x), x.dtype()), x.shape());
  }

  /// Back to small whole numbers, or to a size of at most 1.
  [[nodiscard]] Tensor tamed(const Tensor& x) const { return exact_ ? x % 11 - 5 : x / sqrt(1 + real(x * conj(x))); }

  /// An integer that is known only at run time.
  Tensor run_time_integer(const Leaves& pool, int modulus) {
    return exact_ ? sum(astype(pick(pool), DType::int64)) % modulus : Tensor(between(0, modulus - 1));
  }

  void grow(Leaves& pool, int count, int depth) {
    while (count-- > 0) {
      const Tensor x = pick(pool);
      const int kind = between(0, 19);
      if (kind == 0 && depth < 2) {
        for (const Tensor& result : control(pool, x, depth)) pool.push_back(result);
        continue;
      }
      const Tensor y = kind < 9 || x.ndim() == 0   ? arithmetic(pool, x)
                       : kind < 15                 ? view(pool, x)
                       : chance(5)                 ? indexed(pool, x)
                       : chance(20)                ? composed(pool, x)
                       : x.ndim() > 1 && chance(3) ? product(pool, x)
                                                   : along_axis(pool, x);
      if (y.size() <= 6000 && y.ndim() <= 4) pool.push_back(y);
    }
  }

  Tensor arithmetic(const Leaves& pool, const Tensor& x) {
    const Tensor y = partner(pool, x);
    const Tensor z = partner(pool, x);
    const int kind = between(0, 10);
    if (kind == 10) return exact_ ? on_whole_numbers(x, y) : elementary(real(x), real(y));
    if (kind < 2) return tamed(x * y - z);
    if (kind == 2) return exact_ ? tamed(x + y) : 0.5 * (x + y);
    if (kind == 3) return chance(2) ? -x : x * 1;
    if (exact_) {
      if (kind == 4) return chance(2) ? minimum(x, y) : maximum(abs(x), y);
      if (kind == 5) return where((x < y) | !(x != z), y, z);
      if (kind == 6) return astype(x, any_dtype());
      return kind == 7 ? astype((x >= y) & (z > 0), any_dtype()) : tamed(x * between(-3, 3) + y);
    }
    if (kind == 4) return 0.5 * (chance(2) ? sin(x) : cos(x));
    if (kind == 5) return chance(2) ? 0.3 * exp(x) : log(2 + x);
    if (kind == 6) return x / (2 + y);
    if (kind == 7) return chance(2) ? std::complex(0.0, 1.0) * x : 0.7 * complex(real(x), imag(y));
    return kind == 8 ? tanh(real(x)) : conj(x) * y;
  }

  Tensor on_whole_numbers(const Tensor& x, const Tensor& y) {
    const DType dtype = one_of({DType::int32, DType::int64});
    const Tensor i = astype(x, dtype);
    const Tensor j = astype(y, dtype);
    switch (between(0, 5)) {
      case 0: return floor_divide(i, j);
      case 1: return tamed((i & j) ^ (~i | 3));
      case 2: return tamed(i << j) + (j >> i);
      case 3: return round(x / 2) - ceil(y / 4) * sign(x);
      case 4: return trunc(copysign(x, 2 * y + 1) / 2);
      default: return floor(nextafter(astype(x, DType::float64), y));
    }
  }

  Tensor elementary(const Tensor& x, const Tensor& y) {
    const Tensor small = 0.5 * tamed(x);
    const auto of_small = one_of({expm1, log1p, arcsin, arccos, arctan, sinh, cosh, arcsinh, arctanh, erf, erfc});
    if (chance(3)) return 0.5 * one_of({log2, log10, arccosh})(2 + small);
    return chance(8) ? 0.5 * logaddexp(x, y) : 0.5 * of_small(small);
  }

  Tensor view(const Leaves& pool, const Tensor& x) {
    const int axis = between(0, x.ndim() - 1);
    const std::int64_t extent = x.shape()[axis];
    const int start = between(0, extent - 1);
    switch (between(0, 11)) {
      case 0:
      case 1: return roll(x, between(-5, 5), axis);
      case 2:
      case 3: return shift(x, between(-3, 3), axis);
      case 4: return slice(x, axis, start, extent, between(1, 2));
      case 5: return pad(x, axis, start % 4, between(0, 3));
      case 6: return concatenate({x, slice(like(pool, x), axis, start, extent), flip(x, axis)}, axis);
      case 7: return chance(2) ? flip(x, axis) : slice(x, axis, extent - 1 - start / 2, -extent - 1, -between(1, 2));
      case 8: return reshape(x, chance(2) ? Shape{-1, extent} : Shape{extent, 1, -1});
      case 9: return dynamic_slice(x, axis, run_time_integer(pool, 9) - 2, extent - start, Indices::clip);
      case 10: return stack({x, like(pool, x)}, axis);
      default: break;
    }
    std::vector<int> axes(x.ndim());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes[axis], axes.back());
    return transpose(x, axes);
  }

  Tensor along_axis(const Leaves& pool, const Tensor& x) {
    const int axis = between(0, x.ndim() - 1);
    const std::int64_t extent = x.shape()[axis];
    const bool keep = chance(2);
    const int kind = between(0, exact_ || extent > 100 ? 3 : 11);
    const double root = std::sqrt(static_cast<double>(extent));
    switch (kind) {
      case 0: return exact_ ? tamed(sum(x, axis, keep)) : mean(x, axis, keep);
      case 1: return keep ? max(real(x), axis, keep) : min(real(x), axis, keep);
      case 2: {
        const Tensor part = slice(like(pool, x), axis, between(0, extent - 1), extent);
        return dynamic_update(x, axis, run_time_integer(pool, 9) - 2, part, Indices::clip);
      }
      case 3:
        return tamed(x *
                     astype(reshape(arange(extent) % 3, ir::with_extent(Shape(x.ndim(), 1), axis, extent)), x.dtype()));
      case 4:
      case 5: return tamed(fft(x, axis) / root);
      case 6:
      case 7: return tamed(ifft(x, axis) * root);
      case 8: return tamed(rfft(real(x), axis) / root);
      case 9: return irfft(x, 2 * extent - 1 + between(0, 5), axis);
      case 10: return ifft(pad(slice(fft(x, axis), axis, 0, (extent + 1) / 2), axis, 0, extent / 2), axis) / root;
      default: return irfft(rfft(real(x), axis), extent, axis);
    }
  }

  Tensor indexed(const Leaves& pool, const Tensor& x) {
    const int axis = between(0, x.ndim() - 1);
    const std::int64_t extent = x.shape()[axis];
    Shape shape = x.shape();
    for (int other = 0; other < x.ndim(); ++other) shape[other] = other != axis && chance(2) ? 1 : shape[other];
    Array fixed(DType::int32, shape);
    for (std::int32_t& index : fixed.values<std::int32_t>()) index = between(-1, extent);
    const Tensor indices = exact_ && chance(2) ? astype(like(pool, x), DType::int64) : Tensor(fixed);
    const int kind = between(0, 4);
    if (kind == 4) {
      // Smooth values may all but tie, and rounding would then choose among them.
      const Scatter how =
          exact_ ? one_of({Scatter::set, Scatter::min, Scatter::max}) : one_of({Scatter::set, Scatter::add});
      return tamed(scatter_along_axis(x, indices, like(pool, x), axis, how, Indices::clip));
    }
    if (kind < 2) return take_along_axis(x, slice(indices, axis, between(0, extent - 1), extent), axis, Indices::clip);
    if (kind == 2) return tamed(segment_sum(x, indices, between(1, 9), axis, Indices::clip));
    const Tensor factors = exact_ ? astype(indices % 3 - 1, real_) : 0.5 * real(like(pool, x));
    return tamed(linear_recurrence(factors, astype(real(x), factors.dtype()), axis, chance(2)));
  }

  /// Functions that the frontend makes of many ops.
  Tensor composed(const Leaves& pool, const Tensor& x) {
    const int axis = between(0, x.ndim() - 1);
    const std::int64_t extent = x.shape()[axis];
    const int kind = between(0, 4);
    if (kind == 0) return tamed(exact_ ? cumsum(x, axis) : cumsum(x / extent, axis));
    if (kind == 1) {
      const Tensor kernel = slice(reshape(like(pool, x), {-1}), 0, 0, std::min<std::int64_t>(x.size(), 3));
      return tamed(convolve(x, kernel, one_of({Convolution::full, Convolution::same, Convolution::wrap})));
    }
    if (exact_) {
      if (kind == 2)
        return chance(2) ? sort(x, axis, chance(2)) : tamed(argmax(x, axis, true) + cumprod(sign(x), axis));
      if (kind == 3) return searchsorted(arange(9) - 4, x, one_of({Side::left, Side::right}));
      return random::integers(random::key(run_time_integer(pool, 9)), x.shape(), -5, 6);
    }
    if (kind == 2 || extent > 100) return tamed(x + random::normal(random::key(between(0, 9)), x.shape(), real_));
    if (kind == 3) return tamed(one_of({dct, dst})(x, between(2, 4), axis, Norm::ortho));
    const Tensor columns = reshape(moveaxis(tamed(x), axis, 0), {extent, -1});
    const Tensor gram = einsum("ik,jk", {columns, conj(columns)}) / columns.size();
    return tamed(cho_solve(cholesky(gram + eye(extent, real_)), columns));
  }

  /// Of x with a square matrix, from either side, so that it may be fused with what x is.
  Tensor product(const Leaves& pool, const Tensor& x) {
    const bool from_left = chance(2);
    const std::int64_t depth = x.shape().end()[from_left ? -2 : -1];
    if (depth > 100) return x;
    const auto scaled = [&](const Tensor& y) { return tamed(exact_ ? y : y / static_cast<double>(depth)); };
    const Tensor other = matrix_transpose(like(pool, x));
    return scaled(from_left ? matmul(scaled(matmul(x, other)), x) : matmul(x, scaled(matmul(other, x))));
  }

  Leaves control(const Leaves& pool, const Tensor& x, int depth) {
    const Leaves state{x, like(pool, x), pick(pool)};
    const auto body = [&](const Leaves& now) {
      Leaves inner = pool;
      inner.insert(inner.end(), now.begin(), now.end());
      grow(inner, between(2, 10), depth + 1);
      Leaves next{like(inner, now[0]), like(inner, now[1]), like(inner, now[2])};
      if (chance(3)) next[1] = now[0];
      if (chance(4)) next[0] = now[1];
      return next;
    };
    const Tensor count = run_time_integer(pool, 4);
    const int kind = between(0, 3);
    if (kind == 0) return scan(count, state, body);
    if (kind == 1) return cond(count < 2, [&] { return body(state); }, [&] { return body(state); });
    if (kind == 2) {
      const auto step = [&](const Leaves& now) { return std::pair{body(now), now[1]}; };
      auto [last, history] = scan(x.size() < 500 ? 3 : 1, state, step);
      last.push_back(history);
      return last;
    }
    using Counted = std::pair<Leaves, Tensor>;
    return while_loop([&](const Counted& now) { return now.second < count; },
                      [&](const Counted& now) { return Counted{body(now.first), now.second + 1}; }, Counted{state, 0})
        .first;
  }

  std::mt19937_64 bits_;
  bool exact_;
  DType real_;
};

}  // namespace

int seed_count(int usual) {
  const char* asked = std::getenv("WHOLESTEP_SEEDS");
  return asked == nullptr ? usual : std::stoi(asked);
}

Recording random_model(std::uint64_t seed, Arithmetic arithmetic) {
  Generator generator(seed, arithmetic);
  return {generator.inputs(), [&](const Leaves& inputs) { return generator.results(inputs); }};
}

Recording random_stencils(std::uint64_t seed) {
  std::mt19937_64 bits(seed);
  const auto below = [&](int limit) { return static_cast<int>(bits() % limit); };
  Shape shape{48 + 4 * below(4) + below(2), 3 + below(9), 3 + below(18)};
  shape.resize(2 + below(2));
  const bool periodic = below(3) == 0;
  const auto stencil = [&](const Tensor& f) {
    const int axis = below(2) == 0 ? 0 : below(f.ndim());
    const auto wall = [&] { return Boundary{static_cast<Boundary::Kind>(1 + below(4)), 0.3}; };
    const GridAxis along =
        periodic || (axis > 0 && below(2) == 0) ? GridAxis{axis} : GridAxis{axis, 1.0, wall(), wall()};
    const int kind = below(4);
    if (kind == 0) return centred_difference(f, along);
    if (kind == 1) return f - shift(f, below(5) - 2, axis);
    const Tensor on_faces = face_mean(f, along);
    return flux_divergence(kind == 2 ? on_faces * on_faces : face_difference(f, along), along);
  };
  const auto step = [&](Leaves fields) {
    for (int count = 2 + below(4); count > 0; --count) {
      const Tensor change = stencil(fields.back());
      fields.push_back(sin(change + fields[below(static_cast<int>(fields.size()))]));
    }
    return Leaves{fields.back(), fields[0] + fields.end()[-2]};
  };
  return {{random_array(DType::float64, shape, seed), random_array(DType::float64, shape, seed + 1)},
          [&](const Leaves& in) { return scan(2, in, step); }};
}

}  // namespace wholestep::testing
