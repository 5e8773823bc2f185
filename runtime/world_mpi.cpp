#include <fmt/core.h>
#include <mpi.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "runtime/process.h"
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

bool is_cuda_aware() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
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
    cuda_aware_ = is_cuda_aware();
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
  void advance() override {
    int done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
  }
  void wait() override {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

  bool all_arrive(double seconds) override { return meet(arrivals_, seconds); }

 private:
  void gather_bytes(const void* mine, void* all, int bytes_each) override {
    MPI_Allgather(mine, bytes_each, MPI_BYTE, all, bytes_each, MPI_BYTE, messages_);
  }

  void start(const auto& call, int peer, auto* data, std::int64_t bytes) {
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
  bool cuda_aware_ = false;
  /// Whether it has waited in vain for the others.
  bool stranded_ = false;
  std::vector<MPI_Request> requests_;
};

}  // namespace

Communicator& join_world() {
  // It is never destroyed, since it is needed as the process exits.
  static auto* const world = new MpiWorld;
  if (world->size() == this_process().ranks) return *world;
  throw InputError(
      fmt::format("{} ranks were started, but MPI knows of {}; use the mpirun of the MPI that wholestep was built "
                  "with, or srun --mpi=pmix",
                  this_process().ranks, world->size()));
}

}  // namespace wholestep::runtime
