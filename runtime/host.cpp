#include "runtime/host.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "ir/type.h"
#include "runtime/process.h"

namespace wholestep::runtime {
namespace {

namespace fs = std::filesystem;

/// The folders of this process's control group and of its ancestors, any of which may set a limit.
std::vector<fs::path> control_groups(std::string_view controller) {
  const fs::path root = "/sys/fs/cgroup";
  std::vector<fs::path> folders;
  std::ifstream list("/proc/self/cgroup");
  for (std::string line; std::getline(list, line);) {
    // Each line is "number:controllers:path", and version 2 names no controllers.
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    const std::string controllers = line.substr(first, second - first);
    if (!controllers.empty() && controllers != controller) continue;
    folders.push_back(root / controllers);
    for (const fs::path& part : fs::path(line.substr(second + 1)).relative_path())
      folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

int available_cores() {
  cpu_set_t allowed;
  std::int64_t cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency();
  // A launcher may bind each rank to cores of its own, or all of them to a whole socket or to nothing.
  const int sharers = this_process().ranks_on_machine;
  if (sharers > 1) cores = std::min<std::int64_t>(cores, sysconf(_SC_NPROCESSORS_ONLN) / sharers);
  for (const fs::path& group : control_groups("cpu")) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (std::ifstream(group / "cpu.max") >> quota >> period && period > 0)
      cores = std::min(cores, ir::ceil_div(quota, period) / sharers);
  }
  return static_cast<int>(std::max<std::int64_t>(cores, 1));
}

int team_size(int threads) {
  constexpr int max_threads = 1024;
  if (threads < 0 || threads > max_threads) {
    throw InputError(
        fmt::format("the number of threads must be 1 to {}, or 0 for all cores, not {}", max_threads, threads));
  }
  return threads == 0 ? available_cores() : threads;
}

std::int64_t memory_limit() {
  std::uint64_t limit = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const fs::path& group : control_groups("memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      if (std::uint64_t bytes = 0; std::ifstream(group / file) >> bytes) limit = std::min(limit, bytes);
    }
  }
  limit /= this_process().ranks_on_machine;
  for (const int resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit own{};
    if (getrlimit(resource, &own) == 0) limit = std::min<std::uint64_t>(limit, own.rlim_cur);
  }
  return static_cast<std::int64_t>(limit);
}

}  // namespace wholestep::runtime
