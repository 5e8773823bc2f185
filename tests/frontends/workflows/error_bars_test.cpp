#include <doctest/doctest.h>
#include <wholestep/case.h>
#include <wholestep/wholestep.h>

#include <cmath>
#include <numbers>

#include "frontends/io/history.h"
#include "frontends/io/npz.h"
#include "frontends/io/read_array.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

const Domain plate{{{"x", 8, 2 * std::numbers::pi}, {"y", 6, 2 * std::numbers::pi}}};

/// du/dt = a + b cos(x) + c - decay u. The parameters a and c have one effect.
System sources() {
  const auto equations = [](const RunConstants&) -> Equations {
    const Tensor wave = cos(plate.coordinates()["x"]);
    return {.rates =
                [=](const NamedTensors& at) {
                  return NamedTensors{{"u", at["a"] + at["b"] * wave + at["c"] - at["decay"] * at["u"]}};
                },
            .diagnostics = [](const NamedTensors& at) { return NamedTensors{{"level", mean(at["u"])}}; },
            .profiles = [](const NamedTensors& at) { return NamedTensors{{"ridge", mean(at["u"], 1)}}; }};
  };
  return {.title = "Sources",
          .domain = plate,
          .fields = {{"u"}},
          .parameters = {{"a", 1}, {"b", 2}, {"c", 0}, {"decay", 0, Sign::not_negative}},
          .diagnostics = {{"level"}},
          .profiles = {{"ridge", {"x"}}},
          .equations = equations};
}

/// With no decay, u = 4 sin(2 y) + t (a + b cos(x)), up to t = 1.
Case sources_case(const std::vector<std::string>& overrides = {}) {
  const char* deck = "time = { dt = 0.01, steps = 100 }\nfields.u.function = { expr = '4*sin(2*y)' }";
  return load(Config::from_toml(deck, overrides), {sources()});
}

Tensor ridge_at(double time, double a = 1) { return time * (a + 2 * cos(reshape(plate.coordinates()["x"], {-1}))); }

bool is_near(const Tensor& ours, const Tensor& expected, double tolerance = 1e-10) {
  return ours.shape() == expected.shape() && max(abs(ours - expected)).item() < tolerance;
}

Tensor vector_of(const std::vector<double>& values) { return Array({std::ssize(values)}, values); }

bool says(const std::vector<std::string>& lines, const std::string& phrase) {
  return std::ranges::any_of(lines, [&](const std::string& line) { return line.find(phrase) != std::string::npos; });
}

bool is_refused_with(const std::string& phrase, const std::function<void()>& action) try {
  action();
  return false;
} catch (const InputError& error) {
  return says({error.what()}, phrase);
}

TEST_CASE("a run writes its profiles, traces, spectra and averages") {
  const ScratchFolder folder;
  const RunResult result =
      run(sources_case({"time.average_after=50", "output={ trace_every = 2, spectra = true, plots = true }"}),
          {folder.path()});
  CHECK(is_near(result.last.profiles["ridge"], ridge_at(1)));
  CHECK(is_near(io::read_npz(folder / "case_final.npz").arrays.at("ridge"), ridge_at(1)));
  CHECK(is_near(io::HistoryReader(folder / "case_history.nc").frame("ridge", -1), ridge_at(1)));

  const io::HistoryReader traces(folder / "case_traces.nc");
  CHECK(traces.records() == 51);
  CHECK(is_near(traces.frame("ridge", 10), ridge_at(0.2)));
  CHECK(is_near(traces.frame("spectrum_u", -1), vector_of({1, 2, 8, 0, 0, 0})));
  CHECK(result.wavenumbers == std::vector<double>{0, 1, 2, 3, 4, 5});

  CHECK(is_near(result.averages.at("level").mean, 0.76));
  CHECK(result.averages.at("level").verdict == "drifting");
  CHECK(says(result.warnings, "the average of level still drifts"));
  CHECK(is_near(io::read_array(folder / "case_averages.nc", "average_ridge"), ridge_at(0.76)));
  for (const char* name : {"case_averages.png", "case_profiles.png", "case_spectra.png"}) CHECK(exists(folder / name));

  // Another window needs no more steps.
  const Case later = sources_case({"time.average_after=90", "output={ trace_every = 2, spectra = true }"});
  const RunResult again = run(later, {.output_dir = folder.path(), .resume = true});
  CHECK(is_near(again.averages.at("level").mean, 0.96));
  CHECK(again.averages.at("level").verdict == "too short");

  run(sources_case({"output.spectra=['x']"}), {folder.path()});
  CHECK(is_near(io::HistoryReader(folder / "case_traces.nc").frame("spectrum_u", -1), vector_of({9, 2, 0, 0, 0})));
  CHECK(run(sources_case(), {folder.path()}).averages.empty());
  CHECK_FALSE(exists(folder / "case_traces.nc"));
  CHECK_FALSE(exists(folder / "case_averages.nc"));
}

