#include <wholestep/machine.h>

#include <csignal>

#include "tests/frontends/cli/machines.h"

namespace wholestep::testing {
namespace {

/// The devices add in different orders, over ten steps of float64.
constexpr double rounding = 1e-12;

void check_close(const io::Npz& ours, const io::Npz& expected) {
  REQUIRE(ours.arrays.size() == expected.arrays.size());
  for (const auto& [name, array] : expected.arrays) {
    CHECK_MESSAGE(relative_error(ours.arrays.at(name), array) < rounding, name);
  }
}

io::Npz gradient(const Workspace& workspace, const Arguments& flags) {
  workspace.study("grad", flags);
  return io::read_npz(workspace.output("gradient.npz"));
}

TEST_CASE("a run on cuda agrees with the CPU") {
  const Workspace cpu;
  const GpuWorkspace gpu;
  cpu.run();
  gpu.run(on_cuda);
  CHECK(gpu.summary_text("/device") == "cuda");
  check_close(gpu.final_fields(), cpu.final_fields());
  CHECK(relative_error(gpu.summary_number("/diagnostics/energy"), cpu.summary_number("/diagnostics/energy")) <
        rounding);
}

TEST_CASE("a card that runs ahead of the frames changes neither them nor the report of a blow-up") {
  const Arguments flags = set({"output.every=3", "time.steps=1000", "time.dt=50"});
  const Workspace cpu;
  const GpuWorkspace gpu;
  check_failure(cpu.try_run(flags), {"not finite at step"});
  check_failure(gpu.try_run(flags + on_cuda), {"not finite at step"});
  CHECK(gpu.summary_text("/error") == cpu.summary_text("/error"));

  const Arguments sound = set({"output.every=3", "time.steps=10"}) + Arguments{"--overwrite"};
  gpu.run(sound + on_cuda);
  CHECK(gpu.history().steps() == std::vector<std::int64_t>{0, 3, 6, 9, 10});
  cpu.run(sound);
  const auto energies = [](const Workspace& workspace) { return Array({5}, workspace.history().trace("energy")); };
  CHECK(relative_error(energies(gpu), energies(cpu)) < rounding);
}

TEST_CASE("forward gradients on cuda agree with the CPU") {
  const Arguments question{"--of", "energy", "--wrt", "kappa", "--mode", "forward"};
  check_close(gradient(GpuWorkspace(), question + on_cuda), gradient(Workspace(), question));
}

TEST_CASE("reverse gradients on cuda agree with the CPU, and budget the card's memory") {
  const Arguments question{"--of", "energy", "--wrt", "kappa,density"};
  const GpuWorkspace gpu(Environment{{"STAND_IN_MEMORY", "4000000"}});
  const io::Npz taped = gradient(gpu, question + on_cuda);
  check_close(taped, gradient(Workspace(), question));
  CHECK(gpu.summary_text("/device") == "cuda");
  CHECK(gpu.summary_number("/gradient/reversal/budget_bytes") == doctest::Approx(1e6).epsilon(0.1));

  CHECK((gradient(gpu, question + on_cuda + Arguments{"--memory", "8K"}).arrays == taped.arrays));
  CHECK(gpu.summary_number("/gradient/reversal/repeated_steps") > 0);
}

TEST_CASE("a restart resumes on either device") {
  const Workspace unbroken;
  unbroken.run();
  const GpuWorkspace moved;
  moved.run(on_cuda + steps(4));
  moved.run(Arguments{"--device", "cpu", "--resume"} + steps(6));
  moved.run(on_cuda + Arguments{"--resume"});
  CHECK(moved.history().steps() == unbroken.history().steps());
  check_close(moved.final_fields(), unbroken.final_fields());
}

TEST_CASE("a profile on cuda times the kernels and changes no result") {
  const GpuWorkspace plain;
  const GpuWorkspace profiled;
  plain.run(on_cuda);
  check_mentions(profiled.run(on_cuda + Arguments{"--profile"}).out, {"GFLOP/s", "rate of vorticity"});
  check_mentions(read_text(profiled.output("trace.json")), {"rate of vorticity"});
  check_same_results(plain, profiled);
}

TEST_CASE("inspect shows the resources of kernels on a GPU only") {
  check_mentions(GpuWorkspace().study("inspect", on_cuda).out, {"# Device: cuda", "registers", "shared", "spills"});
  CHECK(Workspace().study("inspect").out.find("registers") == std::string::npos);
}

TEST_CASE("damaged CUDA code in the cache is rebuilt") {
  const FreshCache fresh;
  const GpuWorkspace sound;
  sound.run(on_cuda);
  const std::vector<std::filesystem::path> entries(std::filesystem::directory_iterator(*cache_info().folder), {});
  REQUIRE(entries.size() == 3);
  write_text(entries[0], "");
  resize_file(entries[1], file_size(entries[1]) / 2);
  std::string bytes = read_text(entries[2]);
  bytes[bytes.size() / 2] ^= 1;
  write_text(entries[2], bytes);

  const GpuWorkspace mended;
  mended.run(on_cuda);
  CHECK(mended.summary_number("/kernels/cached") == 0);
  check_same_results(sound, mended);
  mended.run(on_cuda);
  CHECK(mended.summary_number("/kernels/compiled") == 0);
}

TEST_CASE("a run killed while it compiles for cuda needs no cleaning up") {
  const FreshCache fresh;
  const GpuWorkspace killed;
  // Endless, so that it is there to be killed however fast the compiler is.
  Process process = killed.start(on_cuda + endless);
  process.wait_until([] { return cache_info().entries > 0; });
  CHECK(process.stop_with(SIGKILL).status == 128 + SIGKILL);
  killed.run(on_cuda + Arguments{"--overwrite"});

  clear_cache();
  const GpuWorkspace clean;
  clean.run(on_cuda);
  check_same_results(killed, clean);
}

}  // namespace
}  // namespace wholestep::testing
