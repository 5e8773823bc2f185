#include <fmt/core.h>
#include <wholestep/exported.h>

#include <numbers>
#include <numeric>

#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

constexpr std::string_view limited_deck = R"toml(model.kind = "four-field"
mesh = { nx = 6, ny = 8, nz = 4 }
geometry = { kind = "rotating-ellipse", x_lim = 0.6 }
solver.tolerance = 1e-12
time = { dt = 2e-3, steps = 6 }
fields.n.function = { expr = "1 + 0.2*sin(3*x)*cos(2*y - z)" }
output.every = 3
)toml";

constexpr std::string_view torus_deck = R"toml(model.kind = "two-field"
mesh = { nx = 6, ny = 8, nz = 4 }
geometry.kind = "shifted-torus"
time = { dt = 1e-2, steps = 6 }
fields.n.function = { expr = "1 + 0.2*x*cos(2*y - z)" }
fields.v.function = { expr = "0.3*x*sin(y + z)" }
fields.nb.function = { expr = "1.5 - x" }
)toml";

using Arrays = std::map<std::string, Array>;

/// A deck for one of DRBX's small cases. Their geometries have the default shape.
std::string deck_of(const std::filesystem::path& file, const std::string& kind, const std::string& geometry,
                    const std::map<std::string, std::string>& fields, const std::vector<std::string>& parameters) {
  const Arrays stored = io::read_npz(file).arrays;
  std::string deck = fmt::format("model = {{ kind = '{}', scheme = 'drbx' }}\ngeometry.kind = '{}'\n", kind, geometry);
  const auto copy = [&](const std::string& table, const std::vector<std::string>& keys) {
    for (const std::string& key : keys) deck += fmt::format("{}.{} = {}\n", table, key, stored.at(key).item());
  };
  copy("mesh", {"nx", "ny", "nz"});
  copy("time", {"dt", "steps"});
  copy("geometry", {"R0", "x_min", "x_max", "c", "iota"});
  copy("geometry", kind == "two-field" ? Arguments{"alpha", "sigma"} : Arguments{"delta", "nfp"});
  copy("parameters", parameters);
  for (const auto& [field, array] : fields) {
    deck += fmt::format("fields.{} = {{ file = '{}', array = '{}' }}\n", field, absolute(file).string(), array);
  }
  return deck;
}

Arrays gradient_of_loss(const Workspace& workspace, const std::string& inputs) {
  workspace.study("grad", {"--of", "loss", "--wrt", inputs, "--mode", "reverse", "--overwrite"});
  return io::read_npz(workspace.output("gradient.npz")).arrays;
}

double loss_with(const Workspace& workspace, const std::string& key, double value) {
  workspace.run(set({fmt::format("{}={}", key, value)}) + Arguments{"--overwrite"});
  return workspace.summary_number("/diagnostics/loss");
}

TEST_CASE("a two-field deck reproduces DRBX's run and its gradients") {
  const auto file = shared_file("reference/fci/two_field_small.npz");
  if (!file) return;
  const Arrays reference = io::read_npz(*file).arrays;
  const Workspace workspace(
      deck_of(*file, "two-field", "shifted-torus", {{"n", "n0"}, {"v", "v0"}, {"nb", "nb"}}, {"rho"}));
  CHECK(workspace.run({"--quiet"}).err.empty());
  CHECK(relative_error(workspace.final_fields().arrays.at("n"), reference.at("n_end")) < 1e-10);
  CHECK(relative_error(workspace.final_fields().arrays.at("v"), reference.at("v_end")) < 1e-10);

  const Arrays ours = gradient_of_loss(workspace, "n,v,rho");
  const std::map<std::string, std::string> names{
      {"value", "loss"}, {"d_n", "dloss_dn0"}, {"d_v", "dloss_dv0"}, {"d_rho", "dloss_drho"}};
  for (const auto& [name, theirs] : names)
    CHECK_MESSAGE(relative_error(ours.at(name), reference.at(theirs)) < 1e-10, name);
}