TEST_CASE("averages say when samples are missing") {
  const ScratchFolder folder;
  CHECK(says(run(sources_case({"time.average_after=100"}), {folder.path()}).warnings, "there are no averages"));
  run(sources_case(), {folder.path()});
  const RunResult longer =
      run(sources_case({"time.average_after=50", "time.steps=200"}), {.output_dir = folder.path(), .resume = true});
  CHECK(says(longer.warnings, "lack steps between 50 and 100"));
  CHECK(is_near(longer.averages.at("level").mean, 1.5));
  CHECK(is_refused_with("output.spectra", [] { std::ignore = sources_case({"output.spectra=['z']"}); }));
}

TEST_CASE("profiles and their averages have uncertainties") {
  const ScratchFolder folder;
  const UqResult found =
      uq(sources_case({"uq={ of = ['ridge', 'average_ridge'], samples = 4, sigma.b = 0.1 }", "output.plots=true"}),
         {folder.path()});
  REQUIRE(found.shapes.at("average_ridge") == Shape{8});
  CHECK(std::abs(found.spreads.at("ridge")[0].linear_sigma - 0.1) < 1e-12);
  CHECK(std::abs(found.spreads.at("average_ridge")[1].linear_sigma - 0.0505 * std::sqrt(0.5)) < 1e-12);
}

