#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>
#include <numbers>

#include "frontends/workflows/drbx/layout.h"
#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

using nlohmann::json;
using Steps = std::vector<std::int64_t>;
using Times = std::vector<double>;

/// 6 x 3 x 1 cells within its guards. Tests of messages count on its line numbers.
constexpr std::string_view diffusion_deck = R"toml([time]
nout = 3
timestep = 2000.0
[mesh]
nx = 10
ny = 3
nz = 1
dx = 0.01
[model]
components = ["d"]
[species.d]
type = ["evolve_density", "evolve_pressure"]
anomalous_D = 2.0
thermal_conduction = false
[fields.Nd]
function = { expr = "1 + x^2*(2 + sin(y))" }
bndry_all = "neumann"
[fields.Pd]
function = { ref = "Nd:function" }
bndry_all = "neumann"
)toml";

constexpr std::string_view vorticity_deck = R"toml(MYG = 0
nout = 4
timestep = 0.25
mesh = { nx = 12, ny = 1, nz = 8, dx = 0.4 }
model = { components = ["vorticity"], normalise_metric = false }
vorticity.phi_dissipation = false
Vort.function = { expr = "sin(pi*x)*cos(z) + x*sin(2*z)" }
)toml";

const Arguments from_own_restart{"--restart-in", "output/case_restart.npz"};

std::string edited(std::string deck, std::string_view old_text, std::string_view new_text) {
  return deck.replace(deck.find(old_text), old_text.size(), new_text);
}

std::string with(std::string_view addition) { return std::string(diffusion_deck) + std::string(addition); }

json metadata_in(const std::filesystem::path& file) { return json::parse(io::read_npz(file).texts.at("__metadata__")); }

Array frames_of(const Workspace& workspace, const std::string& field) {
  return io::read_npz(workspace.output("arrays.npz")).arrays.at("var__" + field);
}

