// What the command does, from a program: runs a deck and differentiates it, and then refines a structure.
// Usage: library_calls examples/turbulence.toml examples/quartz

#include <wholestep/case.h>
#include <wholestep/experiment.h>

#include <cstdio>

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const ws::Case turbulence = ws::load(words.at(1), {"time.steps=40", "time.average_after=0", "output.every=10"});

  const auto show = [](const ws::Frame& frame) {
    std::printf("t = %-6g energy = %.6g\n", frame.time, frame.diagnostics.at("energy"));
  };
  const ws::RunResult run = ws::run(turbulence, {.output_dir = "output/library"}, {.frame = show});
  std::printf("the last density has %lld cells\n", static_cast<long long>(run.last.fields["density"].size()));

  const ws::GradResult gradient = ws::grad(turbulence, {"energy", {"kappa"}}, {.output_dir = "output/library"});
  std::printf("d energy / d kappa = %.6g\n", gradient.derivatives["kappa"].item());

  const ws::RefineResult refined =
      ws::refine(ws::load_experiment(words.at(2)), {.output_dir = "output/library/crystal"});
  std::printf("R_obs went from %.4f to %.4f\n", refined.refinement.start.pooled.r_obs.value(),
              refined.refinement.scores.pooled.r_obs.value());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
