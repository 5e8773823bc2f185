#include <wholestep/machine.h>

#include "tests/frontends/cli/machines.h"

namespace wholestep::testing {
namespace {

const Arguments for_sm_90{"--arch", "sm_90"};

void check_nothing_compiled(const Workspace& workspace) {
  CHECK(workspace.summary_number("/kernels/compiled") == 0);
  CHECK(workspace.summary_number("/kernels/cached") > 0);
}

TEST_CASE("compile leaves a run nothing to compile, and writes no output") {
  const FreshCache fresh;
  const Workspace workspace;
  check_mentions(workspace.study("compile").out, {"Time stepping", "rate of vorticity", ", 0 found in the cache"});
  CHECK_FALSE(exists(workspace.path("output")));
  check_mentions(workspace.study("compile").out, {"\n0 kernels compiled"});
  workspace.run(set({"parameters.kappa=0.5"}) + steps(3));
  check_nothing_compiled(workspace);
}

TEST_CASE("a node with no GPU compiles for one that has") {
  const FreshCache fresh;
  Workspace workspace;
  workspace.set_environment(login_node());
  const Arguments question{"--of", "energy", "--wrt", "kappa,density"};
  check_mentions(workspace.study("compile", for_sm_90).out, {"sm_90", "registers", "shared", "spills"});
  check_mentions(workspace.study("compile", for_sm_90 + question).out, {"Derivatives in reverse mode"});

  workspace.set_environment(gpu_node());
  workspace.run(on_cuda);
  check_nothing_compiled(workspace);
  workspace.study("grad", on_cuda + question);
  check_nothing_compiled(workspace);
}

TEST_CASE("compile takes the mode that grad will") {
  const FreshCache fresh;
  const Workspace workspace;
  const Arguments question{"--of", "average_flux", "--wrt", "kappa,alpha", "--mode", "forward"};
  check_mentions(workspace.study("compile", question).out, {"Derivatives in forward mode"});
  workspace.study("grad", question);
  check_nothing_compiled(workspace);
}

TEST_CASE("code for a level of x86-64 serves commands that name that level") {
  const FreshCache fresh;
  const GpuWorkspace workspace;
  const Arguments question{"--arch", "x86-64-v2", "--of", "energy", "--wrt", "density"};
  workspace.study("compile", question);
  workspace.study("grad", question);
  check_nothing_compiled(workspace);
  CHECK(workspace.summary_text("/device") == "cpu");
  CHECK(workspace.summary_number("/gradient/reversal/taped_steps") == 10);
}

TEST_CASE("compile refuses what it cannot do") {
  Workspace workspace;
  check_refusal(workspace.try_study("compile", {"--of", "flux"}), {"--wrt"});
  check_refusal(workspace.try_study("compile", {"--wrt", "mu"}), {"--of"});
  check_refusal(workspace.try_study("compile", {"--mode", "reverse"}), {"--of"});
  check_refusal(workspace.try_study("compile", {"--of", "flx", "--wrt", "mu"}), {"'flx'", "flux"});
  workspace.set_environment(plain_machine());
  check_refusal(workspace.try_study("compile", for_sm_90), {"there is no NVRTC"});
  workspace.set_environment({{"WHOLESTEP_CACHE_DIR", "case.toml/cache"}});
  check_refusal(workspace.try_study("compile"), {"cannot write to the cache", "case.toml/cache"});
}

}  // namespace
}  // namespace wholestep::testing