Array frame_of(const Array& frames, std::int64_t index) {
  Array frame(DType::float64, Shape(frames.shape().begin() + 1, frames.shape().end()));
  std::ranges::copy(frames.values<double>().subspan(index * frame.size(), frame.size()),
                    frame.values<double>().begin());
  return frame;
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

/// A restart file as DRBX writes it, with 1.5 in every cell.
io::Npz drbx_restart(const json& changes = json::object()) {
  json metadata{{"case_name", "earlier"},
                {"completed_steps", 7},
                {"component_labels", {"d:evolve_density", "d:evolve_pressure", "d:anomalous_diffusion"}},
                {"configured_timestep", 50.0},
                {"current_time", 350.0},
                {"parity_mode", "run"},
                {"state_variables", {"Nd", "Pd"}}};
  metadata.update(changes);
  const Array field({10, 7, 1}, std::vector(70, 1.5F));
  return {.arrays = {{"state:Nd", field}, {"state:Pd", field}}, .texts = {{"__metadata__", metadata.dump()}}};
}

TEST_CASE("drbx: guards follow their rule, even where they outnumber the cells") {
  using workflows::drbx::Guards;
  const auto check = [](Guards rule, const std::vector<double>& expected) {
    const workflows::drbx::Layout along_x{.x_guards = 3, .guards = {{.x = rule}}};
    const workflows::drbx::Layout along_y{.y_guards = 3, .guards = {{.y = rule}}};
    const Array column({2, 1, 1}, std::vector{1.0, 2.0});
    const Array row({1, 2, 1}, std::vector{1.0, 2.0});
    CHECK((along_x.with_guards(column, 0).whole() == Array({8, 1, 1}, expected)));
    CHECK((along_y.with_guards(row, 0).whole() == Array({1, 8, 1}, expected)));
    CHECK((along_x.without_guards(Array({8, 1, 1}, expected)).whole() == column));
    CHECK((along_y.without_guards(Array({1, 8, 1}, expected)).whole() == row));
  };
  check(Guards::mirror, {2, 2, 1, 1, 2, 2, 1, 1});
  check(Guards::odd, {0, 0, -1, 1, 2, -2, 0, 0});
  check(Guards::odd_repeated, {-1, -1, -1, 1, 2, -2, -2, -2});
  check(Guards::periodic, {2, 1, 2, 1, 2, 1, 2, 1});
}

TEST_CASE("drbx: a deck with no command and no folder leaves DRBX's files in output") {
  const Workspace workspace(diffusion_deck);
  REQUIRE(workspace.command({"case.toml"}).status == 0);
  CHECK(names_in(workspace.path("output")) == Arguments{"case_arrays.npz", "case_final.npz", "case_history.nc",
                                                        "case_restart.npz", "case_run_log.json", "case_summary.json"});

  const Array frames = frames_of(workspace, "Nd");
  REQUIRE(frames.shape() == Shape{4, 10, 7, 1});
  const Steps cell_in_x{1, 0, 0, 1, 2, 3, 4, 5, 5, 4};
  const Steps cell_in_y{1, 0, 0, 1, 2, 2, 1};
  std::vector<double> start;
  for (const std::int64_t i : cell_in_x) {
    for (const std::int64_t j : cell_in_y) {
      start.push_back(1 + std::pow((i + 0.5) / 6, 2) * (2 + std::sin(2 * std::numbers::pi * (j + 0.5) / 3)));
    }
  }
  CHECK(relative_error(frame_of(frames, 0), Array({10, 7, 1}, start)) < 1e-15);

  const json expected = json::parse(R"({
    "case_name": "case", "parity_mode": "run", "capability_tier": "native_exact", "overrides": [],
    "component_labels": ["d:evolve_density", "d:evolve_pressure", "d:anomalous_diffusion"],
    "compare_variables": ["Nd", "Pd"], "dimensions": {"t": 4, "x": 10, "y": 7, "z": 1}, "effective_output_points": 4,
    "time_points": [0.0, 2000.0, 4000.0, 6000.0], "configured_nout": 3, "configured_timestep": 2000.0})");
  const json arrays = metadata_in(workspace.output("arrays.npz"));
  const json summary = json::parse(read_text(workspace.output("summary.json")));
  for (const auto& [key, value] : expected.items()) {
    CHECK(arrays.at(key).dump() == value.dump());
    CHECK(summary.at(key).dump() == value.dump());
  }
  CHECK(arrays.at("variable_dimensions").at("Pd") == json{"t", "x", "y", "z"});
  CHECK(relative_error(workspace.summary_number("/dataset_scalars/Omega_ci"), 1.602176634e-19 / 1.672621898e-27) <
        1e-15);
  CHECK(workspace.text("run_log.json", "/outputs/arrays_npz") == "output/case_arrays.npz");

  // Diffusion keeps the mean of the interior, which is 1 + 2 mean(x^2); the guards would raise it.
  CHECK(relative_error(workspace.summary_number("/variable_summaries/Nd/mean"), 1 + 2 * (1 / 3.0 - 1 / 432.0)) < 1e-13);
  CHECK(relative_error(workspace.summary_number("/variable_summaries/Nd/maximum"), std::ranges::max(start)) < 1e-15);
  CHECK(relative_error(workspace.summary_number("/variable_summaries/Nd/minimum"), std::ranges::min(start)) < 1e-15);
  CHECK(relative_error(workspace.summary_number("/variable_summaries/Nd/max_abs_delta_last_first"),
                       relative_error(frame_of(frames, 3), frame_of(frames, 0)) * std::ranges::max(start)) < 1e-13);

  const json restart = metadata_in(workspace.output("restart.npz"));
  for (const char* key : {"case_name", "parity_mode", "component_labels", "configured_timestep"}) {
    CHECK(restart.at(key) == expected.at(key));
  }
  CHECK(restart.at("current_time") == 6000.0);
  CHECK(restart.at("state_variables") == json{"Nd", "Pd"});
  CHECK((io::read_npz(workspace.output("restart.npz")).arrays.at("state:Nd") == frame_of(frames, 3)));
}

