#include <cstdlib>

#include "tests/frontends/cli/machines.h"

namespace wholestep::testing {
namespace {

struct Obstacle {
  Environment machine;
  std::string reason;
};

std::vector<Obstacle> obstacles() {
  return {{plain_machine(), "there is no NVIDIA driver"},
          {gpu_node({{"STAND_IN_DRIVER_VERSION", "12040"}}), "the NVIDIA driver is too old: it supports CUDA 12.4"},
          {gpu_node({{"STAND_IN_DEVICES", "0"}}), "finds no GPU"},
          {gpu_node({{"STAND_IN_CAPABILITY", "70"}}), "is not supported: it is sm_70"},
          {gpu_node_without_nvrtc(), "there is no NVRTC"},
          {gpu_node_without_builtins(), "NVRTC is incomplete: libnvrtc-builtins.so.13.0"}};
}

TEST_CASE("asking for cuda where it cannot work is refused with the reason") {
  Workspace workspace;
  for (const auto& [machine, reason] : obstacles()) {
    workspace.set_environment(machine);
    for (const char* command : {"run", "inspect", "compile", "fit", "uq"}) {
      check_refusal(workspace.try_study(command, on_cuda), {reason});
    }
    check_refusal(workspace.try_study("grad", on_cuda + Arguments{"--of", "flux", "--wrt", "mu"}), {reason});
  }
  CHECK_FALSE(exists(workspace.path("output")));
}

TEST_CASE("a GPU with too little memory is refused") {
  const GpuWorkspace workspace(Environment{{"STAND_IN_MEMORY", "1000"}});
  check_refusal(workspace.try_run(on_cuda), {"the GPU has too little memory"});
  CHECK(workspace.all_output().empty());
}

TEST_CASE("auto takes the CPU where cuda cannot work, and devices says why") {
  Workspace workspace;
  for (const auto& [machine, reason] : obstacles()) {
    workspace.set_environment(machine);
    check_mentions(workspace.run().err, {"device: cpu", "chosen automatically as no GPU is usable"});
    CHECK(workspace.summary_text("/device") == "cpu");
    const Outcome survey = workspace.command({"devices"});
    CHECK(survey.status == 0);
    check_mentions(survey.out, {"cpu: ", "unusable: ", reason, "--device auto takes cpu"});
  }
}

TEST_CASE("auto warns of a card that it passes over, but not of having none") {
  Workspace workspace;
  workspace.set_environment(gpu_node_without_nvrtc());
  check_mentions(workspace.run({"--quiet"}).err, {"warning: the GPU is not used: there is no NVRTC"});
  workspace.set_environment(plain_machine());
  CHECK(workspace.run({"--quiet"}).err.empty());
}

const Arguments large_grid = set({"mesh.nx=256", "mesh.ny=128", "time.steps=0"});

TEST_CASE("auto takes a GPU for a large grid, and cpu leaves it alone") {
  const FreshCache fresh;
  const GpuWorkspace workspace;
  check_mentions(workspace.run(large_grid).err, {"device: cuda (", "sm_90", "chosen automatically\n"});
  CHECK(workspace.summary_text("/device") == "cuda");
  check_mentions(workspace.run(large_grid + Arguments{"--device", "cpu"}).err, {"device: cpu"});
  CHECK(workspace.summary_text("/device") == "cpu");
}

TEST_CASE("auto takes the CPU where that is faster, and says why") {
  const GpuWorkspace small;
  check_mentions(small.run().err, {"device: cpu", "128 cells are too few to gain from the GPU"});
  CHECK(small.summary_text("/device") == "cpu");
  check_mentions(small.command({"simulate", WHOLESTEP_EXAMPLES "/quartz", "--frames", "1"}).err,
                 {"on cpu", "beams are too few"});

  Workspace adaptive(R"toml(MYG = 0
model.components = ["vorticity"]
mesh = { nx = 1100, ny = 1, nz = 16, dx = 0.25, dz = 0.25 }
time = { timestep = 0.5, nout = 0 }
vorticity.phi_dissipation = false
fields.Vort.function = 0
)toml");
  adaptive.set_environment(gpu_node());
  check_mentions(adaptive.run().err, {"device: cpu", "each step iterates to a tolerance"});
}

TEST_CASE("auto takes the CPU for a case that does not fit in the GPU") {
  GpuWorkspace workspace(Environment{{"STAND_IN_MEMORY", "1000000"}});
  check_mentions(workspace.run(large_grid).err, {"device: cpu", "and the GPU has 977 KiB"});
  // Here the card is large enough, but others have taken it.
  workspace.set_environment(gpu_node({{"STAND_IN_MEMORY_IN_USE", "99900000"}, {"STAND_IN_MEMORY", "100000000"}}));
  check_mentions(workspace.run(large_grid).err, {"the GPU is not used: the GPU has too little memory", "device: cpu"});
  CHECK(workspace.summary_text("/device") == "cpu");
}

TEST_CASE("devices lists every card") {
  const FreshCache fresh;
  const GpuWorkspace workspace({{"STAND_IN_DEVICES", "2"}, {"STAND_IN_CAPABILITY", "80"}});
  const std::string text = workspace.command({"devices"}).out;
  check_mentions(text, {"cpu: ", "sm_80", "--device auto takes cuda"});
  CHECK(text.find("cuda: ") != text.rfind("cuda: "));
  CHECK(text.find("unusable") == std::string::npos);
}

TEST_CASE("an architecture must be known, and suit the device") {
  const FreshCache fresh;
  GpuWorkspace workspace;
  check_refusal(workspace.try_run({"--arch", "hopper"}), {"--arch", "'hopper'", "sm_90", "x86-64-v3"});
  check_refusal(workspace.try_study("compile", {"--arch", "sm_52"}), {"sm_52", "sm_80"});
  check_refusal(workspace.try_study("compile", {"--arch", "x86-64-v9"}), {"x86-64-v9", "x86-64-v4"});
  check_refusal(workspace.try_run({"--arch", "sm_90", "--device", "cpu"}), {"--arch sm_90 is for --device cuda"});
  check_refusal(workspace.try_run({"--arch", "sm_80"}), {"compiled for sm_80", "sm_90"});
  workspace.set_environment(login_node());
  check_refusal(workspace.try_run({"--arch", "sm_90"}), {"there is no NVIDIA driver"});
}

TEST_CASE("the real NVRTC works from CUDA_HOME alone") {
  const FreshCache fresh;
  const char* named = std::getenv("CUDA_HOME");
  const std::filesystem::path toolkit = named != nullptr ? named : "/usr/local/cuda";
  if (!exists(toolkit / "lib64/libnvrtc.so.13")) {
    MESSAGE("SKIPPED: there is no CUDA toolkit");
    return;
  }
  Workspace workspace(R"toml(model.kind = "two-field"
mesh = { nx = 4, ny = 4, nz = 3 }
geometry.kind = "slab"
time = { dt = 1e-2, steps = 1 }
)toml");
  Environment machine = plain_machine();
  machine["CUDA_HOME"] = toolkit;
  workspace.set_environment(machine);
  check_mentions(workspace.study("compile", {"--arch", "sm_90"}).out, {"registers", ", 0 found in the cache"});
}

TEST_CASE("CUDA text can be dumped with no driver or toolkit") {
  const FreshCache fresh;
  Workspace workspace;
  workspace.set_environment(plain_machine());
  check_mentions(workspace.study("inspect", {"--dump", "cuda"}).out, {"__global__"});
  check_mentions(workspace.study("inspect", {"--dump", "cuda", "--arch", "sm_80"}).out, {"__global__"});
}

}  // namespace
}  // namespace wholestep::testing
