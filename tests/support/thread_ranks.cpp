#include "tests/support/thread_ranks.h"

#include <bit>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <thread>
#include <utility>

#include "frontends/cpp/ranks.h"
#include "runtime/cuda/driver.h"

namespace wholestep::testing {
namespace {

namespace cuda = runtime::cuda;

struct PostOffice {
  /// Held by the rank that is running.
  std::mutex turn;
  std::condition_variable_any changed;
  /// By sender and receiver.
  std::map<std::pair<int, int>, std::deque<std::vector<std::byte>>> boxes;
  std::exception_ptr error;
};

class ThreadRank final : public runtime::Communicator {
 public:
  ThreadRank(PostOffice& office, int size, int rank, bool reaches_gpu_memory)
      : office_(office), size_(size), rank_(rank), reaches_gpu_memory_(reaches_gpu_memory) {}

  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] bool reaches_gpu_memory() const override { return reaches_gpu_memory_; }

  void send(int peer, const void* data, std::int64_t bytes) override {
    sent_.emplace_back(peer, std::span(static_cast<const std::byte*>(data), bytes));
  }

  void receive(int peer, void* data, std::int64_t bytes) override {
    write(std::vector(bytes, std::byte{0xff}), data);
    expected_.emplace_back(peer, std::span(static_cast<std::byte*>(data), bytes));
  }

  void wait() override {
    for (const auto& [peer, bytes] : std::exchange(sent_, {})) office_.boxes[{rank_, peer}].push_back(read(bytes));
    office_.changed.notify_all();
    for (const auto& [peer, bytes] : std::exchange(expected_, {})) {
      auto& box = office_.boxes[{peer, rank_}];
      office_.changed.wait_for(office_.turn, std::chrono::minutes(2), [&] { return !box.empty() || office_.error; });
      if (box.empty()) throw Error("a message never came");
      if (box.front().size() != bytes.size()) throw Error("a message has the wrong length");
      write(box.front(), bytes.data());
      box.pop_front();
    }
  }

  bool all_arrive(double /*seconds*/) override { return all_gather(0).size() == size_; }

 private:
  void gather_bytes(const void* mine, void* all, int bytes_each) override {
    const bool on_card = std::exchange(reaches_gpu_memory_, false);
    for (int peer = 0; peer < size_; ++peer) {
      send(peer, mine, bytes_each);
      receive(peer, static_cast<std::byte*>(all) + std::ptrdiff_t{peer} * bytes_each, bytes_each);
    }
    wait();
    reaches_gpu_memory_ = on_card;
  }

  [[nodiscard]] std::vector<std::byte> read(std::span<const std::byte> from) const {
    if (!reaches_gpu_memory_) return {from.begin(), from.end()};
    std::vector<std::byte> to(from.size());
    finish(cuda::driver().cuMemcpyDtoHAsync(to.data(), std::bit_cast<cuda::Address>(from.data()), to.size(), nullptr));
    return to;
  }

  void write(const std::vector<std::byte>& from, void* to) const {
    if (reaches_gpu_memory_) {
      finish(cuda::driver().cuMemcpyHtoDAsync(std::bit_cast<cuda::Address>(to), from.data(), from.size(), nullptr));
    } else {
      std::ranges::copy(from, static_cast<std::byte*>(to));
    }
  }

  static void finish(cuda::Status copy) {
    cuda::expect(copy, "copy a message");
    cuda::expect(cuda::driver().cuStreamSynchronize(nullptr), "copy a message");
  }

  PostOffice& office_;
  int size_;
  int rank_;
  bool reaches_gpu_memory_;
  std::vector<std::pair<int, std::span<const std::byte>>> sent_;
  std::vector<std::pair<int, std::span<std::byte>>> expected_;
};

}  // namespace

void on_ranks(int count, const std::function<void()>& body, bool reach_gpu_memory) {
  PostOffice office;
  const auto be_rank = [&](int rank) {
    const std::scoped_lock lock(office.turn);
    ThreadRank world(office, count, rank, reach_gpu_memory);
    detail::world_of_thread = &world;
    try {
      body();
    } catch (const std::exception&) {
      if (!office.error) office.error = std::current_exception();
      office.changed.notify_all();
    }
    detail::world_of_thread = nullptr;
  };
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) threads.emplace_back(be_rank, rank);
  threads.clear();
  if (office.error) std::rethrow_exception(office.error);
  for (const auto& [ranks, box] : office.boxes) {
    if (!box.empty()) throw Error("a message was never received");
  }
}

}  // namespace wholestep::testing