TEST_CASE("drbx: a dry run is an inspection, with the normalisation that the run will use") {
  const Workspace workspace(diffusion_deck);
  const std::string text = workspace.run({"--dry-run"}).out;
  check_mentions(text, {"species.d, time", "nout=3, timestep=2000", "nx=10, ny=3, nz=1, MXG=2, MYG=2",
                        "d:evolve_pressure, d:anomalous_diffusion", "Nnorm=1e+19, Tnorm=100, Bnorm=1, Cs0=97871.5"});
  CHECK_FALSE(exists(workspace.path("output")));
  check_mentions(workspace.study("inspect").out, {"rho_s0=0.00102174"});

  const Workspace resolved(text);
  resolved.run();
  workspace.run();
  CHECK((frames_of(resolved, "Nd") == frames_of(workspace, "Nd")));
}

TEST_CASE("drbx: a deck gives the same result however it was saved or arranged") {
  const Workspace clean(diffusion_deck);
  clean.run();
  std::string windows = "\xEF\xBB\xBF";
  for (const char letter : diffusion_deck) windows += letter == '\n' ? std::string("\r\n") : std::string(1, letter);
  for (const std::string& deck :
       {windows, edited(edited(with(""), "2000.0", "2000"), "D = 2.0", "D = 2"), edited(with(""), "[time]\n", ""),
        edited(edited(with(""), "[time]", "[root]"), "[species.d]", "[d]"), edited(with(""), "neumann", "Neumann")}) {
    const Workspace other(deck);
    other.run();
    CHECK(read_text(other.output("final.npz")) == read_text(clean.output("final.npz")));
    CHECK(other.numbers("summary.json", "/time_points") == Times{0, 2000, 4000, 6000});
  }
  clean.run(set({"time.timestep=0.30000000000000004"}) + Arguments{"--overwrite"});
  CHECK(clean.summary_number("/configured_timestep") == 0.1 + 0.2);
}

TEST_CASE("drbx: mistakes in keys, types and paths are refused before anything is written") {
  const auto refused = [](const std::string& deck, const Arguments& flags, const Arguments& phrases) {
    const Workspace workspace(deck);
    check_refusal(workspace.try_run(flags), phrases);
    check_refusal(workspace.try_run(flags + Arguments{"--dry-run"}), phrases);
    CHECK(names_in(workspace.path("")) == Arguments{"case.toml"});
  };
  const std::string deck = with("");
  refused(edited(deck, "dx =", "dxx ="), {}, {"case.toml:8: unknown key 'mesh.dxx'", "'dx'"});
  refused(edited(deck, "dx = 0.01", "MXG = 1"), {}, {"case.toml:8", "did you mean 'MXG'?"});
  refused(edited(deck, "components", "componets"), {}, {"case.toml:10", "model.components"});
  refused(edited(deck, "nout", "nuot"), {}, {"case.toml:2", "'nout'"});
  refused("nout = 2\n" + deck, {}, {"is the same key as nout"});
  refused(edited(deck, "nx = 10", "nx = 27.6"), {}, {"case.toml:5", "whole number"});
  refused(edited(deck, "nx = 10", "nx = -5"), {}, {"case.toml:5", "at least"});
  refused(edited(deck, "2000.0", "-1.0"), {}, {"case.toml:3: time.timestep must be positive"});
  refused(edited(deck, "x^2", "log(x - 0.5)"), {}, {"case.toml:16", "not finite"});
  refused(with("[output]\nwrite_log = 'false'"), {}, {"case.toml:22", "true or false"});
  refused(with("[output]\nevery = 2"), {}, {"case.toml:22: unknown key 'output.every'"});
  refused(with("[runtime.logging]\nverbosity = 'loud'"), {}, {"case.toml:22", "summary or detailed"});
  refused(with("[output]\ncase_name = '../up'"), {}, {"case.toml:22: output.case_name", "'/'"});
  refused(deck, {"--case-name", "/tmp/up"}, {"--case-name", "'/'"});
  refused(deck, {"--resume-steps", "-1"}, {"resume_steps must be at least 0"});
  refused(deck, {"--restart-in", "absent.npz"}, {"absent.npz"});
  refused(deck, {"--json-out", "a.json", "--log-out", "./b/../a.json"}, {"a.json", "another output"});
  refused(deck, {"--arrays-out", "output/case_final.npz"}, {"another output"});
  refused(deck, {"--json-out", "case.toml", "--overwrite"}, {"it is also the deck"});
  refused(deck, {"--arrays-out", "a.npz", "--restart-in", "a.npz"}, {"the restart file to start from"});
  refused(deck, {"--json-out", "."}, {"an ordinary file"});
  refused(std::string(small_deck), {"--restart-in", "a.npz"}, {"--restart-in is for decks in DRBX's format"});
}