TEST_CASE("a fit has the chi squared and the covariance of linear regression") {
  const ScratchFolder folder;
  // It is orthogonal to 1 and cos(x), so it is all left in the residuals.
  const Tensor noise = 0.1 * vector_of({1, -1, 1, -1, 1, -1, 1, -1});
  const Tensor sigmas = vector_of({1, 2, 2, 2, 2, 2, 2, 2});
  io::write_npz(folder / "data.npz", {{{"ridge", (ridge_at(1, 3) + noise).array()}, {"sigmas", sigmas.array()}}});
  const std::string file = "file = '" + (folder / "data.npz").string() + "'";
  const auto fitted = [&](std::vector<std::string> keys) {
    keys.insert(keys.begin(), "fit={ method = 'lm', free = { a = {}, b = {} }, target.ridge = { " + file + " } }");
    return fit(sources_case(keys), {.output_dir = folder.path(), .overwrite = true});
  };

  const FitStatistics stated = fitted({"fit.sigma.ridge=0.2", "output.plots=true"}).statistics.value();
  CHECK(std::abs(stated.chi_squared - 2) < 1e-8);
  CHECK(stated.degrees_of_freedom == 6);
  CHECK(is_near(stated.covariance, 0.04 * reshape(vector_of({1.0 / 8, 0, 0, 1.0 / 4}), {2, 2})));
  CHECK(exists(folder / "case_fit_profiles.png"));

  const FitResult estimated = fitted({"fit.method=lbfgs"});
  CHECK(std::abs(estimated.statistics->estimated_sigmas.at("ridge") - std::sqrt(0.08 / 6)) < 1e-8);
  CHECK(is_near(estimated.statistics->uncertainties["b"], std::sqrt(0.08 / 6 / 4), 1e-8));
  CHECK(says({estimated.summary}, "estimated from the residuals"));

  // The normal matrix is [[11, 3], [3, 7]] / 4.
  const FitStatistics uneven = fitted({"fit.sigma.ridge={ array = 'sigmas', " + file + " }"}).statistics.value();
  CHECK(is_near(uneven.covariance, reshape(vector_of({7, -3, -3, 11}), {2, 2}) / 17));
  CHECK(std::abs(uneven.correlations.array().values<double>()[1] + 3 / std::sqrt(77)) < 1e-10);

  const FitResult loose = fitted({"fit.sigma.ridge=0.01", "fit.free.c={}"});
  CHECK(says(loose.warnings, "do not determine a or c"));
  CHECK(says(loose.warnings, "chance does not explain"));
  CHECK(std::isinf(loose.statistics->uncertainties["a"].item()));
  CHECK(is_near(loose.statistics->uncertainties["b"], 0.005));

  // A free start can stand in for any source, so to hold it fixed would claim a certainty that is not there.
  CHECK(says(fitted({"fit.sigma.ridge=0.2", "fit.free.u={}"}).warnings, "do not determine a or b"));
  CHECK(says({fitted({"fit.covariance_limit=1"}).summary}, "no uncertainties: the fit has 2 unknowns"));
  CHECK(says({fitted({"fit.target={ level = 2 }"}).summary}, "give fit.sigma"));
  CHECK(is_refused_with("leave out fit.weight.ridge", [&] { fitted({"fit.sigma.ridge=1", "fit.weight.ridge=1"}); }));
  CHECK(is_refused_with("nothing to weigh", [&] { fitted({"fit.sigma.level=1"}); }));
}

TEST_CASE("a scan gives each combination, whatever becomes of the others") {
  const ScratchFolder folder;
  const Case subject = sources_case({"time.average_after=50"});
  // The steps are unstable at the last two decays, though at the first of those the numbers stay finite.
  const std::vector<ScanAxis> axes{parse_scan_axis("decay=0,300,1e9"), parse_scan_axis("a=1:3:2")};
  const ScanResult result = parameter_scan(subject, axes, {folder.path()});
  const auto first_row = [&](const std::string& name) { return take(result.variables.at(name).values, 0, 0); };
  CHECK(is_near(first_row("level"), vector_of({1, 3})));
  CHECK(is_near(first_row("average_level"), vector_of({0.8, 2.4})));
  CHECK(is_near(first_row("average_ridge"), stack({ridge_at(0.8, 1), ridge_at(0.8, 3)})));
  CHECK(result.variables.at("ridge").axes == std::vector<std::string>{"decay", "a", "x"});
  CHECK(is_near(io::read_array(folder / "case_scan.nc", "failed"), reshape(vector_of({0, 0, 1, 1, 1, 1}), {3, 2})));
  CHECK(says({result.failures[2]}, "unstable"));
  CHECK(says(result.warnings, "--set parameters.decay=1000000000 --set parameters.a=3 failed: it blows up"));
  CHECK(exists(folder / "case_scan.png"));

  const ScratchFolder broken;
  std::int64_t done = 0;
  std::vector<std::string> notes;
  const Observer stopper{.progress = [&](const Progress& progress) { done = progress.done; },
                         .wants_stop = [&] { return done >= 3; }};
  const Options options{.output_dir = broken.path(), .threads = 1};
  CHECK_THROWS_AS(parameter_scan(subject, axes, options, stopper), Interrupted);
  CHECK(parameter_scan(subject, axes, options, {.note = [&](const std::string& line) { notes.push_back(line); }})
            .failures == result.failures);
  CHECK(says(notes, "continuing after 3 cases"));
  CHECK((read_text(broken / "case_scan.nc") == read_text(folder / "case_scan.nc")));

  parameter_scan(subject, {{"b", {1, 2}}}, {folder.path()});
  CHECK(exists(folder / "case_earlier_1" / "case_scan.nc"));
  CHECK(is_refused_with("another case",
                        [&] { parameter_scan(sources_case({"parameters.c=1"}), axes, {folder.path()}); }));
}