TEST_CASE("a four-field deck reproduces DRBX's run and its first potential") {
  const auto file = shared_file("reference/fci/four_field_small.npz");
  if (!file) return;
  const Arrays reference = io::read_npz(*file).arrays;
  const Workspace workspace(deck_of(*file, "four-field", "rotating-ellipse",
                                    {{"n", "n0"}, {"w", "w0"}, {"vi", "vi0"}, {"ve", "ve0"}},
                                    {"rho", "Te", "mu", "D_n", "D_w", "D_vi", "D_ve"}));
  workspace.run(set({"solver.tolerance=1e-12"}));
  for (const std::string field : {"n", "w", "vi", "ve"}) {
    CHECK_MESSAGE(relative_error(workspace.final_fields().arrays.at(field), reference.at(field + "_end")) < 1e-9,
                  field);
  }
  CHECK(relative_error(workspace.history().frame("phi", 0), reference.at("phi0")) < 1e-9);
  CHECK(relative_error(workspace.summary_number("/diagnostics/loss"), reference.at("loss").item()) < 1e-9);
}

TEST_CASE("a four-field run records its solves, stops where one fails, resumes to the bit, and has a shape gradient") {
  const Workspace whole(limited_deck);
  whole.run(set({"output.plots=true"}));
  const io::HistoryReader history = whole.history();
  CHECK(history.trace("iterations").back() >= 4);
  CHECK(history.trace("residual").back() > 0);
  CHECK(history.trace("residual").back() <= 1e-12);
  CHECK(history.trace("target_flux").back() > 0);
  CHECK(history.trace("content").back() < history.trace("content").front());
  for (const char* picture : {"fields.png", "traces.png", "poincare.png"}) CHECK(exists(whole.output(picture)));

  const Workspace broken(limited_deck);
  check_failure(broken.try_run(set({"solver.tolerance=1e-30"})),
                {"step 1", "residual", "iterations", "solver.tolerance"});
  CHECK(broken.summary_text("/status") == "failed");
  check_mentions(broken.run(steps(2) + Arguments{"--resume"}).err, {"solver.tolerance from 1e-30 to 1e-12 at step 0"});
  check_refusal(broken.try_run(set({"geometry.delta=0.3"}) + Arguments{"--resume"}), {"geometry.delta is 0.35 there"});
  broken.run({"--resume"});
  CHECK((broken.final_fields() == whole.final_fields()));
  CHECK(broken.history().trace("iterations").back() == history.trace("iterations").back());

  const double slope =
      (loss_with(broken, "geometry.delta", 0.3501) - loss_with(broken, "geometry.delta", 0.3499)) / 2e-4;
  CHECK(relative_error(gradient_of_loss(broken, "delta").at("d_delta").item(), slope) < 1e-6);
  const Outcome hasty = broken.command({"inspect", "case.toml", "--set", "time.dt=1"});
  check_mentions(hasty.err, {"warning", "time.dt = 1 is", "stability limit"});
  const Outcome swirling = broken.command({"inspect", "case.toml", "--set", "fields.w.function={expr='3e5*cos(y)'}"});
  check_mentions(swirling.err, {"warning", "stability limit"});
}

TEST_CASE("a limiter cannot be dropped unnoticed, and a study keeps a diffusivity from turning negative") {
  std::string closed_deck(limited_deck);
  const std::string_view limiter = ", x_lim = 0.6";
  const Workspace workspace(closed_deck.erase(closed_deck.find(limiter), limiter.size()));
  workspace.run(set({"geometry.x_lim=0.6"}) + steps(1));
  check_refusal(workspace.try_run(), {"geometry.x_lim is 0.6 there and absent here"});
  check_refusal(workspace.try_run({"--resume"}), {"geometry.x_lim is 0.6 there and absent here"});
  check_refusal(workspace.try_run(set({"fit.free.D_n={min=-1}", "fit.target.loss=0"})), {"D_n cannot be negative"});
}

TEST_CASE("a two-field run keeps its background on resuming, and its shape can be fitted and exported") {
  const Workspace workspace(torus_deck);
  workspace.run();
  const io::Npz whole = workspace.final_fields();
  // The torus has the volume 2 pi^2 R0 x^2 (1 + shift x / R0) within the surface x, and the rows reach from 0.065
  // to 1.085.
  const auto volume = [](double x) { return 2 * std::numbers::pi * std::numbers::pi * x * x * (3 + 0.25 * x); };
  workspace.run(set({"fields.n.function=1", "fields.nb.function=1"}) + steps(0) + Arguments{"--overwrite"});
  CHECK(relative_error(workspace.summary_number("/diagnostics/content"), volume(1.085) - volume(0.065)) < 1e-3);

  workspace.run(steps(2) + Arguments{"--overwrite"});
  workspace.run(Arguments{"--resume"});
  CHECK((workspace.final_fields() == whole));

  workspace.study("compile", {"--export", "case.wsx"});
  std::vector<Array> arguments;
  for (const char* field : {"n", "v", "nb"}) arguments.push_back(workspace.history().frame(field, 0));
  arguments.insert(arguments.end(), {Array::scalar(1.0), Array::scalar(1e-2), Array::scalar(std::int64_t{6})});
  CHECK(relative_error(ExportedProgram(workspace.path("case.wsx"))(arguments).front(), whole.arrays.at("n")) < 1e-12);

  workspace.study("fit", set({"geometry.iota=0.8", "fit.free.iota={}", "fit.target.n.file='output/case_final.npz'"}));
  CHECK(relative_error(workspace.number("fit.json", "/parameters/iota"), 1.1) < 1e-6);
}

