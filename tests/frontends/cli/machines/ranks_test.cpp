#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "tests/frontends/cli/machines.h"
#include "tests/frontends/cli/mpirun.h"

// Every rank compiles its own part of each program, so these tests ask for as few programs as they can.

namespace wholestep::testing {
namespace {

constexpr std::string_view two_field_deck = R"toml(model.kind = "two-field"
mesh = { nx = 13, ny = 10, nz = 6 }
geometry.kind = "rotating-ellipse"
time = { dt = 1e-2, steps = 10 }
fields.n.function = { expr = "1 + 0.2*x*cos(2*y - z)" }
fields.v.noise = { amplitude = 0.1 }
output.every = 4
)toml";

constexpr std::string_view four_field_deck = R"toml(model.kind = "four-field"
mesh = { nx = 6, ny = 8, nz = 5 }
geometry.kind = "slab"
time = { dt = 2e-3, steps = 3 }
fields.n.function = { expr = "1 + 0.2*sin(3*x)*cos(6*y - 5*z)" }
fields.w.noise = { amplitude = 0.1 }
)toml";

constexpr std::string_view written_grid_deck = R"toml(model = { kind = "equations", space = "grid" }
mesh = { nx = 12, ny = 10, lx = 1, ly = 1 }
solve.p = "laplacian(p) = u"
equations.u = "0.1*laplacian(u) - advect(u, ddy(p), sin(t)) - mean(u)"
boundaries.u = { x_low = { flux = 1 }, x_high = { robin = { a = 1, b = 1 } }, y = "periodic" }
boundaries.p = { x = { dirichlet = 0 }, y = "periodic" }
diagnostics = { total = "integral(u)", across = "mean(u, y)" }
fields.u.noise = { amplitude = 1 }
time = { dt = 1e-3, steps = 4 }
)toml";

constexpr std::string_view written_spectral_deck = R"toml(model = { kind = "equations", space = "spectral" }
mesh = { nx = 16, ny = 12, lx = 1, ly = 1 }
equations.psi = "i*laplacian(psi) + i*abs(psi)^2*psi*(1 + sin(2*pi*x))"
fields.psi.noise = { amplitude = 1 }
time = { dt = 1e-2, steps = 4 }
)toml";

/// A field takes several slabs.
constexpr std::string_view diffusion_deck = R"toml(time = { nout = 2, timestep = 100.0 }
mesh = { nx = 24, ny = 61, nz = 64, dx = 0.01 }
model.components = ["d"]
species.d = { type = ["evolve_density", "evolve_pressure"], anomalous_D = 2.0, thermal_conduction = false }
fields.Nd = { function = { expr = "1 + x^2*(2 + sin(y - z))" }, bndry_all = "neumann" }
fields.Pd = { function = { expr = "2*Nd:function" }, bndry_all = "neumann" }
)toml";

/// For programs that take seconds to compile.
std::vector<int> all_or(const std::vector<int>& some_rank_counts) {
  return std::getenv("WHOLESTEP_ALL_RANKS") != nullptr ? std::vector{2, 3, 4} : some_rank_counts;
}

/// Less what tells of the processes, and not of the case.
nlohmann::json findings_in(const std::string& record) {
  nlohmann::json entries = nlohmann::json::parse(record);
  for (const char* key :
       {"threads", "ranks", "process_grid", "seconds", "kernels", "steps_taken", "steps_per_second", "events"}) {
    entries.erase(key);
  }
  return entries;
}

void check_same_files(const Workspace& ours, const Workspace& expected) {
  const std::map<std::string, std::string> files = ours.all_output();
  CHECK(files.size() == expected.all_output().size());
  for (const auto& entry : expected.all_output()) {
    const std::string& name = entry.first;
    CAPTURE(name);
    REQUIRE(files.contains(name));
    if (name.ends_with(".json")) {
      CHECK(findings_in(files.at(name)) == findings_in(entry.second));
    } else {
      CHECK((files.at(name) == entry.second));
    }
  }
}

