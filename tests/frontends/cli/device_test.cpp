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
          {gpu_node_without_nvrtc(), "there is no NVRTC"}};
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

TEST_CASE("auto takes a GPU that works, and cpu leaves it alone") {
  const GpuWorkspace workspace;
  check_mentions(workspace.run().err, {"device: cuda (", "sm_90", "chosen automatically"});
  CHECK(workspace.summary_text("/device") == "cuda");
  check_mentions(workspace.run({"--device", "cpu"}).err, {"device: cpu"});
  CHECK(workspace.summary_text("/device") == "cpu");
}

TEST_CASE("devices lists every card") {
  const GpuWorkspace workspace({{"STAND_IN_DEVICES", "2"}, {"STAND_IN_CAPABILITY", "80"}});
  const std::string text = workspace.command({"devices"}).out;
  check_mentions(text, {"cpu: ", "sm_80", "--device auto takes cuda"});
  CHECK(text.find("cuda: ") != text.rfind("cuda: "));
  CHECK(text.find("unusable") == std::string::npos);
}

TEST_CASE("an architecture must be known, and suit the device") {
  GpuWorkspace workspace;
  check_refusal(workspace.try_run({"--arch", "hopper"}), {"--arch", "'hopper'", "sm_90", "x86-64-v3"});
  check_refusal(workspace.try_study("compile", {"--arch", "sm_52"}), {"sm_52", "sm_80"});
  check_refusal(workspace.try_study("compile", {"--arch", "x86-64-v9"}), {"x86-64-v9", "x86-64-v4"});
  check_refusal(workspace.try_run({"--arch", "sm_90", "--device", "cpu"}), {"--arch sm_90 is for --device cuda"});
  check_refusal(workspace.try_run({"--arch", "sm_80"}), {"compiled for sm_80", "sm_90"});
  workspace.set_environment(login_node());
  check_refusal(workspace.try_run({"--arch", "sm_90"}), {"there is no NVIDIA driver"});
}

TEST_CASE("CUDA text can be dumped with no driver or toolkit") {
  Workspace workspace;
  workspace.set_environment(plain_machine());
  check_mentions(workspace.study("inspect", {"--dump", "cuda"}).out, {"__global__"});
  check_mentions(workspace.study("inspect", {"--dump", "cuda", "--arch", "sm_80"}).out, {"__global__"});
}

}  // namespace
}  // namespace wholestep::testing
