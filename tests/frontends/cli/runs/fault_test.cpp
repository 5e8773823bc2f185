#include <fcntl.h>
#include <sys/stat.h>
#include <wholestep/machine.h>
#include <wholestep/ops.h>

#include <csignal>

#include "frontends/io/descriptor.h"
#include "frontends/workflows/run/simulation.h"
#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

/// Far too long a step for this friction: the density grows about fivefold a step. Without a potential there is no
/// bracket, so the vorticity stays zero until the density itself overflows.
std::string unstable_deck() { return small_deck_with("kappa = 0.0", "kappa = 0.0\nalpha = 0.0\nmu = 400"); }
const Arguments unstable{"--set", "fields.vorticity={}", "--set", "time.steps=5000"};

/// The slow way, one step at a time.
std::int64_t first_bad_step(const Workspace& workspace) {
  const workflows::Setup setup = prepared(workspace.path("case.toml"), {"fields.vorticity={}"});
  workflows::Simulation simulation(setup, {});
  Tensors state = simulation.to_state(setup.initial_fields());
  std::int64_t step = 0;
  for (; (all(isfinite(state[0])) & all(isfinite(state[1]))).item<bool>(); ++step) state = simulation.advance(state, 1);
  return step;
}

TEST_CASE("a state that stops being finite is reported at its exact step") {
  const Workspace workspace(unstable_deck());
  const Outcome outcome = workspace.try_run(unstable + Arguments{"--set", "output.every=0"});
  CHECK(outcome.status == 1);
  check_mentions(outcome.err, {"density", "not finite at step " + std::to_string(first_bad_step(workspace)) + "\n"});
  CHECK(workspace.history().steps() == std::vector<std::int64_t>{0});
  CHECK(workspace.summary_text("/status") == "failed");
  check_mentions(workspace.summary_text("/error"), {"not finite"});
}

TEST_CASE("a run that blows up keeps its last good frame and can go on from it") {
  const Workspace workspace(unstable_deck());
  const Arguments sparse = unstable + Arguments{"--set", "output.every=50", "--set", "output.restart_seconds=1e6"};
  workspace.run(sparse + steps(0));
  const Outcome outcome = workspace.try_run(sparse + Arguments{"--resume"});
  CHECK(outcome.status == 1);
  check_mentions(outcome.err,
                 {"unstable by step 50", "density has reached", "continue from step 0", "smaller time.dt"});
  CHECK(workspace.history().steps().back() == 0);
  CHECK(all(isfinite(workspace.history().frame("density", -1))).item<bool>());
  CHECK_FALSE(exists(workspace.output("final.npz")));

  workspace.run(sparse + Arguments{"--resume", "--set", "time.dt=0.001"} + steps(1000));
  CHECK(workspace.summary_number("/diagnostics/energy") < 1);
}

TEST_CASE("an unstable run fails though its numbers are finite, and so does a study of it") {
  const Workspace workspace(unstable_deck() + "[fit]\nfree.kappa = {}\ntarget.energy = 1\n");
  const Arguments brief = unstable + set({"time.steps=30", "output.every=0"});
  check_failure(workspace.try_run(brief), {"unstable by step 30", "a smaller time.dt may help"});
  CHECK(workspace.summary_text("/status") == "failed");
  CHECK_FALSE(exists(workspace.output("final.npz")));
  check_failure(workspace.try_study("grad", brief + Arguments{"--of", "energy", "--wrt", "kappa"}), {"unstable"});
  check_failure(workspace.try_study("fit", brief), {"unstable"});
  // Just beyond the limit of RK4, at which mu dt is 2.785, and just within it.
  const Arguments patient = brief + set({"time.steps=300"}) + Arguments{"--overwrite"};
  check_failure(workspace.try_run(patient + set({"parameters.mu=280"})), {"unstable"});
  workspace.run(patient + set({"parameters.mu=278"}));

  const Arguments uncertain = set({"parameters.mu=270", "uq={of=['energy'],samples=8,sigma.mu=50}"});
  check_failure(workspace.try_study("uq", brief + uncertain), {"sample", "unstable"});
}

TEST_CASE("an instability is found while it is small, or hidden behind a large field") {
  const Workspace workspace(read_text(std::filesystem::path(WHOLESTEP_EXAMPLES) / "sensitivity.toml"));
  const Arguments faint = set(
      {"fields.vorticity.noise.amplitude=1e-2", "fields.density.noise.amplitude=1e-2", "time={ dt = 0.3, steps = 7 }"});
  check_failure(workspace.try_study("grad", faint + Arguments{"--of", "energy", "--wrt", "kappa"}), {"unstable"});
  check_failure(workspace.try_run(faint + set({"fields.density={function=10}", "time.steps=8"})), {"unstable"});
}

