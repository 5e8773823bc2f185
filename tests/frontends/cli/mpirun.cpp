#include "tests/frontends/cli/mpirun.h"

#include <unistd.h>

namespace wholestep::testing {

bool lacks_mpi() {
  const bool lacks = std::string_view(WHOLESTEP_MPIRUN).empty();
  if (lacks) MESSAGE("SKIPPED: wholestep was built without Open MPI");
  return lacks;
}

Arguments mpirun(int ranks, const std::string& prelude) {
  Arguments words{WHOLESTEP_MPIRUN, "--oversubscribe", "--bind-to", "none", "-n", std::to_string(ranks)};
  if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
  // Open MPI leaks in plug-ins that it unloads, and LeakSanitizer can suppress only what it can name.
  words = words + Arguments{"-x", "LSAN_OPTIONS=detect_leaks=0"};
  // No spinning on a core that another test needs, and no pause before a failed job is ended.
  std::map<std::string, std::string> settings{
      {"pml", "ob1"}, {"mpi_yield_when_idle", "1"}, {"odls_base_sigkill_timeout", "0"}};
  if (std::getenv("WHOLESTEP_TEST_NETWORK") == nullptr) settings["btl"] = "self,vader";
  for (const auto& [name, value] : settings) words = words + Arguments{"--mca", name, value};
  return words + Arguments{"/bin/sh", "-c", "rank=$OMPI_COMM_WORLD_RANK; " + prelude + R"(; exec "$0" "$@")"};
}

}  // namespace wholestep::testing
