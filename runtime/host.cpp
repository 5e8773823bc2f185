#include "runtime/host.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#include <wholestep/error.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <limits>

#include "runtime/world.h"

namespace wholestep::runtime {
namespace {

/// Zero until the ranks have met.
std::atomic<double> gathered_share = 0;

/// What this process holds, in bytes.
struct Usage {
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  std::int64_t data = 0;
};

Usage read_usage() {
  Usage pages;
  std::int64_t skipped = 0;
  std::ifstream("/proc/self/statm") >> pages.mapped >> pages.resident >> skipped >> skipped >> skipped >> pages.data;
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  return {pages.mapped * page, pages.resident * page, pages.data * page};
}

Memory within(const Memory& memory, std::int64_t limit, std::int64_t used) {
  return {std::min(memory.limit, limit), std::min(memory.unused, limit - used)};
}

}  // namespace

cpu_set_t allowed_cores() {
  cpu_set_t allowed{};
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return allowed;
  // The machine has more cores than a set can hold.
  for (int core = 0; core < CPU_SETSIZE; ++core) CPU_SET(core, &allowed);
  return allowed;
}

double share_of_cores(const cpu_set_t& own, std::span<const cpu_set_t> all_ranks) {
  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    const auto may_run_there = [core](const cpu_set_t& cores) { return CPU_ISSET(core, &cores); };
    if (may_run_there(own)) share += 1.0 / static_cast<double>(std::ranges::count_if(all_ranks, may_run_there));
  }
  // Thirds must add up to a whole.
  return std::round(share * CPU_SETSIZE) / CPU_SETSIZE;
}

void share_machine_with(std::span<const cpu_set_t> all_ranks) {
  gathered_share = share_of_cores(allowed_cores(), all_ranks);
}

double own_cores() {
  const cpu_set_t allowed = allowed_cores();
  const int ranks = this_process().ranks_on_machine;
  double cores = CPU_COUNT(&allowed);
  // Ranks that have not met know only that they cannot have more than the machine between them.
  if (ranks > 1) cores = std::min(cores, static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN)) / ranks);
  if (gathered_share > 0) cores = gathered_share;
  const std::optional<double> quota = read_group_limits().cores;
  return quota ? std::min(cores, std::ceil(*quota) / ranks) : cores;
}

int available_cores() { return std::max(static_cast<int>(own_cores()), 1); }

int team_size(int threads) {
  constexpr int max_threads = 1024;
  if (threads < 0 || threads > max_threads) {
    throw InputError(
        fmt::format("the number of threads must be 1 to {}, or 0 for all cores, not {}", max_threads, threads));
  }
  return threads == 0 ? available_cores() : threads;
}

Memory host_memory() {
  const std::int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::int64_t shared = std::min(physical, read_group_limits().bytes.value_or(physical));
  return within(address_space(), shared / this_process().ranks_on_machine, read_usage().resident);
}

Memory address_space() {
  constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
  const auto limit_of = [&](int resource) {
    rlimit own{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &own);
    return static_cast<std::int64_t>(std::min<rlim_t>(own.rlim_cur, unlimited));
  };
  const Usage usage = read_usage();
  return within(within({unlimited, unlimited}, limit_of(RLIMIT_AS), usage.mapped), limit_of(RLIMIT_DATA), usage.data);
}

}  // namespace wholestep::runtime