TEST_CASE("drbx: the deck says where files go from the working directory, and a flag beats it") {
  const Workspace workspace;
  create_directory(workspace.path("decks"));
  write_text(workspace.path("decks/a.toml"), with(R"toml([output]
directory = "results"
case_name = "ridge"
summary_json = "reports/deck.json"
write_arrays = false
write_log = false
[runtime.logging]
quiet = true
)toml"));
  const Outcome quiet = workspace.command({"run", "decks/a.toml"});
  CHECK((quiet.out + quiet.err).empty());
  CHECK(names_in(workspace.path("results")) == Arguments{"ridge_final.npz", "ridge_history.nc", "ridge_restart.npz"});
  CHECK(exists(workspace.path("reports/deck.json")));

  const Outcome verbose =
      workspace.command({"--verbose", "decks/a.toml", "--output-dir", "b", "--case-name", "c", "--json-out", "d/s.json",
                         "--arrays-out", "d/a.npz", "--restart-out", "d/r.npz", "--log-out", "d/l.json",
                         "--resume-steps", "2", "--precision", "float32"});
  check_mentions(verbose.err, {"frame: step 2, t = 4000, loss = ", "run: finished at step 2"});
  CHECK(names_in(workspace.path("b")) == Arguments{".c.checkpoint", "c_final.npz", "c_history.nc"});
  CHECK(names_in(workspace.path("d")) == Arguments{"a.npz", "l.json", "r.npz", "s.json"});
  CHECK(metadata_in(workspace.path("d/a.npz")).at("time_points") == Times{0, 2000, 4000});
  CHECK(metadata_in(workspace.path("d/a.npz")).at("configured_nout") == 3);
  CHECK(io::read_npz(workspace.path("d/a.npz")).arrays.at("var__Nd").dtype() == DType::float64);
  CHECK(io::read_npz(workspace.path("d/r.npz")).arrays.at("state:Nd").dtype() == DType::float32);

  CHECK(workspace.command({"grad", "decks/a.toml", "--of", "loss", "--wrt", "Nd"}).status == 0);
  CHECK(exists(workspace.path("results/ridge_gradient.npz")));
  check_mentions(workspace.run({"--case-name", "ours", "--verbose"}).err, {"frame: step 10, t = 0.1"});
  CHECK(exists(workspace.path("output/ours_summary.json")));
}

TEST_CASE("drbx: files of another case or another program are replaced only with --overwrite") {
  const Workspace workspace(diffusion_deck);
  workspace.run();
  write_text(workspace.path("notes"), "precious");
  for (const char* flag : {"--json-out", "--arrays-out", "--restart-out", "--log-out"}) {
    check_refusal(workspace.try_run({flag, "notes"}), {"notes", "--overwrite"});
    check_refusal(workspace.try_run(from_own_restart + Arguments{flag, "notes"}), {"notes"});
  }
  CHECK(read_text(workspace.path("notes")) == "precious");
  check_refusal(workspace.try_run(set({"species.d.anomalous_D=3"})), {"anomalous_D is 2.0 there and 3.0 here"});

  // The restart file that the first run left must not speak for the history of the second.
  const Arguments unseen = set({"species.d.anomalous_D=3", "output.write_restart=false"});
  workspace.run(unseen + Arguments{"--overwrite"});
  check_refusal(workspace.try_run(), {"case_history.nc", "anomalous_D is 3.0 there"});
  workspace.run(unseen + resume + set({"time.nout=4"}));
  CHECK(workspace.summary_number("/steps_taken") == 1);
  CHECK(workspace.restart_step() == 3);

  const Workspace theirs(diffusion_deck);
  create_directory(theirs.path("output"));
  io::write_npz(theirs.output("restart.npz"), drbx_restart());
  check_refusal(theirs.try_run(resume), {"is DRBX's", "--restart-in"});
  check_refusal(theirs.try_run(from_own_restart), {"is DRBX's", "--overwrite"});
  theirs.run(from_own_restart + Arguments{"--overwrite"});
  CHECK((io::read_npz(theirs.output("earlier_1") / "case_restart.npz") == drbx_restart()));
  CHECK(theirs.restart_step() == 10);
}

TEST_CASE("drbx: a restart file by DRBX gives the fields and the time") {
  const Workspace workspace(with("[restart]\ninput = 'earlier.npz'\nresume_steps = 2"));
  io::write_npz(workspace.path("earlier.npz"), drbx_restart(), io::Compression::deflate);
  check_mentions(workspace.run().err, {"only the shape"});
  CHECK(workspace.numbers("summary.json", "/time_points") == Times{350, 2350, 4350});
  CHECK(relative_error(frames_of(workspace, "Pd"), Array({3, 10, 7, 1}, std::vector(210, 1.5))) < 1e-13);
  CHECK(metadata_in(workspace.output("restart.npz")).at("completed_steps") == 9);
}

TEST_CASE("drbx: a restart file that does not suit the deck is refused") {
  const Workspace workspace(diffusion_deck);
  const Arguments from_file{"--restart-in", "r.npz", "--output-dir", "next"};
  const auto refused = [&](const io::Npz& file, const Arguments& changes, const Arguments& phrases) {
    io::write_npz(workspace.path("r.npz"), file);
    check_refusal(workspace.try_run(from_file + set(changes)), phrases + Arguments{"r.npz"});
    CHECK_FALSE(exists(workspace.path("next")));
  };
  refused(drbx_restart(), {"mesh.nx=8"}, {"[10, 7, 1] there and [8, 7, 1] here"});
  refused(drbx_restart({{"component_labels", {"vorticity"}}}), {}, {"another model", "vorticity"});
  refused(drbx_restart({{"completed_steps", -1}}), {}, {"completed_steps cannot be -1"});
  refused(drbx_restart({{"current_time", "soon"}}), {}, {"damaged"});
  io::Npz file = drbx_restart();
  file.arrays.at("state:Pd").values<float>()[30] = std::nanf("");
  refused(file, {}, {"Pd is not finite"});
  file.arrays["state:NVd"] = file.arrays.at("state:Nd");
  refused(file, {}, {"holds NVd, Nd and Pd"});
  file.arrays.erase("state:Pd");
  refused(file, {}, {"lacks the field 'Pd'"});

  workspace.run();
  refused(io::read_npz(workspace.output("arrays.npz")), {}, {"is not a restart file"});
  file = io::read_npz(workspace.output("restart.npz"));
  refused(file, {"mesh.dx=0.02"}, {"mesh.dx is 0.01 there and 0.02 here"});
  refused(file, {"model.Tnorm=50"}, {"model.Tnorm is 100.0 there and 50.0 here"});
  file.arrays.at("state:Nd").values<double>()[30] += 1;
  refused(file, {}, {"damaged"});
}

TEST_CASE("drbx: continuing from the folder's own restart file extends its history") {
  const Workspace unbroken(diffusion_deck);
  unbroken.run(set({"time.nout=7"}));
  const Workspace legs(diffusion_deck);
  legs.run();
  legs.run(from_own_restart + Arguments{"--resume-steps", "2", "--restart-out", "second.npz"});
  CHECK(legs.numbers("summary.json", "/time_points") == Times{6000, 8000, 10000});
  CHECK((frame_of(frames_of(legs, "Nd"), 0) == frame_of(frames_of(unbroken, "Nd"), 3)));

  // A leg that --resume extends still starts where it did.
  legs.run({"--restart-in", "second.npz", "--resume-steps", "1"});
  legs.run({"--restart-in", "second.npz", "--resume-steps", "2", "--resume"});
  CHECK(legs.numbers("summary.json", "/time_points") == Times{10000, 12000, 14000});
  CHECK(legs.history().steps() == Steps{0, 1, 2, 3, 4, 5, 6, 7});
  CHECK(legs.restart_step() == 7);
  CHECK((legs.final_fields() == unbroken.final_fields()));
  check_refusal(legs.try_run(set({"time.nout=2"})), {"--overwrite"});

  const Arguments narrower = from_own_restart + Arguments{"--precision", "float32"};
  check_refusal(legs.try_run(narrower), {"runtime.precision", "--overwrite"});
  legs.run(narrower + Arguments{"--output-dir", "narrow"});
  CHECK(metadata_in(legs.path("narrow/case_restart.npz")).at("completed_steps") == 10);
}

TEST_CASE("drbx: a leg that was stopped ends where it was meant to, however early it was stopped") {
  const Workspace workspace(diffusion_deck);
  workspace.run();
  copy(workspace.output("restart.npz"), workspace.path("first.npz"));
  const Arguments leg{"--resume-steps", "4"};
  // Before it had written anything.
  workspace.run(from_own_restart + leg + resume);
  CHECK(workspace.restart_step() == 7);
  check_refusal(workspace.try_run(from_own_restart + leg + resume), {"has finished, from step 3 to 7"});
  workspace.run(Arguments{"--restart-in", "first.npz"} + leg + resume);
  CHECK(workspace.summary_number("/steps_taken") == 0);

  // After its last step, but before its results. With or without --resume, the same command only completes it.
  for (const Arguments& flags : {from_own_restart + leg + resume, from_own_restart + leg, resume,
                                 from_own_restart + leg + Arguments{"--overwrite"}}) {
    remove(workspace.output("summary.json"));
    workspace.run(flags);
    CHECK(workspace.restart_step() == 7);
  }
  const Workspace unbroken(diffusion_deck);
  unbroken.run(set({"time.nout=7"}));
  CHECK((workspace.final_fields() == unbroken.final_fields()));

  // On its way.
  const Arguments long_leg =
      from_own_restart + Arguments{"--resume-steps", "1000000000"} + set({"output.restart_seconds=1e-6"});
  for (int round = 0; round < 2; ++round) {
    Process process = workspace.start(long_leg);
    process.wait_until([&, before = workspace.restart_step()] { return workspace.restart_step() > before; });
    process.stop_with(SIGKILL);
    CHECK(metadata_in(workspace.output("restart.npz")).at("first_step") == 7);
  }
}

TEST_CASE("drbx: an interrupted run leaves its frames, and resumes to the bit") {
  const Workspace stopped(vorticity_deck);
  Process process = stopped.start(set({"nout=1e15"}));
  process.wait_until([&] { return exists(stopped.output("history.nc")) && stopped.history().records() > 2; });
  CHECK(process.stop_with(SIGINT).status == 130);
  CHECK(frames_of(stopped, "phi").shape()[0] == stopped.restart_step() + 1);
  CHECK(metadata_in(stopped.output("restart.npz")).at("state_variables") == json{"Vort"});
  const auto is_field = [](const std::string& name) { return name.starts_with("state:"); };
  CHECK(std::ranges::count_if(io::npz_names(stopped.output("restart.npz")), is_field) == 1);

  const Arguments length = set({fmt::format("nout={}", stopped.restart_step() + 3)});
  stopped.run(resume + length);
  const Workspace unbroken(vorticity_deck);
  unbroken.run(length);
  CHECK((frames_of(stopped, "Vort") == frames_of(unbroken, "Vort")));
}

TEST_CASE("drbx: resuming with other physics drops what the integrator has computed ahead") {
  const Workspace workspace(vorticity_deck);
  workspace.run();
  const Arguments heavier = set({"vorticity.average_atomic_mass=5"});
  workspace.run(heavier + from_own_restart + Arguments{"--resume-steps", "1", "--output-dir", "afresh"});
  check_mentions(workspace.run(heavier + resume + set({"nout=5"})).err, {"resuming changes"});
  CHECK((workspace.final_fields() == io::read_npz(workspace.path("afresh/case_final.npz"))));
}

TEST_CASE("drbx: a run that fails keeps its frames, and gives advice in the deck's own terms") {
  const Workspace stalled(vorticity_deck);
  check_failure(stalled.try_run(set({"solver.mxstep=1", "timestep=100"})), {"solver.mxstep"});
  CHECK(stalled.summary_text("/status") == "failed");
  CHECK(frames_of(stalled, "Vort").shape() == Shape{1, 12, 1, 8});

  const Workspace drained(R"toml(MXG = 0
time = { nout = 9, timestep = 0.25 }
mesh = { nx = 1, ny = 8, nz = 1 }
model = { components = ["i"], normalise_metric = false }
i = { type = ["evolve_density", "evolve_pressure", "evolve_momentum"], AA = 1, thermal_conduction = false }
fields = { Ni.function = 1, NVi.function = 0, Pi = { function = 1, source = { expr = "sqrt(0.6 - t)" } } }
)toml");
  check_failure(drained.try_run(), {"not finite at step 3", "the cause is not time.timestep"});
  CHECK(drained.numbers("summary.json", "/time_points") == Times{0, 0.25, 0.5});
  CHECK(frames_of(drained, "Pi").shape() == Shape{3, 1, 12, 1});
}

TEST_CASE("drbx: grids of one, two and three long axes have pictures") {
  for (const char* mesh : {"mesh.ny=1", "mesh.ny=3", "mesh.nz=2"}) {
    const Workspace workspace(diffusion_deck);
    workspace.run(set({mesh, "time.nout=1", "output={plots=true,movie=true}"}));
    CHECK(read_text(workspace.output("fields.png")).starts_with("\x89PNG"));
    CHECK(read_text(workspace.output("movie.gif")).starts_with("GIF89a"));
  }
}

void check_resumed_reference(const std::string& name, const std::string& field, double tolerance) {
  const auto deck = shared_file("reference/lanes/" + name + ".toml");
  if (!deck) return;
  const auto reference = io::read_npz(std::filesystem::path(*deck).replace_extension(".npz")).arrays;
  const Workspace workspace(read_text(*deck));
  workspace.run();
  workspace.run(from_own_restart + Arguments{"--resume-steps", "2"});
  CHECK(relative_error(frames_of(workspace, field), reference.at("resumed_" + field)) < tolerance);
  CHECK((Array({3}, workspace.numbers("summary.json", "/time_points")) == reference.at("resumed_t")));
}

TEST_CASE("drbx: a second leg matches DRBX's") {
  check_resumed_reference("diffusion_basic", "Nd", 1e-10);
  check_resumed_reference("vorticity_shear", "Vort", 2e-4);
}

}  // namespace
}  // namespace wholestep::testing
