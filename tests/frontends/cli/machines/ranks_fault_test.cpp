#include <sched.h>
#include <wholestep/machine.h>

#include <csignal>

#include "frontends/io/npy.h"
#include "tests/frontends/cli/mpirun.h"

namespace wholestep::testing {
namespace {

const std::string note_process = "echo $$ > process$rank";
/// A rank that fails is given no status of its own by mpirun, so each leaves it in a file.
const std::string note_status = R"("$0" "$@"; status=$?; echo $status > status$rank; sleep 0.5; exit $status)";

constexpr std::string_view slab_deck = R"toml(model.kind = "two-field"
mesh = { nx = 32, ny = 4, nz = 3 }
geometry.kind = "slab"
time = { dt = 1e-2, steps = 6 }
)toml";

void check_one_error(const Outcome& outcome, const std::string& start) {
  check_mentions(outcome.err, {"wholestep: error: " + start});
  CHECK_MESSAGE(outcome.err.find(start) == outcome.err.rfind(start), outcome.err);
}

void check_statuses(const Workspace& job, int ranks, const std::string& expected) {
  for (int rank = 0; rank < ranks; ++rank)
    CHECK(read_text(job.path("status" + std::to_string(rank))) == expected + "\n");
}

void signal_rank(const Workspace& job, int rank, int signal) {
  REQUIRE(kill(std::stoi(read_text(job.path("process" + std::to_string(rank)))), signal) == 0);
}

/// Resumes on one rank, for some steps more than the restart has.
void check_resumes(Workspace& job) {
  const Arguments last = steps(job.restart_step() + 4);
  job.set_launcher({});
  job.run(last + Arguments{"--resume"});
  const Workspace unbroken;
  unbroken.run(last);
  check_same_results(job, unbroken);
}

TEST_CASE("ranks: what cannot be shared is refused once, with the reason") {
  if (lacks_mpi()) return;
  const auto check_refused = [](const Workspace& job, const Arguments& arguments, const std::string& error) {
    const Outcome outcome = job.command(arguments);
    check_refusal(outcome, {});
    check_one_error(outcome, error);
    CHECK(!exists(job.path("output")));
  };
  const Arguments run{"run", "case.toml"};
  const JobWorkspace spectral(2);
  check_refused(spectral, {"inspect", "case.toml"}, "inspect cannot run on 2 ranks, since");
  check_refused(spectral, {"compile", "case.toml", "--export", "a.wsx"}, "compile --export cannot run on 2 ranks");
  check_refused(spectral, run + Arguments{"--ranks", "1,2"}, "--ranks 1,2 cuts y, but only x may be cut, since");
  check_refused(spectral, run + set({"mesh.nx=1"}), "1 x 8 cells cannot be shared among 2 ranks");
  const JobWorkspace vorticity(
      2,
      "MYG = 0\nnout = 1\ntimestep = 1.0\nmesh = { nx = 8, ny = 1, nz = 4 }\n"
      "model.components = ['vorticity']\nvorticity.phi_dissipation = false\nVort.function = 0.0\n");
  check_refused(vorticity, run, "the model 'Electrostatic vorticity' cannot run on 2 ranks, since");
}

TEST_CASE("ranks: --ranks must fit the model and the job") {
  const Workspace workspace;
  check_refusal(workspace.try_run({"--ranks", "1"}), {"--ranks 1 must give a number for each of x and y"});
  check_refusal(workspace.try_run({"--ranks", "2,1"}), {"--ranks 2,1 multiplies to 2, but this job has 1 rank"});
  check_refusal(workspace.try_run({"--ranks", "0,1"}), {"--ranks"});
}

TEST_CASE("ranks: the memory that is checked is that of one") {
  if (lacks_mpi()) return;
  const Arguments huge = set({"mesh.nx=2097152", "mesh.ny=1048576"});
  check_refusal(Workspace().try_run(huge), {"about 480 TiB of memory in float64, and"});
  check_refusal(JobWorkspace(2).try_run(huge), {"about 240 TiB of memory in float64 on each rank"});
}

TEST_CASE("ranks: a file that one of four cannot read is refused by all (M4)") {
  if (lacks_mpi()) return;
  Workspace job(slab_deck);
  for (const char* name : {"start0.npy", "start1.npy", "start3.npy"}) {
    write_text(job.path(name), io::encode_npy(Array(DType::float64, {32, 4, 3})));
  }
  job.set_launcher(mpirun(4, R"(set -- "$@" --set fields.v.file=start$rank.npy; )" + note_status));
  const Outcome outcome = job.try_run();
  check_refusal(outcome, {"start2.npy: No such file or directory"});
  check_one_error(outcome, "rank 2: ");
  check_statuses(job, 4, "2");
}

TEST_CASE("ranks: NaN on one of four fails all, as it fails a serial run (M4)") {
  if (lacks_mpi()) return;
  // The spike is in the middle of the third rank's cells, and nothing spreads from there to another's in one step.
  const Arguments spike = set({"fields.v.function={ expr = '1e300*sin(6*z + 1)*exp(-((x - 0.61)/0.001)^2)' }"});
  Workspace job(slab_deck);
  job.set_launcher(mpirun(4, note_status));
  const Outcome outcome = job.try_run(spike + Arguments{"--ranks", "4,1,1"});
  const Outcome serial = Workspace(slab_deck).try_run(spike);
  check_failure(serial, {"not finite at step"});
  check_failure(outcome, {serial.err.substr(serial.err.find("wholestep: error: "))});
  check_statuses(job, 4, "1");
}

TEST_CASE("ranks: one that fails while the others wait for it ends the job") {
  if (lacks_mpi()) return;
  Workspace job;
  job.set_launcher(mpirun(2, "[ $rank = 0 ] || cd /"));
  const Outcome outcome = job.try_run();
  check_refusal(outcome, {"case.toml"});
  check_one_error(outcome, "rank 1: ");
}

TEST_CASE("ranks: a file that the lead cannot write fails all") {
  if (lacks_mpi()) return;
  Workspace job;
  create_directories(job.path("output/.case_final.npz.partial"));
  job.set_launcher(mpirun(2, note_status));
  check_one_error(job.try_run(), "cannot write output/case_final.npz");
  check_statuses(job, 2, "1");
}

TEST_CASE("ranks: if one is killed the job ends, and can be resumed") {
  if (lacks_mpi()) return;
  Workspace job;
  job.set_launcher(mpirun(2, note_process));
  Process process = job.start(endless);
  process.wait_until([&] { return job.restart_step() > 0; });
  signal_rank(job, 1, SIGKILL);
  CHECK(process.wait().status == 128 + SIGKILL);
  check_resumes(job);
}

std::string pretending(const std::string& assignment) {
  return "export LD_PRELOAD='" PRETENCE "' ASAN_OPTIONS=verify_asan_link_order=0 " + assignment;
}

TEST_CASE("ranks: on part of a machine they divide the cores that they were given") {
  if (lacks_mpi()) return;
  Workspace job;
  job.set_launcher(mpirun(2, pretending("PRETENDED_CORES=1024")));
  job.run();
  CHECK(job.summary_number("/threads") == std::max(available_cores() / 2, 1));
}

TEST_CASE("ranks: one that waits for another on the same core gives the core up") {
  if (lacks_mpi()) return;
  Workspace job;
  job.set_launcher(mpirun(2, note_process + "; taskset -cp " + std::to_string(sched_getcpu()) + " $$"));
  Process process = job.start(endless + set({"output.every=0", "output.restart_seconds=1e6"}));
  process.wait_until([&] { return job.restart_step() >= 0; });
  signal_rank(job, 0, SIGSTOP);
  const auto sleeps = [&] {
    const std::string label = "\nvoluntary_ctxt_switches:";
    const std::string status =
        read_text("/proc/" + std::to_string(std::stoi(read_text(job.path("process1")))) + "/status");
    return std::stol(status.substr(status.find(label) + label.size()));
  };
  process.wait_until([&, before = sleeps()] { return sleeps() > before + 200; });
  signal_rank(job, 0, SIGCONT);
  signal_rank(job, 0, SIGINT);
  CHECK(process.wait().status == 130);
}

TEST_CASE("ranks: an MPI that allows no threads is refused") {
  if (lacks_mpi()) return;
  Workspace job;
  job.set_launcher(mpirun(2, pretending("PRETENDED_THREAD_LEVEL=0")));
  check_refusal(job.try_run(), {"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED"});
}

TEST_CASE("ranks: what is started in the shell of a Slurm step is no rank, but a task of the step is") {
  Workspace workspace;
  Environment step{{"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_STEP_TASKS_PER_NODE", "4"}, {"SLURM_PROCID", "0"}};
  workspace.set_environment(step);
  workspace.run();
  CHECK(workspace.summary_number("/threads") == available_cores());
  // This starts MPI, whose own leaks are ignored as they are under mpirun.
  workspace.set_launcher({"/bin/sh", "-c", R"(SLURM_TASK_PID=$$ LSAN_OPTIONS=detect_leaks=0 exec "$0" "$@")"});
  check_refusal(workspace.try_run(), {"4 ranks"});

  // As from srun --pty, on a cluster where every step has a process manager.
  step.insert({{"SLURM_PTY_PORT", "40000"}, {"PMI_RANK", "0"}, {"PMI_SIZE", "4"}});
  workspace.set_environment(step);
  workspace.set_launcher({});
  workspace.run();
}

TEST_CASE("ranks: an interrupt of one stops all at the same step") {
  if (lacks_mpi()) return;
  Workspace job;
  job.set_launcher(mpirun(2, note_process));
  Process process = job.start(endless);
  process.wait_until([&] { return job.restart_step() > 0; });
  signal_rank(job, 1, SIGTERM);
  const Outcome outcome = process.wait();
  CHECK(outcome.status == 130);
  check_mentions(outcome.err, {"interrupted at step " + std::to_string(job.restart_step()) + ";"});
  check_resumes(job);
}

}  // namespace
}  // namespace wholestep::testing
