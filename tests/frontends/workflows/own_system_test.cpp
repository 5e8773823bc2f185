#include <doctest/doctest.h>
#include <wholestep/case.h>
#include <wholestep/parallel.h>
#include <wholestep/wholestep.h>

#include <cmath>
#include <numbers>

#include "frontends/io/history.h"
#include "frontends/io/npz.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

/// du/dt = factor nu u'' on a periodic line. From u = sin(r), the power is exp(-2 factor nu t) / 2.
System heat(const Tensor& factor = 1.0) {
  const Domain line{{{"r", 16, 2 * std::numbers::pi}}};
  const auto equations = [=](const RunConstants& run) -> Equations {
    const SpectralGrid grid = line.spectral_grid(run.precision);
    return {
        .from_grid = [=](const Tensor& u) { return grid.to_spectral(u); },
        .to_grid = [=](const Tensor& u) { return grid.to_real(u); },
        .rates =
            [=](const NamedTensors& at) { return NamedTensors{{"u", factor * at["nu"] * grid.laplacian(at["u"])}}; },
        .diagnostics =
            [=](const NamedTensors& at) { return NamedTensors{{"power", mean(square(grid.to_real(at["u"])))}}; }};
  };
  return {.title = "Heat",
          .domain = line,
          .fields = {{"u"}},
          .parameters = {{"nu", 0.5, Sign::positive}},
          .diagnostics = {{"power"}},
          .equations = equations};
}

constexpr const char* heat_deck = R"toml(
time = { dt = 0.01, steps = 100 }
fields.u.function = { expr = "sin(r)" }
output.every = 25
fit = { free.nu = {}, target.power = 0.1 }
uq = { of = ["power"], samples = 64, sigma.nu = 0.01 }
)toml";

Case heat_case(const std::vector<std::string>& overrides = {}, const Supplied& supplied = {heat()}) {
  return load(Config::from_toml(heat_deck, overrides), supplied);
}

double heat_power(double nu, double time = 1) { return std::exp(-2 * nu * time) / 2; }

template <class Exception>
std::string message_of(const std::function<void()>& action) try {
  action();
  return "no error";
} catch (const Exception& error) {
  return error.what();
}

bool mentions(const std::string& text, const std::string& phrase) { return text.find(phrase) != std::string::npos; }

TEST_CASE("a system of one's own gives its results as values, to its observer, and in files") {
  const ScratchFolder folder;
  std::vector<Frame> frames;
  std::vector<Progress> reports;
  const RunResult result = run(heat_case({"output.plots=true"}), {.output_dir = folder.path()},
                               {.progress = [&](const Progress& progress) { reports.push_back(progress); },
                                .frame = [&](const Frame& frame) { frames.push_back(frame); }});
  CHECK_FALSE(result.interruption);
  CHECK(result.last.step == 100);
  REQUIRE(frames.size() == 5);
  const io::HistoryReader history(folder / "case_history.nc");
  for (std::size_t i = 0; i < frames.size(); ++i) {
    CHECK(std::abs(frames[i].diagnostics.at("power") - heat_power(0.5, 0.25 * i)) < 1e-10);
    CHECK((history.frame("u", i) == frames[i].fields["u"].array()));
  }
  CHECK((io::read_npz(folder / "case_final.npz").arrays.at("u") == result.last.fields["u"].array()));
  CHECK(std::ranges::count(result.files, folder / "case_fields.png") == 1);
  CHECK(reports.back().done == 100);
  CHECK(std::ranges::count(reports, true, &Progress::is_over) == 1);
}

TEST_CASE("a run that its observer stops is continued by the same call, to the same bits") {
  for (const Integrator& integrator : {rk4_steps(), adaptive_steps()}) {
    const ScratchFolder whole;
    const ScratchFolder broken;
    const Case subject = heat_case({}, {heat(), integrator});
    std::int64_t reached = 0;
    const Observer stopper{.frame = [&](const Frame& frame) { reached = frame.step; },
                           .wants_stop = [&] { return reached == 50; }};
    const RunResult first = run(subject, {.output_dir = broken.path()}, stopper);
    CHECK(first.interruption.value_or("") == "interrupted at step 50; add --resume to continue");
    CHECK_FALSE(exists(broken / "case_final.npz"));

    std::vector<std::int64_t> steps;
    const RunResult second = run(subject, {.output_dir = broken.path()},
                                 {.frame = [&](const Frame& frame) { steps.push_back(frame.step); }});
    CHECK(steps == std::vector<std::int64_t>{75, 100});
    CHECK((second.last.fields["u"].array() == run(subject, {.output_dir = whole.path()}).last.fields["u"].array()));
    CHECK(io::HistoryReader(broken / "case_history.nc").trace("power") ==
          io::HistoryReader(whole / "case_history.nc").trace("power"));
  }
}

