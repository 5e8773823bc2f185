#include <doctest/doctest.h>

#include "frontends/workflows/run/simulation.h"

namespace wholestep::workflows {
namespace {

TEST_CASE("on a GPU, the host waits neither for a constraint, an implicit step nor an adaptive one") {
  for (const std::string name : {"four-field", "conductivity", "merging_vortices"}) {
    CAPTURE(name);
    Reporter reporter({});
    const Setup setup = prepare(load(WHOLESTEP_EXAMPLES "/" + name + ".toml"), {}, Use::check_of_run, reporter);
    const Cost cost =
        Simulation(setup, {.device = Device::cuda, .architecture = "sm_90"}).estimate(setup.initial_fields());
    CHECK(cost.step.launches > 10);
    CHECK(cost.step.host_waits == 0);
  }
}

}  // namespace
}  // namespace wholestep::workflows