TEST_CASE("a two-field run in float32 follows that in float64") {
  const Workspace workspace(torus_deck);
  workspace.run();
  const Array expected = workspace.final_fields().arrays.at("n");
  workspace.run({"--precision", "float32", "--overwrite"});
  CHECK(workspace.final_fields().arrays.at("n").dtype() == DType::float32);
  CHECK(relative_error(workspace.final_fields().arrays.at("n"), expected) < 1e-5);
}

TEST_CASE("a study that draws a shape which folds over says so") {
  const Arguments wide = set({"geometry.R0=1", "uq={of=['loss'], samples=32, sigma.R0=0.3}"});
  check_failure(Workspace(torus_deck).try_study("uq", wide), {"--set geometry.R0=", "Jacobian"});
}

TEST_CASE("a three-dimensional deck that cannot be used is refused before any folder is made") {
  const Workspace workspace(limited_deck);
  const auto refused = [&](const Arguments& assignments, const Arguments& phrases) {
    check_refusal(workspace.try_run(set(assignments)), phrases);
  };
  refused({"geometry.delta=1"}, {"case.toml:3: geometry", "Jacobian"});
  refused({"geometry.R0=0.9"}, {"case.toml:3: geometry", "Jacobian"});
  refused({"mesh.nx=2"}, {"mesh", "cells"});
  refused({"mesh={nx=8,ny=8}"}, {"mesh.nz is missing"});
  refused({"mesh.nz=1e12"}, {"mesh is too large"});
  refused({"geometry={delta=0.2}"}, {"geometry.kind is missing", "rotating-ellipse"});
  refused({"geometry.x_min=2"}, {"geometry.x_min must be below x_max"});
  refused({"geometry.x_lim=1"}, {"geometry.x_lim", "limits nothing"});
  refused({"model.kind=two-field"}, {"geometry.x_lim would have no effect"});
  refused({"geometry.alpha=0.1"}, {"unknown key 'geometry.alpha'"});
  refused({"parameters.delta=0.1"}, {"did you mean 'geometry.delta'?"});
  refused({"parameters.D_n=-1"}, {"parameters.D_n cannot be negative"});
  refused({"geometry.kind=island", "geometry.res=[[2,1]]"}, {"geometry.res", "[m, n, epsilon]", "the row [2, 1]"});
  refused({"geometry.kind=island", "geometry.res=[[2.5,1,0.01]]"}, {"geometry.res", "whole", "2.5"});
  refused({"solver.tolerance=1"}, {"solver.tolerance must be less than 1"});
  refused({"runtime.precision=float32"}, {"runtime.precision", "float64"});
  CHECK_FALSE(exists(workspace.path("output")));
  check_refusal(Workspace(torus_deck).try_run(set({"fields.nb.function=0"})), {"fields.nb", "must be positive"});
}

TEST_CASE(
    "the tokamak example keeps its particles, and the stellarator gives its target what it loses at a small rho") {
  const auto example = [](const char* name) { return read_text(std::filesystem::path(WHOLESTEP_EXAMPLES) / name); };
  const Workspace tokamak(example("tokamak.toml"));
  tokamak.run(set({"output={}", "mesh={ nx = 16, ny = 48, nz = 4 }"}));
  const std::vector<double> content = tokamak.history().trace("content");
  CHECK(relative_error(content.back(), content.front()) < 1e-4);

  const Workspace stellarator(example("stellarator.toml"));
  stellarator.run(
      set({"output={ every = 1 }", "mesh={ nx = 12, ny = 16, nz = 6 }", "parameters.rho=0.1", "time.steps=150"}));
  const io::HistoryReader history = stellarator.history();
  const std::vector<double> flux = history.trace("target_flux");
  const double lost = history.trace("content").front() - history.trace("content").back();
  CHECK(relative_error(0.01 * std::accumulate(flux.begin() + 1, flux.end(), 0.0), lost) < 0.05);
}

}  // namespace
}  // namespace wholestep::testing
