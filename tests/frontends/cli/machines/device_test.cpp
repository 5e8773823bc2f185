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
          {gpu_node({{"STAND_IN_DRIVER_VERSION", "11080"}}), "the NVIDIA driver is too old: it supports CUDA 11.8"},
          {gpu_node({{"STAND_IN_DRIVER_VERSION", "12040"}}), "install the toolkit of CUDA 12,"},
          {gpu_node({{"WHOLESTEP_CUDA", "11"}}), "WHOLESTEP_CUDA is '11'"},
          {gpu_node({{"STAND_IN_DEVICES", "0"}}), "finds no GPU"},
          {gpu_node({{"STAND_IN_CAPABILITY", "61"}}), "is not supported: it is sm_61"},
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

const Arguments long_run = set({"mesh.nx=256", "mesh.ny=256", "time.steps=1000000"}) + Arguments{"--threads", "2"};

TEST_CASE("auto takes the device with the shorter estimate, and gives both") {
  const FreshCache fresh;
  const GpuWorkspace workspace;
  check_mentions(workspace.study("compile", long_run).out,
                 {"device: cuda (", "sm_90", "chosen automatically as the work is estimated at", "on the CPU and"});
  check_mentions(workspace.study("compile", long_run + Arguments{"--device", "cpu"}).out, {"device: cpu"});
  // Launches outweigh the work of a small grid, and the GPU's start that of a short run.
  check_mentions(workspace.study("compile", set({"time.steps=1000000"})).out, {"device: cpu", "the work is estimated"});
  check_mentions(workspace.run(set({"mesh.nx=256", "mesh.ny=256", "time.steps=2"})).err,
                 {"device: cpu", "with its start"});
  CHECK(workspace.summary_text("/device") == "cpu");
  check_mentions(workspace.command({"simulate", WHOLESTEP_EXAMPLES "/quartz", "--frames", "1"}).err,
                 {"on cpu", "the work is estimated"});
}

TEST_CASE("auto takes the CPU for a case that does not fit in the GPU") {
  GpuWorkspace workspace(Environment{{"STAND_IN_MEMORY", "1000000"}});
  check_mentions(workspace.study("compile", long_run).out, {"device: cpu", "and the GPU has 977 KiB"});
  // Here the card is large enough, but others have taken it.
  workspace.set_environment(gpu_node({{"STAND_IN_MEMORY_IN_USE", "99900000"}, {"STAND_IN_MEMORY", "100000000"}}));
  const Outcome outcome = workspace.study("compile", long_run);
  check_mentions(outcome.err, {"the GPU is not used: the GPU has too little memory"});
  check_mentions(outcome.out, {"device: cpu"});
}

const char* const adaptive_deck = R"toml(MYG = 0
model.components = ["vorticity"]
mesh = { nx = 8, ny = 1, nz = 4, dx = 0.25, dz = 0.25 }
time = { timestep = 0.5, nout = 1 }
vorticity.phi_dissipation = false
fields.Vort.function = "sin(z)"
)toml";

TEST_CASE("old drivers, old cards and cards newer than NVRTC all work, and only drivers before 12.3 wait in a step") {
  const FreshCache fresh;
  Workspace workspace(adaptive_deck);
  const auto inspected_on = [&](const Environment& settings) {
    workspace.set_environment(gpu_node_with_both_toolkits(settings));
    workspace.run(on_cuda);
    CHECK(workspace.summary_text("/device") == "cuda");
    return workspace.study("inspect", on_cuda).out;
  };
  const std::string never_waits = " 0 waits for the host";
  check_mentions(inspected_on({{"STAND_IN_DRIVER_VERSION", "12040"}}), {never_waits});
  check_mentions(inspected_on({{"STAND_IN_CAPABILITY", "70"}}), {never_waits});
  check_mentions(inspected_on({{"STAND_IN_CAPABILITY", "150"}}), {never_waits});
  CHECK(inspected_on({{"STAND_IN_DRIVER_VERSION", "12000"}}).find(never_waits) == std::string::npos);

  check_refusal(workspace.try_run({"--arch", "sm_90"}), {"too old for a program from CUDA 13", "WHOLESTEP_CUDA=12"});
  workspace.set_environment(
      gpu_node_with_both_toolkits({{"STAND_IN_DRIVER_VERSION", "12000"}, {"WHOLESTEP_CUDA", "12"}}));
  CHECK(workspace.try_run({"--arch", "sm_90"}).status == 0);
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