TEST_CASE("results of other equations are not replaced or continued unawares, even if only a captured value differs") {
  const ScratchFolder folder;
  const Options options{.output_dir = folder.path()};
  run(heat_case(), options);
  CHECK(run(heat_case({}, {heat(), rk4_steps()}), options).warnings.empty());
  const Case doubled = heat_case({"time.steps=200"}, {heat(2.0)});
  CHECK(mentions(message_of<InputError>([&] { run(heat_case({}, {heat(2.0)}), options); }), "the system of equations"));
  CHECK(mentions(message_of<InputError>([&] { run(heat_case({}, {heat(), adaptive_steps()}), options); }),
                 "the integrator"));

  const RunResult resumed = run(doubled, {.output_dir = folder.path(), .resume = true});
  REQUIRE(resumed.warnings.size() == 1);
  CHECK(mentions(resumed.warnings[0], "resuming changes the system of equations"));
  CHECK(std::abs(resumed.last.diagnostics.at("power") - heat_power(0.5, 3)) < 1e-10);
}

TEST_CASE("runs in several threads at once keep their own histories") {
  const ScratchFolder folder;
  const Case subject = heat_case({"output.every=1", "time.steps=300"});
  in_parallel(4, 4, [&](std::size_t i) {
    run(subject, {.output_dir = folder / std::to_string(i), .threads = 1}, {.progress = nullptr});
  });
  for (const std::string name : {"0", "1", "2", "3"}) {
    const std::vector<double> power = io::HistoryReader(folder / name / "case_history.nc").trace("power");
    REQUIRE(power.size() == 301);
    CHECK(std::abs(power.back() - heat_power(0.5, 3)) < 1e-10);
  }
}

TEST_CASE("the studies of such a system agree with its closed form") {
  const ScratchFolder folder;
  const Options options{.output_dir = folder.path()};
  const GradResult gradient = grad(heat_case(), {"power", {"nu", "u"}}, options);
  CHECK(std::abs(gradient.value - heat_power(0.5)) < 1e-10);
  CHECK(std::abs(gradient.derivatives["nu"].item() + 2 * heat_power(0.5)) < 1e-9);
  const Tensor start = sin(heat().domain.coordinates()["r"]);
  CHECK(max(abs(gradient.derivatives["u"] - std::exp(-1.0) * start / 8)).item() < 1e-10);

  const FitResult fitted = fit(heat_case(), options);
  CHECK(std::abs(fitted.values["nu"].item() - std::log(5.0) / 2) < 1e-5);
  CHECK(fitted.loss < 1e-8 * fitted.losses.front());

  const Spread spread = uq(heat_case(), options).spreads.at("power").front();
  CHECK(std::abs(spread.linear_sigma - 0.02 * heat_power(0.5)) < 1e-10);
  CHECK(std::abs(spread.sampled.sigma - spread.linear_sigma) < 3 * spread.sampled.sigma_error);
}

TEST_CASE("a study that its observer stops keeps its work, and the same call goes on") {
  const ScratchFolder folder;
  const ScratchFolder unbroken;
  const Options options{.output_dir = folder.path()};
  std::int64_t done = 0;
  const Observer stopper{.progress = [&](const Progress& progress) { done = progress.done; },
                         .wants_stop = [&] { return done >= 2; }};
  std::string notes;
  const Observer listener{.note = [&](const std::string& line) { notes += line; }};

  CHECK(mentions(message_of<Interrupted>([&] { fit(heat_case(), options, stopper); }), "the best point so far"));
  CHECK(std::abs(fit(heat_case(), options, listener).values["nu"].item() - std::log(5.0) / 2) < 1e-5);
  CHECK(mentions(notes, "continuing from the best point of 2 iterations"));

  done = 0;
  CHECK(mentions(message_of<Interrupted>([&] { uq(heat_case(), options, stopper); }), "samples that are saved"));
  CHECK(uq(heat_case(), options, listener).spreads.at("power").front().samples ==
        uq(heat_case(), {.output_dir = unbroken.path()}).spreads.at("power").front().samples);
  CHECK(mentions(notes, "continuing after 8 samples"));
}

TEST_CASE("initial fields may come from the program, and faults in what it supplies are named") {
  const ScratchFolder folder;
  const Tensor wave = 2 * sin(heat().domain.coordinates()["r"]);
  const RunResult result = run(heat_case({"fields={}"}, {.system = heat(), .fields = {{"u", wave}}}), {folder.path()});
  CHECK(std::abs(result.last.diagnostics.at("power") - 4 * heat_power(0.5)) < 1e-9);

  const auto refusal = [](const std::vector<std::string>& overrides, const NamedTensors& fields) {
    return message_of<InputError>([&] { std::ignore = heat_case(overrides, {.system = heat(), .fields = fields}); });
  };
  CHECK(mentions(refusal({}, {{"u", wave}}), "fields.u is supplied by the program as well"));
  CHECK(mentions(refusal({}, {{"w", wave}}), "w is not one of u"));
  CHECK(mentions(refusal({"fields={}"}, {{"u", ones({4})}}), "has the shape [4], but the mesh is [16]"));
  CHECK(mentions(refusal({"parameters.mu=1"}, {}), "the nearest valid name is 'nu'"));
  CHECK(mentions(refusal({"parameters.nu=-1"}, {}), "must be positive"));
}

}  // namespace
}  // namespace wholestep::testing