void check_same_runs(std::string_view deck, const std::vector<int>& rank_counts, const Arguments& flags = {}) {
  const Workspace serial(deck);
  serial.run(flags);
  for (const int ranks : rank_counts) {
    CAPTURE(ranks);
    const JobWorkspace job(ranks, deck);
    job.run(flags);
    CHECK(job.summary_number("/ranks") == ranks);
    check_same_files(job, serial);
  }
}

void check_same_gradients(std::string_view deck, const std::vector<int>& rank_counts, const std::string& of,
                          const std::string& inputs) {
  const auto gradient = [&](const Workspace& workspace) {
    workspace.study("grad", {"--of", of, "--wrt", inputs});
    return io::read_npz(workspace.output("gradient.npz")).arrays;
  };
  const std::map<std::string, Array> serial = gradient(Workspace(deck));
  for (const int ranks : rank_counts) {
    CAPTURE(ranks);
    const JobWorkspace job(ranks, deck);
    CHECK((gradient(job) == serial));
    CHECK(job.summary_number("/ranks") == ranks);
  }
}

TEST_CASE("ranks: a two-field run writes the files of a serial one") {
  if (lacks_mpi()) return;
  check_same_runs(two_field_deck, {2, 3, 4});
}

TEST_CASE("ranks: a four-field run writes the files of a serial one") {
  if (lacks_mpi()) return;
  check_same_runs(four_field_deck, all_or({4}));
}

TEST_CASE("ranks: a spectral run writes the files and pictures of a serial one") {
  if (lacks_mpi()) return;
  check_same_runs(small_deck, {2, 3, 4}, set({"output.plots=true"}));
  check_same_runs(small_deck, all_or({2}), set({"output.spectra=true", "time.average_after=2"}));
}

TEST_CASE("ranks: a scan and an ensemble give the results of serial ones") {
  if (lacks_mpi()) return;
  const auto results_in = [](const Workspace& workspace) {
    const Arguments window = set({"time.average_after=2", "grad={ method = 'ensemble', runs = 8, step.kappa = 0.1 }"});
    workspace.study("scan", window + Arguments{"--vary", "kappa=0,1e200,2"});
    workspace.study("grad", window + Arguments{"--of", "average_flux", "--wrt", "kappa"});
    return std::pair{read_text(workspace.output("scan.nc")), io::read_npz(workspace.output("gradient.npz")).arrays};
  };
  CHECK((results_in(JobWorkspace(2)) == results_in(Workspace())));
}

TEST_CASE("ranks: two-field gradients have the bits of serial ones") {
  if (lacks_mpi()) return;
  check_same_gradients(two_field_deck, {2, 3, 4}, "loss", "rho,n");
}

TEST_CASE("ranks: four-field gradients have the bits of serial ones") {
  if (lacks_mpi()) return;
  check_same_gradients(four_field_deck, all_or({2}), "loss", "rho,n");
}

TEST_CASE("ranks: spectral gradients have the bits of serial ones") {
  if (lacks_mpi()) return;
  check_same_gradients(small_deck, {2, 3, 4}, "energy", "kappa,density");
}

TEST_CASE("ranks: a fit takes the steps of a serial one") {
  if (lacks_mpi()) return;
  const Arguments plan = set({"fit.free.kappa={}", "fit.target.energy=0.2", "fit.iterations=3"});
  const Workspace serial;
  const JobWorkspace job(2);
  serial.study("fit", plan);
  job.study("fit", plan);
  CHECK(job.numbers("fit.json", "/process_grid") == std::vector{2.0, 1.0});
  CHECK(job.numbers("fit.json", "/loss").size() > 1);
  check_same_files(job, serial);
}