TEST_CASE("an unstable mode is found even if it is uniform in space, and still finite at the end") {
  const Workspace workspace(unstable_deck());
  for (const std::int64_t count : {2, 20}) {
    const Outcome outcome = workspace.try_run(set({"fields={density.function=1}", "output.every=0"}) + steps(count) +
                                              Arguments{"--overwrite"});
    check_failure(outcome, {"unstable by step " + std::to_string(count)});
  }
}

TEST_CASE("growth that the equations call for is no instability, and is not blamed on the time step") {
  const Workspace workspace(unstable_deck());
  const Arguments growing = set({"fields={density.function=1}", "parameters.mu=-20", "output.every=10"});
  workspace.run(growing + steps(100));
  CHECK(relative_error(workspace.summary_number("/diagnostics/energy"), std::exp(40.0) / 2) < 1e-3);
  const Outcome outcome =
      workspace.try_run(growing + set({"time.steps=5000", "output.every=0"}) + Arguments{"--overwrite"});
  check_failure(outcome, {"not finite", "the cause is not time.dt"});
}

TEST_CASE("no restart file is written once the diagnostics have overflowed") {
  // The growth is so slow that many restart files fall due between the overflow of the energy and that of the state.
  const Workspace workspace(unstable_deck());
  const Arguments slow = unstable + endless + Arguments{"--set", "parameters.mu=-1", "--set", "output.every=0"};
  CHECK(workspace.try_run(slow).status == 1);
  workspace.run(slow + Arguments{"--resume"} + steps(workspace.restart_step()));
  CHECK(workspace.summary_number("/diagnostics/energy") > 0);
}

TEST_CASE("a run does not replace the results of another case unless told to") {
  const Workspace workspace;
  workspace.run({"--set", "output.plots=true"});
  const auto before = workspace.all_output();
  const auto with = [&](const std::string& change) { return workspace.try_run({"--set", change}); };
  check_refusal(with("parameters.alpha=2"), {"another case", "alpha is 1.0 there and 2.0 here", "--overwrite"});
  check_refusal(with("time.steps=4"), {"time.steps"});
  check_refusal(with("output.every=5"), {"output.every"});
  check_refusal(with("fields.density.noise.seed=9"), {"fields.density"});
  CHECK((workspace.all_output() == before));

  workspace.run({"--set", "parameters.alpha=2", "--overwrite"});
  CHECK(workspace.all_output().at("case_final.npz") != before.at("case_final.npz"));
  CHECK_FALSE(exists(workspace.output("fields.png")));
}

TEST_CASE("the same case may run again however its deck is spelt") {
  const Workspace workspace;
  workspace.run();
  const io::Npz first = workspace.final_fields();
  write_text(workspace.path("case.toml"), "# Tidied.\n" + small_deck_with("2pi", "pi + pi"));
  workspace.run({"--threads", "1", "--set", "parameters.alpha=1"});
  CHECK((workspace.final_fields() == first));
}

TEST_CASE("files of unknown origin are not replaced") {
  const Workspace workspace;
  create_directory(workspace.path("output"));
  write_text(workspace.output("final.npz"), "precious");
  check_refusal(workspace.try_run(), {"case_final.npz", "--overwrite"});
  CHECK(read_text(workspace.output("final.npz")) == "precious");
}

TEST_CASE("two runs cannot write one case at once") {
  const Workspace workspace;
  Process first = workspace.start(endless);
  first.wait_until([&] { return workspace.restart_step() >= 0; });
  check_refusal(workspace.try_run({"--overwrite"}), {"another run is writing the case 'case'"});
  check_refusal(workspace.try_run({"--resume"}), {"another run"});
  write_text(workspace.path("other.toml"), small_deck);
  CHECK(workspace.command({"run", "other.toml"}).status == 0);
  CHECK(first.stop_with(SIGINT).status == 130);
}

TEST_CASE("a folder that cannot be written is refused") {
  check_refusal(Workspace().try_run({"--output-dir", "case.toml/results"}), {"cannot write", "case.toml/results"});
}

