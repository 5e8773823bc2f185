#include <csignal>
#include <thread>

#include "frontends/workflows/common/storage.h"
#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

using Steps = std::vector<std::int64_t>;

/// Resumes for a few more steps, and compares with a run that was never stopped.
void check_resumes_exactly(const Workspace& stopped) {
  const Arguments length = steps(stopped.restart_step() + 5);
  stopped.run(resume + length);
  const Workspace unbroken;
  unbroken.run(length);
  check_same_results(stopped, unbroken);
}

TEST_CASE("a resumed run drops the frames beyond its restart and ends with the same bits") {
  const Workspace unbroken;
  unbroken.run();
  const Workspace broken;
  broken.run(steps(6));
  const std::string restart_at_6 = read_text(broken.output("restart.npz"));
  broken.run(resume + steps(9));
  write_text(broken.output("restart.npz"), restart_at_6);

  broken.run(resume);
  check_same_results(broken, unbroken);
  CHECK(broken.history().steps() == Steps{0, 2, 4, 6, 8, 10});
  CHECK(broken.summary_number("/steps") == 10);
  CHECK(broken.summary_number("/steps_taken") == 4);

  broken.run(resume);
  check_same_results(broken, unbroken);
  CHECK(broken.summary_number("/steps_taken") == 0);
}

TEST_CASE("an interrupt writes a restart file and exits with 130") {
  for (const int signal : {SIGINT, SIGTERM}) {
    const Workspace workspace;
    Process process = workspace.start(endless + Arguments{"--set", "output.restart_seconds=1e6"});
    process.wait_until([&] { return exists(workspace.output("history.nc")) && workspace.history().records() > 2; });
    const Outcome outcome = process.stop_with(signal);
    CHECK(outcome.status == 130);
    REQUIRE(workspace.restart_step() >= 4);
    check_mentions(outcome.err, {"interrupted at step " + std::to_string(workspace.restart_step()), "--resume"});
    CHECK(workspace.summary_text("/status") == "interrupted");
    CHECK_FALSE(exists(workspace.output("final.npz")));
    check_resumes_exactly(workspace);
  }
}

TEST_CASE("a run that is killed again and again ends with the same bits (R1)") {
  const Workspace workspace;
  Process first = workspace.start(endless);
  first.wait_until([&] { return workspace.restart_step() > 0; });
  CHECK(first.stop_with(SIGKILL).status == 128 + SIGKILL);

  // The delays spread the kills over start-up and stepping. The outcome must be the same wherever they land.
  for (const int milliseconds : {0, 10, 20, 40, 60, 90, 130}) {
    const std::int64_t before = workspace.restart_step();
    Process next = workspace.start(endless + resume);
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    CHECK(next.stop_with(SIGKILL).status == 128 + SIGKILL);
    CHECK(workspace.restart_step() >= before);
  }
  check_resumes_exactly(workspace);
}

TEST_CASE("a run that is killed ends with the same traces and averages") {
  const Arguments sampled = set({"time.average_after=4", "output={ trace_every = 3, spectra = true }"});
  const Workspace workspace;
  for (const Arguments& again : {Arguments(), resume, resume}) {
    const std::int64_t before = workspace.restart_step();
    Process process = workspace.start(sampled + endless + again);
    process.wait_until([&] { return workspace.restart_step() > before + 10; });
    CHECK(process.stop_with(SIGKILL).status == 128 + SIGKILL);
  }
  const Arguments length = steps(workspace.restart_step() + 5);
  workspace.run(sampled + length + resume);
  const Workspace unbroken;
  unbroken.run(sampled + length);
  CHECK((read_text(workspace.output("averages.nc")) == read_text(unbroken.output("averages.nc"))));
  CHECK(io::HistoryReader(workspace.output("traces.nc")).trace("flux") ==
        io::HistoryReader(unbroken.output("traces.nc")).trace("flux"));
  check_refusal(workspace.try_run(sampled + length + resume + set({"output.spectra=false"})),
                {"case_traces.nc", "output.spectra"});
}

TEST_CASE("written equations end with the same bits after a kill, under the method that they began with") {
  const std::string deck = R"toml(model = { kind = "equations", space = "grid" }
mesh = { nx = 16, lx = 1 }
equations.vorticity = "diffuse(1 + vorticity^2, vorticity)"
diagnostics.energy = "mean(vorticity^2)"
boundaries.vorticity.x = { dirichlet = "sin(t)" }
time = { dt = 0.1, steps = 10 }
output.every = 2
)toml";
  const Workspace workspace(deck);
  Process process = workspace.start(endless);
  process.wait_until([&] { return workspace.restart_step() > 0; });
  CHECK(process.stop_with(SIGKILL).status == 128 + SIGKILL);
  const Arguments length = steps(workspace.restart_step() + 5);
  check_refusal(workspace.try_run(resume + length + set({"time.method=rk4"})), {"time.method", "implicit"});
  check_mentions(workspace.run(resume + length).err, {"method: implicit"});
  const Workspace unbroken(deck);
  unbroken.run(length);
  check_same_results(workspace, unbroken);
}

