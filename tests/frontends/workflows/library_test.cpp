#include <doctest/doctest.h>
#include <fcntl.h>
#include <unistd.h>
#include <wholestep/case.h>
#include <wholestep/experiment.h>

#include <cmath>
#include <csignal>

#include "frontends/io/descriptor.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

const std::filesystem::path examples = WHOLESTEP_EXAMPLES;

/// All that an action writes to standard output and standard error.
std::string printed_by(const std::function<void()>& action) {
  const ScratchFolder folder;
  const io::Descriptor file(open((folder / "printed").c_str(), O_WRONLY | O_CREAT, 0600));
  const io::Descriptor out(dup(STDOUT_FILENO));
  const io::Descriptor err(dup(STDERR_FILENO));
  const auto redirect = [](const io::Descriptor& to_out, const io::Descriptor& to_err) {
    std::fflush(nullptr);
    dup2(to_out.number(), STDOUT_FILENO);
    dup2(to_err.number(), STDERR_FILENO);
  };
  redirect(file, file);
  const std::shared_ptr<void> restorer(nullptr, [&](void*) { redirect(out, err); });
  action();
  std::fflush(nullptr);
  return read_text(folder / "printed");
}

auto signal_handlers() {
  std::vector<void (*)(int)> handlers;
  for (const int signal : {SIGINT, SIGTERM, SIGPIPE}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

Experiment few_frames_of_quartz(const std::string& more) {
  return load_experiment(examples / "quartz", {"blochwave.ignore_orientations=[1,2,3,5,6,7,9,10,11,13,14]", more});
}

TEST_CASE("workflows print nothing and leave the signals alone, and their warnings are in their results") {
  const ScratchFolder folder;
  std::vector<std::string> warnings;
  const auto handlers = signal_handlers();
  CHECK(printed_by([&] {
          const Case subject = load(examples / "ridge.toml", {"time.nout=2", "solver.type='cvode'"});
          warnings = run(subject, {.output_dir = folder.path(), .profile = true}).warnings;
          refine(few_frames_of_quartz("refinement.steps=1"), {.output_dir = folder / "quartz"});
        }) == "");
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].ends_with("solver.type has no effect on this model"));
  CHECK((signal_handlers() == handlers));
}

TEST_CASE("a shipped model takes another integrator") {
  const ScratchFolder folder;
  const auto last_density = [&](const std::string& name, const Supplied& supplied) {
    const Case subject = load(examples / "ridge.toml", {"time.nout=2"}, supplied);
    return run(subject, {.output_dir = folder / name}).last.fields[subject.system().fields.front().name];
  };
  const Tensor exact = last_density("exact", {});
  const double difference =
      max(abs(last_density("adaptive", {.integrator = adaptive_steps({1e-9, 1e-11})}) - exact)).item();
  CHECK(difference > 0);
  CHECK(difference < 1e-7 * max(abs(exact)).item());
  CHECK_THROWS_AS(last_density("adaptive", {.integrator = adaptive_steps({1e-2, 1e-11})}), InputError);
}

TEST_CASE("a request that the command would refuse is refused by the library") {
  const Experiment quartz = load_crystal(examples / "quartz");
  CHECK_THROWS_WITH(simulate(quartz, {{.voltage = 2e5}}), "--voltage: 200000 is not from 10 to 1500");
  CHECK_THROWS_WITH(simulate(quartz, {{.range = 1, .precession = 1}}), "--precession excludes --range");
  CHECK_THROWS_WITH(converge(quartz, {.tolerance = std::nan("")}), "--tolerance: nan is not from 1e-06 to 1");
  CHECK_THROWS_WITH(infer(quartz, {.threads = -1}), "--threads: -1 is not from 0 to 1024");
}

TEST_CASE("a refinement that its observer stops goes on to the result of one that was not") {
  const ScratchFolder folder;
  const Experiment quartz = few_frames_of_quartz("refinement.steps=3");
  std::int64_t done = 0;
  const Observer stopper{.progress = [&](const Progress& progress) { done = progress.done; },
                         .wants_stop = [&] { return done == 1; }};
  CHECK_THROWS_WITH_AS(refine(quartz, {.output_dir = folder / "broken"}, stopper),
                       "interrupted after 1 step; continue with --resume", Interrupted);
  const RefineResult continued = refine(quartz, {.output_dir = folder / "broken"});
  const RefineResult whole = refine(quartz, {.output_dir = folder / "whole"});
  CHECK(continued.refinement.losses == whole.refinement.losses);
  CHECK(whole.refinement.losses.back() < whole.refinement.losses.front() / 2);
  CHECK(std::ranges::count(whole.files, folder / "whole/refined_structure.cif") == 1);
}

}  // namespace
}  // namespace wholestep::testing
