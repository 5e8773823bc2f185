#include <doctest/doctest.h>
#include <sys/resource.h>

#include <atomic>
#include <fstream>
#include <map>
#include <thread>

#include "runtime/host.h"
#include "tests/support/child.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

namespace fs = std::filesystem;

runtime::GroupLimits limits_in(const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    write_text(root / name, text + "\n");
  }
  return runtime::read_group_limits(root.path());
}

TEST_CASE("the tightest limits of nested control groups are found, in version 1") {
  const runtime::GroupLimits limits =
      limits_in({{"proc/self/cgroup", "5:cpuset:/other\n4:memory:/job/step\n3:cpu,cpuacct:/job/step\n0::/"},
                 {"proc/self/mountinfo",
                  "37 36 0:33 / /sys/fs/cgroup/cpu,cpuacct rw shared:7 - cgroup cgroup rw,cpu,cpuacct\n"
                  "38 36 0:34 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
                  "39 36 0:35 / /cgroup/memory rw - cgroup cgroup rw,memory"},
                 {"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "250000"},
                 {"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000"},
                 {"sys/fs/cgroup/cpu,cpuacct/job/step/cpu.cfs_quota_us", "-1"},
                 {"sys/fs/cgroup/cpu,cpuacct/job/step/cpu.cfs_period_us", "100000"},
                 {"cgroup/memory/memory.limit_in_bytes", "9223372036854771712"},
                 {"cgroup/memory/job/memory.limit_in_bytes", "5000"},
                 {"cgroup/memory/job/step/memory.limit_in_bytes", "7000"}});
  CHECK(limits.cores == 2.5);
  CHECK(limits.bytes == 5000);
}

TEST_CASE("the limits of control groups are found in a container, and in version 2") {
  const runtime::GroupLimits contained =
      limits_in({{"proc/self/cgroup", "4:memory:/docker/f00d/inner"},
                 {"proc/self/mountinfo", "39 36 0:35 /docker/f00d /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory"},
                 {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9000"},
                 {"sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "3000"}});
  CHECK_FALSE(contained.cores);
  CHECK(contained.bytes == 3000);

  const runtime::GroupLimits unified = limits_in({{"proc/self/cgroup", "0::/job/step"},
                                                  {"sys/fs/cgroup/job/cpu.max", "max 100000"},
                                                  {"sys/fs/cgroup/job/memory.max", "4000"},
                                                  {"sys/fs/cgroup/job/step/cpu.max", "50000 100000"},
                                                  {"sys/fs/cgroup/job/step/memory.max", "max"}});
  CHECK(unified.cores == 0.5);
  CHECK(unified.bytes == 4000);
}

cpu_set_t cores(int first, int count) {
  cpu_set_t set{};
  for (int core = first; core < first + count; ++core) CPU_SET(core, &set);
  return set;
}

TEST_CASE("ranks divide the cores that they have in common") {
  const auto share_of_first = [](const std::vector<cpu_set_t>& all) { return runtime::share_of_cores(all[0], all); };
  CHECK(share_of_first({cores(0, 4), cores(4, 4)}) == 4);
  CHECK(share_of_first(std::vector(3, cores(8, 6))) == 2);
  CHECK(share_of_first({cores(0, 16), cores(16, 16), cores(0, 16)}) == 8);
  CHECK(share_of_first(std::vector(4, cores(0, 2))) == 0.5);
}

// The sanitizers map terabytes, and allow no threads after a fork.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

/// Large enough for the team and for OpenBLAS.
const Shape batch{2, 128, 128};

/// Each step is a product with the identity.
Tensor unchanged(const Tensor& x, const Tensor& identity, const Tensor& steps) {
  return scan(steps, x, [&](const Tensor& y) { return matmul(y, identity); });
}

void allow_address_space(std::int64_t more_bytes) {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit{static_cast<rlim_t>(pages * 4096 + more_bytes), RLIM_INFINITY};
  setrlimit(RLIMIT_AS, &limit);
}

TEST_CASE("OpenBLAS starts no thread, and a limit on address space is met or reported") {
  const Tensor x = random_array(DType::float64, batch, 1);
  const auto status_with = [&](std::int64_t more_bytes, int threads) {
    return finish(start([&] {
      allow_address_space(more_bytes);
      try {
        const Tensor y = compile(unchanged, {.threads = threads})(x, eye(128), 20);
        const auto running = std::distance(fs::directory_iterator("/proc/self/task"), {});
        return relative_error(y, x) == 0 && running <= threads ? 0 : 1;
      } catch (const MemoryError&) {
        return 2;
      }
    }));
  };
  CHECK(status_with(std::int64_t{1} << 40, 1) == 0);
  // There is room for one of its buffers, and for a few of the threads.
  CHECK(status_with(400 << 20, 200) == 0);
  // Now for none, unless an earlier test in this process has loaded the library.
  CHECK(status_with(100 << 20, 1) % 2 == 0);
}

TEST_CASE("a child that is forked while programs run and compile can do both") {
  const Tensor x = random_array(DType::float64, batch, 1);
  const Tensor identity = eye(128);
  const auto program = compile(unchanged, {.threads = 2});
  const auto compiles = [&] {
    return compile([](const Tensor& y) { return sum(y); }, {.threads = 1, .cache = false})(identity).item() == 128;
  };
  std::atomic<int> runs = 0;
  const std::jthread running([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++runs) std::ignore = program(x, identity, 50);
  });
  const std::jthread compiling([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) std::ignore = compiles();
  });
  for (int round = 0; round < 4; ++round) {
    while (runs < round) std::this_thread::yield();
    REQUIRE(finish(start([&] { return relative_error(program(x, identity, 2), x) == 0 && compiles() ? 0 : 1; })) == 0);
  }
}

#endif

}  // namespace
}  // namespace wholestep::testing
