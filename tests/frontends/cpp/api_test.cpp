#include <doctest/doctest.h>

#include <future>
#include <nlohmann/json.hpp>
#include <numbers>

#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using List = std::vector<double>;

struct Oscillator {
  Tensor position;
  Tensor velocity;
};

Oscillator spring(const Oscillator& now, const Tensor& stiffness) { return {now.velocity, -stiffness * now.position}; }

TEST_CASE("types promote as in NumPy, and a literal never raises the precision") {
  const Tensor single = ones({2}, DType::float32);
  CHECK((single * 0.1).dtype() == DType::float32);
  CHECK((single * Tensor(0.1)).dtype() == DType::float64);
  CHECK((single * std::complex(0.0, 1.0)).dtype() == DType::complex64);
  CHECK((single + arange(2)).dtype() == DType::float64);
  CHECK((single * (single > 0)).dtype() == DType::float32);
  CHECK((arange(2, DType::int32) + 1).dtype() == DType::int32);
  CHECK((arange(2) * 0.5).dtype() == DType::float64);
  CHECK(elements(arange(3) / 2) == List{0, 0.5, 1});
  CHECK(rfft(single).dtype() == DType::complex64);
  CHECK(abs(fft(single)).dtype() == DType::float32);
}

TEST_CASE("RK4 on a struct converges at fourth order") {
  const auto evolve = compile([](const Oscillator& start, const Tensor& stiffness, const Tensor& steps) {
    return scan(steps, start, [&](const Oscillator& now) { return rk4(spring, now, 1.0 / steps, stiffness); });
  });
  const auto error = [&](int steps) {
    return std::abs(evolve(Oscillator{1.0, 0.0}, 4.0, steps).position.item() - std::cos(2.0));
  };
  CHECK(error(80) < 1e-8);
  CHECK(std::log2(error(40) / error(80)) == doctest::Approx(4).epsilon(0.01));
}

TEST_CASE("RK4 keeps a float32 state in float32") {
  CHECK(rk4([](const Tensor& x) { return -x * Tensor(2.0); }, ones({2}, DType::float32), Tensor(0.1)).dtype() ==
        DType::float32);
}

TEST_CASE("trees nest, and vectors of another length get their own code") {
  struct Nested {
    Oscillator inner;
    std::vector<Tensor> list;
    std::tuple<Tensor, std::array<Tensor, 2>> rest;
  };
  const auto doubled =
      compile([](const Nested& tree) { return tree_map([](const Tensor& x) { return 2 * x; }, tree); });
  const Nested result = doubled(Nested{{1.0, 2.0}, {3.0, 4.0}, {5.0, {6.0, 7.0}}});
  CHECK(result.inner.velocity.item() == 4);
  CHECK(result.list.at(1).item() == 8);
  CHECK(std::get<1>(result.rest)[1].item() == 14);

  const auto first = compile([](const std::vector<Tensor>& a, const std::vector<Tensor>&) { return a; });
  CHECK(first(std::vector<Tensor>{1.0}, std::vector<Tensor>{2.0, 3.0}).size() == 1);
  CHECK(first(std::vector<Tensor>{1.0, 2.0}, std::vector<Tensor>{3.0}).size() == 2);
}

TEST_CASE("scan gives the index, stacks outputs, and may take no steps") {
  const auto squares = [](int count) {
    return compile([count] {
      return scan(count, Tensor(0),
                  [](const Tensor& total, const Tensor& i) { return std::pair{total + 2 * i + 1, total}; });
    })();
  };
  CHECK(squares(5).first.item() == 25);
  CHECK(elements(squares(5).second) == List{0, 1, 4, 9, 16});
  CHECK(squares(0).second.shape() == Shape{0});
  const auto halve =
      compile([](const Tensor& steps) { return scan(steps, Tensor(8.0), [](const Tensor& x) { return x / 2; }); });
  CHECK(halve(2).item() == 2);
  CHECK(halve(-3).item() == 8);
}

TEST_CASE("while_loop and cond follow the data") {
  using State = std::pair<Tensor, Tensor>;
  const auto collatz_length = compile([](const Tensor& start) {
    const auto step = [](const State& now) {
      const Tensor& n = now.first;
      return State{
          cond(n % 2 == 0, [&] { return astype(n / 2, DType::int64); }, [&] { return 3 * n + 1; }), now.second + 1};
    };
    return while_loop([](const State& now) { return now.first != 1; }, step, State{start, 0}).second;
  });
  CHECK(collatz_length(27).item() == 111);
  CHECK(collatz_length(1).item() == 0);
}

TEST_CASE("arguments are left alone, and may come back as results") {
  const Tensor x = vector_of({1, 2, 3});
  const auto [same, again, changed] =
      compile([](const Tensor& v) { return std::tuple{v, v, dynamic_update(v, 0, 1, zeros({1}))}; })(x);
  CHECK(elements(changed) == List{1, 0, 3});
  for (const Tensor& each : {x, same, again}) CHECK(elements(each) == List{1, 2, 3});
}