// A limit on the size of files makes writes fail part of the way, as a full disk does.
TEST_CASE("a full disk is an error that leaves earlier files whole") {
  const Workspace workspace;
  workspace.run();
  const auto before = workspace.all_output();
  const auto with_room = [&](rlim_t bytes, const Arguments& flags) {
    return workspace.start(flags, {.limits = {{RLIMIT_FSIZE, bytes}}}).wait();
  };

  const Outcome no_restart = with_room(before.at("case_restart.npz").size() / 2, {"--resume"});
  CHECK(no_restart.status == 1);
  check_mentions(no_restart.err, {"case_restart.npz"});
  CHECK((workspace.all_output() == before));

  const Outcome no_history = with_room(2 * before.at("case_history.nc").size(), steps(100) + Arguments{"--resume"});
  CHECK(no_history.status == 1);
  check_mentions(no_history.err, {"case_history.nc"});
  CHECK(workspace.history().records() > 6);
  CHECK((read_text(workspace.output("final.npz")) == before.at("case_final.npz")));

  workspace.run(steps(100) + Arguments{"--resume"});
  const Workspace unbroken;
  unbroken.run(steps(100));
  check_same_results(workspace, unbroken);
}

TEST_CASE("an interrupt ends any command in the midst of its set-up") {
  const std::vector<Arguments> commands{
      {"run", "case.toml"}, {"grad", "case.toml", "--of", "energy", "--wrt", "kappa"}, {"inspect", "case.toml"}};
  Workspace workspace;
  const std::filesystem::path cache = workspace.path("cache");
  workspace.set_environment({{"WHOLESTEP_CACHE_DIR", cache}});
  workspace.study("compile");
  workspace.study("compile", {"--of", "energy", "--wrt", "kappa"});
  // A pipe in the place of each entry makes a compilation last for as long as we like.
  const std::vector<std::filesystem::path> pipes(std::filesystem::directory_iterator(cache), {});
  for (const std::filesystem::path& pipe : pipes) REQUIRE((remove(pipe) && mkfifo(pipe.c_str(), 0600) == 0));
  for (const Arguments& command : commands) {
    CAPTURE(command.front());
    Process process = workspace.start_study(command.front(), {command.begin() + 2, command.end()});
    io::Descriptor held;
    process.wait_until([&] {
      return std::ranges::any_of(pipes, [&](const std::filesystem::path& pipe) {
        return (held = io::Descriptor(open(pipe.c_str(), O_WRONLY | O_NONBLOCK))).is_open();
      });
    });
    const Outcome outcome = process.stop_with(SIGINT);
    CHECK(outcome.status == 130);
    check_mentions(outcome.err, {"wholestep: interrupted"});
    CHECK(workspace.all_output().empty());
  }
}

#ifndef __SANITIZE_ADDRESS__  // The sanitizer maps terabytes.
TEST_CASE("running out of memory is reported with advice, wherever it happens") {
  int failures = 0;
  for (rlim_t mebibytes = 14; mebibytes <= 44; mebibytes += 3) {
    CAPTURE(mebibytes);
    Workspace workspace;
    workspace.set_environment({{"WHOLESTEP_CACHE_DIR", workspace.path("cache")}});
    const Outcome outcome = workspace.start({"--threads", "2"}, {.limits = {{RLIMIT_DATA, mebibytes << 20}}}).wait();
    if (outcome.status == 0) break;
    // The system's loader has failed, and not the command.
    if (outcome.status == 127) continue;
    check_failure(outcome, {"out of memory", "ulimit -v"});
    ++failures;
  }
  CHECK(failures > 0);
}

TEST_CASE("a budget beyond the memory is cut to what fits") {
  Workspace workspace;
  const Arguments question = Arguments{"--of", "energy", "--wrt", "kappa,density", "--threads", "1"} + steps(60'000);
  workspace.set_launcher({"/bin/sh", "-c", R"(ulimit -d 100000; exec "$0" "$@")"});
  workspace.study("grad", question + set({"time.dt=1e-5"}) + Arguments{"--memory", "1T"});
  CHECK(workspace.summary_number("/gradient/reversal/repeated_steps") > 0);
}
#endif

TEST_CASE("a run killed while it compiles needs no cleaning up") {
  const FreshCache fresh;
  const Workspace killed;
  Process process = killed.start();
  // The first of three programs is then in the cache, and the largest is being compiled.
  process.wait_until([] { return cache_info().entries > 0; });
  process.stop_with(SIGKILL);
  killed.run();

  clear_cache();
  const Workspace clean;
  clean.run();
  check_same_results(killed, clean);
}

}  // namespace
}  // namespace wholestep::testing
