#include <doctest/doctest.h>

#include <map>

#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

Tensor mix(const Tensor& x, const Tensor& p) { return sin(x * p) + 0.3 * roll(x, 1, 0); }
Tensor repeat(const Operand& steps, const Tensor& x, const Tensor& p) {
  return scan(steps, x, [&](const Tensor& y) { return mix(y, p); });
}
Tensor count_from(const Tensor& x) { return astype(floor(40 * abs(sum(x))), DType::int64) % 5; }

Tensor grow(const Tensor& x, const Tensor& p) {
  return while_loop([](const Tensor& y) { return sum(y * y) < 30; },
                    [&](const Tensor& y) { return y * (1.5 + 0.2 * sin(p * y)); }, x);
}

/// Functions of a row x, a scalar p and a table t.
const std::map<std::string, std::function<Leaves(const Tensor& x, const Tensor& p, const Tensor& t)>>& programs() {
  using T = const Tensor&;
  static const std::remove_cvref_t<decltype(programs())> all{
      {"a scan", [](T x, T p, T) { return Leaves{repeat(7, x, p)}; }},
      {"a scan of no steps", [](T x, T p, T) { return Leaves{repeat(Tensor(0), x, p), repeat(Tensor(-2), x, p)}; }},
      {"a count that depends on data", [](T x, T p, T) { return Leaves{repeat(count_from(x), x, p)}; }},
      {"scans in a row", [](T x, T p, T) { return Leaves{repeat(4, exp(repeat(4, x, p)), -p)}; }},
      {"scans side by side", [](T x, T p, T) { return Leaves{square(repeat(4, x, p) * repeat(4, -x, p * p))}; }},
      {"nested scans",
       [](T x, T p, T) {
         return Leaves{scan(4, x, [&](T y, T i) { return cos(repeat(i, y, p)) * repeat(3, y, p); })};
       }},
      {"state that becomes active late",
       [](T, T p, T) {
         const Leaves start{zeros({5}), ones({5}), ones({5})};
         return scan(5, start, [&](const Leaves& s) { return Leaves{s[0] + s[1], s[2] * s[1], cos(s[2] * p)}; });
       }},
      {"state that is swapped",
       [](T x, T p, T) {
         return scan(5, Leaves{x, x * p}, [](const Leaves& s) { return Leaves{s[1], s[0] * s[1]}; });
       }},
      {"complex state",
       [](T x, T p, T) { return Leaves{scan(4, fft(x), [&](T z) { return 0.3 * fft(conj(z) * z * p) + x; })}; }},
      {"stacked outputs",
       [](T x, T p, T) {
         const auto [last, history] = scan(6, x, [&](T y) { return std::pair{mix(y, p), y * y}; });
         return Leaves{last, sin(history)};
       }},
      {"rows read from a table",
       [](T x, T p, T t) {
         const auto row = [&](T i) { return sum(dynamic_slice(t, 0, i, 1), 0); };
         return Leaves{scan(6, x, [&](T y, T i) { return mix(y, p) * row(i) + row(i + 1); })};
       }},
      {"a branch",
       [](T x, T p, T t) {
         return Leaves{cond(sum(x) > 0, [&] { return mix(x, p); }, [&] { return sum(t * t, 0); })};
       }},
      {"a branch in a scan",
       [](T x, T p, T) {
         return Leaves{scan(
             6, x, [&](T y, T i) { return cond(i % 2 == 0, [&] { return repeat(2, y, p); }, [&] { return y * y; }); })};
       }},
      {"a while loop", [](T x, T p, T) { return Leaves{grow(x, p)}; }},
      {"a while loop in a branch in a scan",
       [](T x, T p, T) {
         return Leaves{
             scan(3, x, [&](T y) { return cond(sum(y) > 0, [&] { return 0.1 * grow(y, p); }, [&] { return -y; }); })};
       }},
      {"a checkpoint",
       [](T x, T p, T) { return Leaves{exp(checkpoint([&](T y) { return repeat(3, mix(y, p), p); })(x))}; }},
      {"a gradient in a scan",
       [](T x, T p, T) {
         const auto energy = [&](T y) { return sum(square(repeat(2, y, p))); };
         return Leaves{scan(3, x, [&](T y) { return y - 0.1 * grad(energy)(y); })};
       }},
  };
  return all;
}

Leaves program_arguments(std::uint64_t seed) { return random_like({zeros({5}), zeros({}), zeros({7, 5})}, seed); }

void for_each_program(const std::function<void(const Function&)>& check) {
  for (const auto& entry : programs()) {
    CAPTURE(entry.first);
    check([&](const Leaves& in) { return entry.second(in[0], in[1], in[2]); });
  }
}

/// The weights depend on the results, as those of any loss do.
Function gradient_of(const Function& f) {
  return grad([=](const Leaves& x) {
    Tensor loss = 0.0;
    for (const Tensor& y : f(x)) loss = loss + mean(sin(real(y)) + imag(y));
    return loss;
  });
}

TEST_CASE("loops and branches differentiate in both modes") {
  for_each_program([](const Function& f) {
    check_derivatives(f, program_arguments(1));
    check_derivatives(f, program_arguments(2), {.fuse = false, .checkpoint_bytes = 3000});
  });
}

TEST_CASE("their gradients differentiate again in both modes") {
  for_each_program([](const Function& f) { check_derivatives(gradient_of(f), program_arguments(1)); });
}

TEST_CASE("they can be batched, and so can their gradients") {
  const std::vector<Leaves> cases{program_arguments(1), program_arguments(2), program_arguments(3),
                                  program_arguments(4)};
  for_each_program([&](const Function& f) {
    check_batch(f, cases, {true, false, false});
    check_batch(f, cases, {false, true, true});
    check_batch(gradient_of(f), cases, {true, true, false});
  });
}

TEST_CASE("batches of them differentiate") {
  for_each_program([](const Function& f) {
    const Function batched = [&](const Leaves& in) {
      return vmap([&](const Tensor& x) { return f({x, in[1], in[2]}); })(in[0]);
    };
    check_derivatives(batched, random_like({zeros({3, 5}), zeros({}), zeros({7, 5})}, 1));
  });
}

TEST_CASE("a case in a batch never enters a loop that it would not enter alone") {
  const auto f = [](const Tensor& x) { return cond(sum(x * x) > 0, [&] { return grow(x, 0.0); }, [&] { return x; }); };
  const Tensor cases = Array({2, 1}, std::vector{0.0, 4.0});
  CHECK(elements(compile(vmap(f))(cases)) == std::vector{0.0, 6.0});
  const auto substeps = [](const Tensor& x) {
    return cond(
        x > 1e-3, [&] { return scan(astype(1 / x, DType::int64), x, [](const Tensor& y) { return y + 1; }); },
        [&] { return x; });
  };
  CHECK(elements(compile(vmap(substeps))(vector_of({0.5, 1e-15}))) == std::vector{2.5, 1e-15});
}

}  // namespace
}  // namespace wholestep::testing
