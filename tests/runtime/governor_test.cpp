#include "runtime/governor.h"

#include <doctest/doctest.h>

#include <algorithm>

namespace wholestep::runtime {
namespace {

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
