#include <fmt/core.h>
#include <mpi.h>
#include <unistd.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <thread>
#include <tuple>

#include "runtime/host.h"
#include "runtime/profile.h"
#include "runtime/world.h"

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace wholestep::runtime {
namespace {

/// MPI counts in int.
constexpr std::int64_t longest_message = std::int64_t{1} << 30;
/// How long a rank that exits with an error waits to learn whether all do.
constexpr double seconds_to_fail_together = 5;
/// How long a rank that shares a core yields it before it sleeps. A yield still uses up a control group's quota.
constexpr double seconds_of_yielding = 200e-6;
constexpr std::chrono::microseconds nap{50};

bool is_cuda_aware() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
}

/// Tells the host of the cores that each rank on this machine may run on.
void meet_neighbours() {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int ranks = 0;
  MPI_Comm_size(machine, &ranks);
  const cpu_set_t own = allowed_cores();
  std::vector<cpu_set_t> all(ranks);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, machine);
  MPI_Comm_free(&machine);
  share_machine_with(all);
}

/// An error in MPI itself ends the job, through MPI's default handler.
class MpiWorld final : public Communicator {
 public:
  MpiWorld() {
    int initialised = 0;
    MPI_Initialized(&initialised);
    if (initialised == 0) {
      int granted = 0;
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted);
      on_exit([](int status, void* world) { static_cast<MpiWorld*>(world)->leave(status); }, this);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &messages_);
    MPI_Comm_dup(MPI_COMM_WORLD, &arrivals_);
    MPI_Comm_dup(MPI_COMM_WORLD, &exits_);
    MPI_Comm_size(messages_, &size_);
    MPI_Comm_rank(messages_, &rank_);
    MPI_Query_thread(&thread_level_);
    cuda_aware_ = is_cuda_aware();
    meet_neighbours();
    shares_core_ = own_cores() < 1;
  }

  /// Other threads compute and compile, so MPI must allow them even if they never call it.
  void expect_threads_allowed() const {
    if (thread_level_ >= MPI_THREAD_FUNNELED) return;
    throw InputError(
        "MPI allows this process one thread (MPI_THREAD_SINGLE), and wholestep has several; start it with "
        "MPI_Init_thread and at least MPI_THREAD_FUNNELED, or use an MPI that is built for threads");
  }

  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] bool reaches_gpu_memory() const override { return cuda_aware_; }

  void send(int peer, const void* data, std::int64_t bytes) override {
    start(MPI_Isend, peer, static_cast<const std::byte*>(data), bytes);
  }
  void receive(int peer, void* data, std::int64_t bytes) override {
    start(MPI_Irecv, peer, static_cast<std::byte*>(data), bytes);
  }
  // A long message moves only while its receiver is inside MPI. If that were first so in `wait`, a rank that is ahead
  // would stand there until its neighbours had finished their interiors.
  void advance() override { std::ignore = are_done(requests_); }
  void wait() override {
    wait_for(requests_);
    requests_.clear();
  }

  bool all_arrive(double seconds) override {
    expect_caller_allowed();
    return meet(arrivals_, seconds);
  }

 private:
  void gather_bytes(const void* mine, void* all, int bytes_each) override {
    expect_caller_allowed();
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(mine, bytes_each, MPI_BYTE, all, bytes_each, MPI_BYTE, messages_, &request);
    wait_for({&request, 1});
  }

  void expect_caller_allowed() const {
    int is_main = 1;
    if (thread_level_ < MPI_THREAD_SERIALIZED) MPI_Is_thread_main(&is_main);
    if (is_main != 0) return;
    throw InputError(
        "MPI allows calls only from the thread that started it (MPI_THREAD_FUNNELED); run sharded programs "
        "on that thread, or start MPI with MPI_THREAD_SERIALIZED");
  }

  static bool are_done(std::span<MPI_Request> requests) {
    int done = 0;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    return done != 0;
  }

  // MPI's own waits spin, and so keep the core from the rank that is waited for, if that shares it.
  void wait_for(std::span<MPI_Request> requests) const {
    for (const double start = now(); !are_done(requests);) {
      if (!shares_core_) continue;
      now() - start < seconds_of_yielding ? std::this_thread::yield() : std::this_thread::sleep_for(nap);
    }
  }

  void start(const auto& call, int peer, auto* data, std::int64_t bytes) {
    expect_caller_allowed();
    for (std::int64_t done = 0; done < bytes; done += longest_message) {
      const auto count = static_cast<int>(std::min(bytes - done, longest_message));
      call(data + done, count, MPI_BYTE, peer, 0, messages_, &requests_.emplace_back());
    }
  }

  bool meet(MPI_Comm place, double seconds) {
    if (stranded_) return false;
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(place, &barrier);
    const double deadline = now() + seconds;
    int met = 0;
    while (MPI_Test(&barrier, &met, MPI_STATUS_IGNORE), met == 0 && now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    stranded_ = met == 0;
    return !stranded_;
  }

  // MPI_Finalize waits for all ranks, and the others may be waiting for a halo from this one.
  void leave(int status) {
    // A forked child inherits this handler, but is no rank.
    if (getpid() != process_) return;
    int finalised = 0;
    MPI_Finalized(&finalised);
    if (finalised != 0) return;
    std::fflush(nullptr);
    if (status != 0 && !meet(exits_, seconds_to_fail_together)) MPI_Abort(MPI_COMM_WORLD, status);
    MPI_Finalize();
  }

  MPI_Comm messages_ = MPI_COMM_NULL;
  MPI_Comm arrivals_ = MPI_COMM_NULL;
  MPI_Comm exits_ = MPI_COMM_NULL;
  int size_ = 1;
  int rank_ = 0;
  pid_t process_ = getpid();
  int thread_level_ = MPI_THREAD_SINGLE;
  bool cuda_aware_ = false;
  bool shares_core_ = false;
  /// Whether it has waited in vain for the others.
  bool stranded_ = false;
  std::vector<MPI_Request> requests_;
};

}  // namespace

Communicator& join_world() {
  // It is never destroyed, since it is needed as the process exits.
  static auto* const world = new MpiWorld;
  world->expect_threads_allowed();
  if (world->size() == this_process().ranks) return *world;
  throw InputError(
      fmt::format("{} ranks were started, but MPI knows of {}; use the mpirun of the MPI that wholestep was built "
                  "with, or srun --mpi=pmix",
                  this_process().ranks, world->size()));
}

}  // namespace wholestep::runtime