TEST_CASE("arrays with no elements pass through compiled code") {
  const auto program = compile([](const Tensor& x) {
    return std::tuple{fft(exp(x)), sum(x, 0), concatenate({x, ones({1, 3})}),
                      scan(2, x, [](const Tensor& v) { return v + 1; })};
  });
  const auto [modes, total, joined, looped] = program(zeros({0, 3}));
  CHECK(modes.shape() == Shape{0, 3});
  CHECK(looped.shape() == Shape{0, 3});
  CHECK(elements(total) == List{0, 0, 0});
  CHECK(elements(joined) == List{1, 1, 1});
}

TEST_CASE("a program may be called inside another, and from several threads") {
  const auto inner = compile([](const Tensor& x) { return x * x; });
  const auto outer = compile([&](const Tensor& x) { return inner(x) + 1; });
  const auto total = [&](double x) {
    double sum = 0;
    for (int i = 0; i < 200; ++i) sum += outer(x).item();
    return sum;
  };
  auto other = std::async(std::launch::async, total, 2.0);
  CHECK(total(3.0) == 2000);
  CHECK(other.get() == 1000);
  CHECK(inner.report().kernels.empty());
}

TEST_CASE("a spectral grid differentiates exactly, in any number of axes and with a batch") {
  const SpectralGrid grid({9, 8, 12}, {2 * std::numbers::pi, 4 * std::numbers::pi, std::numbers::pi});
  const Tensor phase = 2 * grid.coordinate(0) - grid.coordinate(1) + 6 * grid.coordinate(2);
  const auto operators = compile([&](const Tensor& field) {
    const Tensor modes = grid.to_spectral(stack({field, 2 * field}));
    return tree_map(
        [&](const Tensor& x) { return slice(grid.to_real(x), 0, 1, 2); },
        std::array{grid.ddy(modes), grid.derivative(modes, 2), grid.laplacian(modes), grid.inverse_laplacian(modes)});
  });
  const auto [dy, dz, laplacian, inverse] = operators(sin(phase) + 3);
  const Tensor sine = expand_dims(2 * sin(phase), 0);
  const Tensor cosine = expand_dims(2 * cos(phase), 0);
  CHECK(relative_error(dy, -cosine) < 1e-13);
  CHECK(relative_error(dz, 6 * cosine) < 1e-13);
  CHECK(relative_error(laplacian, -41 * sine) < 1e-13);
  CHECK(relative_error(inverse, -sine / 41) < 1e-13);
}

TEST_CASE("the band stops short of a third of the grid") {
  const SpectralGrid grid({12}, {2 * std::numbers::pi});
  const Tensor x = grid.coordinate(0);
  CHECK(grid.spectral_shape() == Shape{4});
  CHECK(relative_error(grid.to_real(grid.to_spectral(cos(3 * x) + cos(4 * x))), cos(3 * x)) < 1e-14);
}

TEST_CASE("a profile counts launches under the model's labels, and its trace is JSON") {
  const auto step = [](const Tensor& x) {
    const Label label("a \"quoted\" relaxation");
    return x * 0.5 + 1;
  };
  const auto program = compile([&](const Tensor& x) { return scan(7, x, step); }, {.threads = 1, .profile = true});
  program(ones({100}));
  const Report report = program.report();
  const std::string name = "a \"quoted\" relaxation (elementwise)";
  const auto kernel = std::ranges::find(report.kernels, name, &Report::Kernel::name);
  REQUIRE(kernel != report.kernels.end());
  CHECK(kernel->launches == 7);
  CHECK(kernel->bytes == 1600);
  CHECK(kernel->flops == 200);
  const nlohmann::json events = nlohmann::json::parse(trace_json({report})).at("traceEvents");
  CHECK(std::ranges::count_if(
            events, [&](const auto& event) { return event.at("name") == name && event.at("ph") == "X"; }) == 7);
  CHECK_FALSE(mentions(program.dump("llvm", ones({100})), "relaxation"));
}

TEST_CASE("every pass can be dumped and is timed") {
  const auto program = compile([](const Tensor& x) { return fft(x); }, {.cache = false});
  const Tensor x = ones({8});
  program.prepare(x);
  const std::string stages = error_from([&] { (void)program.dump("nonsense", x); });
  int passes = 0;
  for (const Report::Phase& phase : program.report().phases) {
    if (phase.name == "kernels") break;
    if (phase.name == "record" || phase.name == "look in the cache") continue;
    CHECK(mentions(stages, " " + phase.name + ","));
    CHECK(mentions(program.dump(phase.name, x), "fft("));
    ++passes;
  }
  CHECK(passes >= 12);
}

}  // namespace
}  // namespace wholestep::testing