TEST_CASE("ranks: diffusion writes DRBX's files as a serial run does, and goes on from them") {
  if (lacks_mpi()) return;
  const Arguments next_leg{"--restart-in", "output/case_restart.npz", "--resume-steps", "1"};
  const Workspace serial(diffusion_deck);
  const JobWorkspace job(3, diffusion_deck);
  for (const Arguments& flags : {Arguments{}, next_leg}) {
    serial.run(flags);
    job.run(flags);
    check_same_files(job, serial);
  }
  CHECK(job.history().records() == 4);
}

TEST_CASE("ranks: a restart resumes on any number of them") {
  if (lacks_mpi()) return;
  const Workspace unbroken(two_field_deck);
  unbroken.run();
  JobWorkspace moved(2, two_field_deck);
  const Outcome first = moved.run(steps(4) + Arguments{"--ranks", "1,1,2"});
  check_mentions(first.err, {"steps 0 to 4, on 2 ranks as 1 x 1 x 2\n"});
  CHECK(moved.numbers("summary.json", "/process_grid") == std::vector{1.0, 1.0, 2.0});
  CHECK(first.out.find("case at step 4") == first.out.rfind("case at step"));
  moved.set_launcher({});
  moved.run(steps(8) + Arguments{"--resume"});
  moved.set_launcher(mpirun(3));
  moved.run({"--resume"});
  CHECK((moved.final_fields() == unbroken.final_fields()));
  CHECK(moved.history().steps() == unbroken.history().steps());
  CHECK(moved.history().trace("loss") == unbroken.history().trace("loss"));
  CHECK(read_text(moved.output("restart.npz")) == read_text(unbroken.output("restart.npz")));
}

TEST_CASE("ranks: two on cuda agree with one") {
  if (lacks_mpi()) return;
  const GpuWorkspace serial;
  GpuWorkspace job;
  job.set_launcher(mpirun(2));
  serial.run(on_cuda);
  job.run(on_cuda);
  CHECK(job.summary_text("/device") == "cuda");
  check_same_files(job, serial);
}

TEST_CASE("ranks: four of them and four other processes share an empty cache (K5)") {
  if (lacks_mpi()) return;
  const ScratchFolder cache;
  std::array<Workspace, 5> workspaces;
  workspaces.front().set_launcher(mpirun(4));
  for (Workspace& workspace : workspaces) workspace.set_environment({{"WHOLESTEP_CACHE_DIR", cache.path()}});
  std::array started{workspaces[0].start(), workspaces[1].start(), workspaces[2].start(), workspaces[3].start(),
                     workspaces[4].start()};
  for (Process& process : started) CHECK(process.wait().status == 0);
  for (const Workspace& workspace : workspaces) check_same_results(workspace, workspaces.back());

  // A damaged entry would be compiled again, and so replaced.
  const auto entries = [&] {
    std::map<std::filesystem::path, std::filesystem::file_time_type> times;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(cache.path())) {
      times[entry.path()] = entry.last_write_time();
    }
    return times;
  };
  const auto before = entries();
  for (const Workspace* workspace : {&workspaces.front(), &workspaces.back()}) {
    workspace->run();
    CHECK(workspace->summary_number("/kernels/compiled") == 0);
  }
  CHECK((entries() == before));
}

TEST_CASE("ranks: written equations give the files of a serial run") {
  if (lacks_mpi()) return;
  check_same_runs(written_grid_deck, {2});
  check_same_runs(written_grid_deck, {2}, set({"time.method=implicit"}));
  check_same_runs(written_spectral_deck, {2});
}

TEST_CASE("ranks: compile fills the cache for a run on as many") {
  if (lacks_mpi()) return;
  const ScratchFolder cache;
  JobWorkspace job(2);
  job.set_environment({{"WHOLESTEP_CACHE_DIR", cache.path()}});
  job.study("compile");
  job.run();
  CHECK(job.summary_number("/kernels/compiled") == 0);
}

}  // namespace
}  // namespace wholestep::testing