TEST_CASE("resuming needs a restart file but not a history (R4)") {
  const Workspace workspace;
  check_refusal(workspace.try_run(resume), {"no restart file", "case_restart.npz"});
  CHECK_FALSE(exists(workspace.path("output")));

  workspace.run(steps(5));
  write_text(workspace.output("history.nc"), "something else");
  check_refusal(workspace.try_run(resume), {"case_history.nc", "move that file away"});
  remove(workspace.output("history.nc"));
  workspace.run(resume);
  CHECK(workspace.history().steps() == Steps{5, 6, 8, 10});
}

TEST_CASE("a restart from another kind of run is refused") {
  const Workspace workspace;
  workspace.run();
  const auto before = workspace.all_output();
  const auto with = [&](const std::string& change) { return workspace.try_run({"--resume", "--set", change}); };
  check_refusal(with("mesh.nx=32"), {"case_restart.npz", "mesh.nx is 16 there and 32 here"});
  check_refusal(with("mesh.ny=7"), {"mesh.ny is 8 there and 7 here"});
  check_refusal(with("mesh.ly=12"), {"mesh.ly"});
  check_refusal(with("model.modified=true"), {"model.modified"});
  check_refusal(with("runtime.precision=float32"), {"precision is \"float64\" there"});
  check_refusal(with("time.steps=4"), {"at step 10, beyond time.steps = 4"});
  CHECK((workspace.all_output() == before));
}

TEST_CASE("a damaged restart is refused (R2)") {
  const Workspace workspace;
  workspace.run();
  const std::filesystem::path file = workspace.output("restart.npz");
  const std::string bytes = read_text(file);
  const io::Npz whole = io::read_npz(file);
  const auto after = [&](const std::function<void(io::Npz&)>& edit) {
    io::Npz content = whole;
    edit(content);
    io::write_npz(file, content);
    return workspace.try_run(resume);
  };

  check_refusal(after([](io::Npz& npz) { npz.arrays.erase("state:density"); }), {"lacks the field 'density'"});
  check_refusal(after([](io::Npz& npz) { npz.arrays["state:density"].bytes()[40] ^= std::byte{1}; }), {"checksum"});
  check_refusal(after([](io::Npz& npz) { npz.texts.clear(); }), {"not a restart file"});
  check_refusal(after([](io::Npz& npz) { npz.texts["__metadata__"] = "{"; }), {"metadata cannot be read"});
  check_refusal(after([](io::Npz& npz) { npz.texts["__metadata__"] = R"({"format_version": 2})"; }), {"version 2"});
  check_refusal(
      after([](io::Npz& npz) { npz.texts["__metadata__"] = std::string(100'000, '[') + std::string(100'000, ']'); }),
      {"nested more than 100 deep"});
  for (const char* key : {"/completed_steps", "/origin_step", "/last_frame/step"}) {
    const auto with_absurd_step = [&](io::Npz& npz) {
      nlohmann::json metadata = nlohmann::json::parse(npz.texts["__metadata__"]);
      metadata.at(nlohmann::json::json_pointer(key)) = 1e30;
      npz.texts["__metadata__"] = metadata.dump();
      npz.texts["checksum"] = workflows::Checksum().add(metadata.dump()).add(npz.arrays).text();
    };
    check_refusal(after(with_absurd_step), {"cannot be 1e+30"});
  }
  write_text(file, bytes.substr(0, bytes.size() / 2));
  check_refusal(workspace.try_run(resume), {"case_restart.npz"});
}

TEST_CASE("a small file that unpacks to more than the memory is refused unread") {
  const Workspace workspace;
  std::filesystem::create_directory(workspace.path("output"));
  const auto zeros = [](std::int64_t) { return Array(DType::float64, {1 << 20}); };
  io::write_npz(workspace.output("restart.npz"), {}, io::Compression::deflate,
                {{"density", {.shape = {17, 1 << 20}, .layer = zeros}}});
  const Surroundings limits = tight_limits();
  check_refusal(
      workspace.start(set({"fields.density={file='output/case_restart.npz'}"}) + Arguments{"--overwrite"}, limits)
          .wait(),
      {"has the shape [17, 1048576], but the mesh is [16, 8]"});
  if (limits.limits.contains(RLIMIT_DATA)) check_refusal(workspace.start(resume, limits).wait(), {"unpack to 136 MiB"});
}

TEST_CASE("resuming with other physics is announced and keeps time") {
  const Workspace workspace;
  workspace.run(steps(4));
  const Arguments changed{"--set", "time.dt=0.25", "--set", "parameters.mu=0.5", "--quiet"};
  check_mentions(workspace.run(resume + changed + steps(6)).err,
                 {"warning", "time.dt from 0.01 to 0.25 at step 4", "parameters.mu from 0.0 to 0.5 at step 4"});
  CHECK(workspace.run(resume + changed + steps(8)).err.empty());
  CHECK(workspace.history().times() == std::vector{0.0, 0.02, 0.04, 0.04 + 0.5, 0.04 + 1.0});
  check_mentions(workspace.summary_text("/changes/1"), {"time.dt"});
  check_mentions(workspace.history().attributes().at("changes"), {"time.dt"});
  // The deck that ended this run would not reproduce it.
  check_refusal(workspace.try_run(changed + steps(8)), {"changed parameters.mu"});
}

}  // namespace
}  // namespace wholestep::testing
