#include <wholestep/machine.h>

#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

std::string output_of(const Workspace& workspace, const Arguments& arguments) {
  const Outcome outcome = workspace.command(arguments);
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return outcome.out;
}

TEST_CASE("help and the version go to standard output") {
  const FreshCache fresh;
  const Workspace workspace;
  CHECK(output_of(workspace, {"--version"}) == "wholestep " + std::string(version()) + "\n");
  check_mentions(output_of(workspace, {"--help"}),
                 {"run", "inspect", "grad", "fit", "uq", "compile", "devices", "cache"});
  check_mentions(output_of(workspace, {"run", "--help"}), {"--resume", "--output-dir", "--set", "--precision"});
}

TEST_CASE("a mistake on the command line is named") {
  const FreshCache fresh;
  const Workspace workspace;
  check_refusal(workspace.command({}), {"wholestep --help"});
  check_refusal(workspace.command({"rnu", "case.toml"}), {"'rnu'"});
  check_refusal(workspace.command({"run"}), {"DECK", "wholestep run --help"});
  check_refusal(workspace.command({"cache"}), {"wholestep cache --help"});
  check_refusal(workspace.try_run({"--thread", "2"}), {"'--thread'"});
  check_refusal(workspace.try_run({"--threads", "0"}), {"--threads"});
  check_refusal(workspace.try_run({"--precision", "float16"}), {"--precision", "float32"});
  check_refusal(workspace.try_run({"--resume", "--overwrite"}), {"--resume", "--overwrite"});
  check_refusal(workspace.try_run({"--device", "gpu"}), {"--device", "cuda"});
  CHECK_FALSE(exists(workspace.path("output")));
}

TEST_CASE("flags may come before the deck") {
  const Workspace workspace;
  output_of(workspace, {"run", "--output-dir", "a/b", "--device", "cpu", "--set", "time.steps=3", "case.toml"});
  CHECK(io::HistoryReader(workspace.path("a/b/case_history.nc")).steps().back() == 3);
}

TEST_CASE("inspect prints a deck that runs and writes nothing") {
  const FreshCache fresh;
  const Workspace workspace;
  const std::string text = output_of(workspace, {"inspect", "case.toml", "--set", "parameters.mu=0.25"});
  check_mentions(text, {"mu = 0.25", "alpha = 1.0", "# Memory", "6 frames", "rate of vorticity"});
  CHECK_FALSE(exists(workspace.path("output")));

  const Workspace copy(text);
  copy.run();
  CHECK(copy.summary_number("/kernels/compiled") == 0);
  workspace.run({"--set", "parameters.mu=0.25"});
  check_same_results(workspace, copy);
  check_refusal(workspace.command({"inspect", "case.toml", "--set", "mesh.nx=-5"}), {"mesh.nx"});
}

TEST_CASE("inspect dumps the stages of compilation") {
  const Workspace workspace;
  const Arguments dump{"inspect", "case.toml", "--dump"};
  check_mentions(output_of(workspace, dump + Arguments{"graph"}), {"scan", "fft"});
  check_mentions(output_of(workspace, dump + Arguments{"dot"}), {"digraph"});
  check_mentions(output_of(workspace, dump + Arguments{"plan"}), {"rate of vorticity"});
  check_mentions(output_of(workspace, dump + Arguments{"llvm"}), {"define "});
  check_mentions(output_of(workspace, dump + Arguments{"cuda"}), {"__global__"});
  check_refusal(workspace.command(dump + Arguments{"grahp"}), {"grahp", "graph", "llvm"});
}

TEST_CASE("the cache can be shown and cleared") {
  const FreshCache fresh;
  const Workspace workspace;
  workspace.run();
  const std::string entries = std::to_string(cache_info().entries);
  REQUIRE(entries != "0");
  check_mentions(output_of(workspace, {"cache", "info"}),
                 {*cache_info().folder, "entries: " + entries + "\n", "limit: 1 GiB\n"});
  check_mentions(output_of(workspace, {"cache", "clear"}), {"removed: " + entries + "\n"});
  check_mentions(output_of(workspace, {"cache", "info"}), {"entries: 0\n"});
  workspace.run();
  CHECK(workspace.summary_number("/kernels/compiled") > 0);
}

TEST_CASE("init lists the examples, writes one that runs, and replaces nothing") {
  const Workspace work;
  check_mentions(work.command({"init"}).out, {"turbulence", "Drift-wave turbulence", "quartz"});
  check_refusal(work.command({"init", "turbulense"}), {"turbulense", "turbulence"});
  check_refusal(work.command({"init", "../examples/ridge"}), {"no example"});
  check_mentions(work.command({"init", "ridge"}).out, {"wholestep run ridge.toml"});
  CHECK(work.command({"run", "ridge.toml"}).status == 0);
  write_text(work.path("ridge.toml"), "mine");
  check_refusal(work.command({"init", "ridge"}), {"ridge.toml", "exists"});
  CHECK(read_text(work.path("ridge.toml")) == "mine");
  CHECK(work.command({"init", "quartz"}).status == 0);
  CHECK(work.command({"validate", "quartz"}).status == 0);
}

TEST_CASE("the example decks pass inspection") {
  int decks = 0;
  for (const auto& entry : std::filesystem::directory_iterator(WHOLESTEP_EXAMPLES)) {
    if (entry.path().extension() != ".toml") continue;
    const Outcome outcome = Workspace().command({"inspect", entry.path(), "--quiet"});
    // These need an equilibrium of the user's.
    if (entry.path().stem().string().starts_with("edge_")) {
      check_refusal(outcome, {"geometry.file"});
      continue;
    }
    CHECK(outcome.status == 0);
    CHECK_MESSAGE(outcome.err.empty(), outcome.err);
    ++decks;
  }
  CHECK(decks >= 3);
}

}  // namespace
}  // namespace wholestep::testing