TEST_CASE("a scan names what is wrong with its values") {
  const ScratchFolder folder;
  for (const auto& [text, phrase] : std::map<std::string, std::string>{{"a", "must be NAME=A,B,C"},
                                                                       {"a=1,,2", "'' is not a number"},
                                                                       {"a=1,2x", "'2x' is not a number"},
                                                                       {"a=1,nan", "not finite"},
                                                                       {"a=1,1", "more than once"},
                                                                       {"a=0:1:2.5", "a whole count"},
                                                                       {"decay=1,-1", "cannot be negative"},
                                                                       {"dt=0", "must be positive"},
                                                                       {"u=1", "is a field"},
                                                                       {"steps=1", "cannot be varied"},
                                                                       {"alpha=1", "it takes a, b, c"}}) {
    CAPTURE(text);
    CHECK(is_refused_with(phrase, std::bind_front(
                                      [&](const std::string& flag) {
                                        parameter_scan(sources_case(), {parse_scan_axis(flag)}, {folder / "out"});
                                      },
                                      text)));
  }
  CHECK_FALSE(exists(folder / "out"));
}

Case lorenz_case(const std::vector<std::string>& overrides) {
  const auto rates = [](const NamedTensors& at) {
    return NamedTensors{{"p", 10 * (at["q"] - at["p"])},
                        {"q", at["p"] * (at["rho"] - at["r"]) - at["q"]},
                        {"r", at["p"] * at["q"] - 8.0 / 3 * at["r"] + at["lift"]}};
  };
  const auto diagnostics = [](const NamedTensors& at) { return NamedTensors{{"height", mean(at["r"])}}; };
  const System system{
      .title = "Lorenz",
      .domain = {{{"x", 1}}},
      .fields = {{"p", "p", 1}, {"q"}, {"r"}},
      .parameters = {{"rho", 28}, {"lift", 0, Sign::not_negative}},
      .diagnostics = {{"height"}},
      .equations = [=](const RunConstants&) { return Equations{.rates = rates, .diagnostics = diagnostics}; }};
  return load(Config::from_toml("time = { dt = 0.01, steps = 200000, average_after = 2000 }", overrides), {system});
}

TEST_CASE("the sensitivity of a chaotic average comes from an ensemble") {
  const ScratchFolder folder;
  const Options options{.output_dir = folder.path(), .overwrite = true};
  const GradResult found =
      grad(lorenz_case({"grad.step.lift=4", "output.plots=true"}), {"average_height", {"rho", "lift"}}, options);
  // With r shifted by 3 lift / 8, a lift is a fall of rho by as much. The slope by rho is known to be close to 1.
  const double by_rho = found.derivatives["rho"].item();
  CHECK(std::abs(by_rho - 1) < 0.03);
  CHECK(found.errors.at("rho") < 0.03);
  CHECK(std::abs(found.derivatives["lift"].item() - 3 * (1 - by_rho) / 8) < 4 * found.errors.at("lift"));
  CHECK(std::abs(found.value - 23.55) < 0.1);
  CHECK(io::read_array(folder / "case_gradient.npz", "error_d_rho").item() == found.errors.at("rho"));

  CHECK_THROWS_WITH(grad(lorenz_case({"grad.method=ensemble"}), {"average_height", {"lift"}}, options),
                    doctest::Contains("give grad.step.lift"));
  CHECK_THROWS_WITH(grad(lorenz_case({"grad.method=derivative"}), {"average_height", {"rho", "lift"}}, options),
                    doctest::Contains("chaotic"));
  CHECK(is_refused_with("not the time average",
                        [&] { grad(lorenz_case({"grad.method=ensemble"}), {"height", {"rho"}}, options); }));
}

}  // namespace
}  // namespace wholestep::testing
