#include <doctest/doctest.h>

#include <algorithm>
#include <future>
#include <set>

#include "ir/team.h"
#include "runtime/governor.h"
#include "tests/support/numbers.h"

namespace wholestep::runtime {
namespace {

using ir::Job;
using ir::Team;

template <class Function>
void run(Team& team, const Function& function) {
  struct Adapter final : Job {
    explicit Adapter(const Function& wrapped) : body(wrapped) {}
    void run(int share, int thread) const override { body(share, thread); }
    const Function& body;
  };
  team.run(Adapter(function));
}

/// In each round, every share adds 1 to what its neighbour wrote in the round before.
bool relay_arrives(int threads, int rounds) {
  const Team::Loan team = Team::borrow(threads);
  std::vector<int> before(threads);
  for (int round = 0; round < rounds; ++round) {
    std::vector<int> after(threads);
    run(*team, [&](int share, int) { after[share] += before[(share + 1) % threads] + 1; });
    before = after;
  }
  return before == std::vector(threads, rounds);
}

/// Share 0 does not end until share 1 has begun, so a worker has to take that. Returns the worker.
std::thread::id helper_of(Team& team, std::chrono::milliseconds worker_takes) {
  std::atomic<bool> begun = false;
  std::thread::id helper;
  run(team, [&](int share, int) {
    if (share == 0) return begun.wait(false);
    begun = true;
    begun.notify_all();
    std::this_thread::sleep_for(worker_takes);
    helper = std::this_thread::get_id();
  });
  return helper;
}

TEST_CASE("each share runs once and sees the job before it, with fewer cores than threads too") {
  for (const int threads : {1, 2, 3, 9}) CHECK(relay_arrives(threads, 20'000));
}

TEST_CASE("one worker serves loan after loan, and both sides are woken from sleep") {
  std::set<std::thread::id> helpers;
  for (int loan = 0; loan < 5; ++loan) {
    helpers.insert(helper_of(*Team::borrow(2), std::chrono::milliseconds(10)));
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  CHECK(helpers.size() == 1);
  CHECK_FALSE(helpers.contains(std::this_thread::get_id()));
  CHECK_FALSE(helpers.contains({}));
}

TEST_CASE("borrowers on different threads do not share a team") {
  auto other = std::async(std::launch::async, relay_arrives, 2, 20'000);
  CHECK(relay_arrives(2, 20'000));
  CHECK(other.get());
}

TEST_CASE("callers on different threads share a program that has a team and a profile") {
  const auto step = [](const Tensor& x) { return irfft(rfft(roll(x, 1, 0)), 64); };
  const auto program = compile([&](const Tensor& x) { return scan(100, x, step); }, {.threads = 2, .profile = true});
  const auto error_with = [&](int seed) {
    const Tensor x = testing::random_array(DType::float64, {128, 64}, seed);
    return testing::relative_error(program(x), roll(x, 100, 0));
  };
  auto other = std::async(std::launch::async, error_with, 1);
  CHECK(error_with(2) < 1e-12);
  CHECK(other.get() < 1e-12);
}

/// The time that some windows take on a pretend machine, over what the better choice would have taken.
double slowdown(Governor& governor, double team_rate, double lone_rate, int windows) {
  double seconds = 0;
  for (int i = 0; i < windows; ++i) {
    const double rate = governor.uses_team() ? team_rate : lone_rate;
    seconds += 1 / rate;
    governor.observe(rate);
  }
  return seconds * std::max(team_rate, lone_rate) / windows;
}

TEST_CASE("the governor finds the faster way, and its trials cost little") {
  for (const double team_rate : {0.5, 0.9, 1.1, 1.9, 14.0}) {
    CAPTURE(team_rate);
    Governor governor(team_rate > 2 ? 16 : 2);
    CHECK(slowdown(governor, team_rate, 1, 20000) < 1.02);
  }
}

TEST_CASE("the governor follows a machine that changes") {
  Governor governor(2);
  for (const double team_rate : {1.8, 0.5, 1.8, 0.5}) CHECK(slowdown(governor, team_rate, 1, 5000) < 1.07);
}

}  // namespace

}  // namespace wholestep::runtime
