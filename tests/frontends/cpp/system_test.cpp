#include <doctest/doctest.h>
#include <wholestep/wholestep.h>

#include <cmath>

namespace wholestep {
namespace {

/// Two cells, each with its own copy of an ordinary differential equation.
System two_cells(std::vector<Field> fields, const Equations& equations) {
  return {.title = "test",
          .domain = {{{"x", 2}}},
          .fields = std::move(fields),
          .parameters = {{"k", 2}},
          .equations = [equations](const RunConstants&) { return equations; }};
}

/// u'' = -k^2 u + cos(time), from u = 1 at rest.
System driven_oscillator() {
  const auto rates = [](const NamedTensors& at) -> NamedTensors {
    return {{"v", cos(at["time"]) - square(at["k"]) * at["u"]}, {"u", at["v"]}};
  };
  const auto time_scale = [](const NamedTensors& at) { return 1 / at["k"]; };
  System system = two_cells({{"u"}, {"v"}}, {.rates = rates, .time_scale = time_scale});
  system.depends_on_time = true;
  return system;
}

double driven_position(double k, double time) {
  const double forced = 1 / (k * k - 1);
  return (1 - forced) * std::cos(k * time) + forced * std::cos(time);
}

Tensors fields_after(const Evolution& evolution, const Tensors& fields, const Tensor& k, double dt, int steps) {
  return evolution.fields(evolution.advance(evolution.start(fields, {k}), {k}, dt, steps), {k});
}

TEST_CASE("one system follows its closed form under each integrator, and so does its derivative") {
  struct Trial {
    Integrator integrator;
    int steps;
  };
  for (const Trial& trial :
       {Trial{rk4_steps(), 400}, {rk4_substeps(100, 200), 4}, {adaptive_steps({1e-10, 1e-12}), 2}}) {
    CAPTURE(trial.integrator.name);
    const Evolution evolution(driven_oscillator(), trial.integrator);
    const auto position = [&](const Tensor& k) {
      return mean(fields_after(evolution, {ones({2}), zeros({2})}, k, 2.0 / trial.steps, trial.steps)[0]);
    };
    const auto [value, slope] = compile(value_and_grad(position))(2.0);
    CHECK(std::abs(value.item() - driven_position(2, 2)) < 1e-8);
    CHECK(std::abs(slope.item() - (driven_position(2 + 1e-6, 2) - driven_position(2 - 1e-6, 2)) / 2e-6) < 1e-6);
  }
}

TEST_CASE("substeps keep a step stable that is far beyond the reach of one") {
  const auto rates = [](const NamedTensors& at) { return NamedTensors{{"u", -at["k"] * at["u"]}}; };
  const System decay = two_cells({{"u"}}, {.rates = rates, .time_scale = [](const auto& at) { return 1 / at["k"]; }});
  const auto last = [&](const Integrator& integrator) {
    return compile([&] { return mean(fields_after(Evolution(decay, integrator), {ones({2})}, 50.0, 1, 1)[0]); })()
        .item();
  };
  CHECK(last(rk4_steps()) > 1e5);
  CHECK(std::abs(last(rk4_substeps(1, 100))) < 1e-10);
  CHECK(Evolution(decay, rk4_substeps(1, 100)).stable_step({ones({2})}, {50.0})->item() == doctest::Approx(2.78 * 2));
}

TEST_CASE("a constrained field is solved for at every stage, and a field that does not evolve stays") {
  // u' = -w with background w = k u.
  const auto constraint = [](const NamedTensors& at, const Tensor& guess) {
    return linear_solve([&](const Tensor& w) { return at["background"] * w; }, at["k"] * at["u"], {.guess = guess});
  };
  const auto rates = [](const NamedTensors& at) { return NamedTensors{{"u", -at["w"]}}; };
  System system =
      two_cells({{"u"}, {.name = "background", .evolves = false}}, {.constraint = constraint, .rates = rates});
  system.derived_fields = {{"w"}};
  system.constrained_field = "w";
  const Tensor background = Array({2}, std::vector{1.0, 4.0});
  for (const Integrator& integrator : {rk4_steps(), adaptive_steps({1e-10, 1e-12})}) {
    const Evolution evolution(system, integrator);
    const Tensors last = compile([&] { return fields_after(evolution, {ones({2}), background}, 2.0, 0.01, 100); })();
    CHECK(max(abs(last[0] - exp(-2 / background))).item() < 1e-8);
    CHECK((last[1].array() == background.array()));
    CHECK(max(abs(last[2] - 2 * last[0] / background)).item() < 1e-9);
  }
  CHECK(names_of(all_diagnostics(system, rk4_steps())) == std::vector<std::string>{"iterations", "residual"});
}

TEST_CASE("an exact step leaves a state in its precision") {
  const auto decay = [](const NamedTensors& at, const Tensor& dt) { return NamedTensors{{"u", at["u"] * exp(-dt)}}; };
  const Evolution evolution(two_cells({{"u"}}, {.exact_step = decay}), exact_steps(), {DType::float32});
  const Tensor last = compile([&] { return fields_after(evolution, {ones({2}, DType::float32)}, 1.0, 0.5, 2)[0]; })();
  CHECK(last.dtype() == DType::float32);
  CHECK(max(abs(last - std::exp(-1.0))).item() < 1e-6);
}

TEST_CASE("a mistake in a system names what is wrong") {
  const auto error_of = [](const System& system, const Integrator& integrator = rk4_steps()) -> std::string {
    try {
      const Evolution evolution(system, integrator);
      const Tensors state = evolution.step(evolution.start({ones({2})}, {1.0}), {1.0}, 0.1);
      std::ignore = std::pair{evolution.fields(state, {1.0}), evolution.diagnostics(state, {1.0})};
    } catch (const ModelError& error) {
      return error.what();
    }
    return "no error";
  };
  const auto rate_of = [](const std::string& given, const std::string& used) {
    return Equations{.rates = [=](const NamedTensors& at) { return NamedTensors{{given, at[used]}}; }};
  };
  CHECK(error_of(two_cells({{"u"}}, rate_of("u", "u"))) == "no error");
  CHECK(error_of(two_cells({{"u"}}, rate_of("u", "kk"))) == R"(there is no 'kk' among ["k", "u"])");
  CHECK(error_of(two_cells({{"u"}}, rate_of("u", "time"))).ends_with("if it depends_on_time"));
  CHECK(error_of(two_cells({{"u"}}, rate_of("v", "u"))) == R"(Equations::rates gives ["v"], but the system has ["u"])");
  CHECK(error_of(two_cells({{"k"}}, rate_of("k", "k"))) == "in the system 'test', 'k' has two meanings");
  CHECK(error_of(two_cells({{"u"}}, {})) == "the system 'test' has no Equations::rates");
  CHECK(error_of(two_cells({{"u"}}, rate_of("u", "u")), exact_steps()).ends_with("needs Equations::exact_step"));
  Equations unreduced = rate_of("u", "u");
  unreduced.diagnostics = [](const NamedTensors& at) { return NamedTensors{{"size", at["u"]}}; };
  System system = two_cells({{"u"}}, unreduced);
  system.diagnostics = {{"size"}};
  CHECK(error_of(system) == "the diagnostic 'size' is float64[2], but must be real and of the shape []");
  CHECK(error_of(two_cells({{"step"}}, rate_of("step", "k"))).ends_with("'step' has two meanings"));
  CHECK(error_of(two_cells({{"a/b"}}, rate_of("a/b", "k"))).ends_with("letters, digits, _, + or -"));
  CHECK(error_of(two_cells({{"u"}}, rate_of("u", "u")), {"mine"}) == "the integrator 'mine' has no step");
  Equations careless = rate_of("u", "u");
  careless.to_grid = [](const Tensor& u) { return astype(u, DType::complex128); };
  CHECK(error_of(two_cells({{"u"}}, careless)).starts_with("the field 'u' is complex128[2]"));
  careless.after_step = [](const NamedTensors& at, const Tensor&) { return NamedTensors{{"U", at["u"]}}; };
  CHECK(error_of(two_cells({{"u"}}, careless)).starts_with("Equations::after_step gives 'U'"));
  system.domain.whole_axes = {"X"};
  CHECK(error_of(system).ends_with("has no axis 'X' to keep whole"));
}

}  // namespace
}  // namespace wholestep
