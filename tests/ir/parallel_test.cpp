#include <doctest/doctest.h>
#include <pthread.h>
#include <wholestep/error.h>
#include <wholestep/parallel.h>

#include <algorithm>
#include <atomic>
#include <thread>

namespace wholestep::testing {
namespace {

TEST_CASE("parallel work ends in order, and the first failure is the one that is reported") {
  std::vector<std::size_t> order;
  std::atomic<int> inner = 0;
  in_parallel_then_in_order(100, 4, [&](std::size_t i) {
    in_parallel(3, 4, [&](std::size_t) { ++inner; });
    return [&, i] { order.push_back(i); };
  });
  CHECK((order.size() == 100 && std::ranges::is_sorted(order) && inner == 300));
  const auto fail_from_7 = [](std::size_t i) {
    if (i >= 7) throw InputError(std::to_string(i));
  };
  CHECK_THROWS_WITH(in_parallel(100, 4, fail_from_7), "7");
}

/// While it lives, the system refuses every new thread, since the stack of one would not fit in memory.
class NoMoreThreads {
 public:
  NoMoreThreads() {
    pthread_getattr_default_np(&usual_);
    pthread_attr_t vast;
    pthread_attr_init(&vast);
    pthread_attr_setstacksize(&vast, std::size_t{1} << 60);
    pthread_setattr_default_np(&vast);
  }
  ~NoMoreThreads() { pthread_setattr_default_np(&usual_); }

 private:
  pthread_attr_t usual_{};
};

TEST_CASE("parallel work is done even if the system refuses every thread") {
  const NoMoreThreads refusal;
  REQUIRE_THROWS_AS(std::jthread([] {}), std::system_error);
  std::vector<std::size_t> order;
  in_parallel_then_in_order(100, 4, [&](std::size_t i) { return [&, i] { order.push_back(i); }; });
  CHECK((order.size() == 100 && std::ranges::is_sorted(order)));
}

}  // namespace
}  // namespace wholestep::testing
