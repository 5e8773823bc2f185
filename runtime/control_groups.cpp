#include "runtime/host.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace wholestep::runtime {
namespace {

namespace fs = std::filesystem;

bool lists(const std::string& names, const std::string& name) {
  return ("," + names + ",").find("," + name + ",") != std::string::npos;
}

/// A container's mount shows only the groups from its own downwards.
struct Mount {
  fs::path top_group;
  fs::path folder;
};

/// Of the hierarchy of version 1 that has this controller, or of version 2 if none is named.
Mount find_mount(const fs::path& root, const std::string& controller) {
  Mount mount{"/", fs::path("/sys/fs/cgroup") / controller};
  std::ifstream table(root / "proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    // Each line is "id parent device top folder options... - type source options".
    std::string skipped;
    std::string type;
    std::string options;
    std::istringstream(line.substr(line.find(" - ") + 1)) >> skipped >> type >> skipped >> options;
    if (controller.empty() ? type != "cgroup2" : type != "cgroup" || !lists(options, controller)) continue;
    std::istringstream(line) >> skipped >> skipped >> skipped >> mount.top_group >> mount.folder;
  }
  return mount;
}

/// The folders of this process's groups and of their ancestors, any of which may set a limit.
std::vector<fs::path> folders_of_groups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream list(root / "proc/self/cgroup");
  for (std::string line; std::getline(list, line);) {
    // Each line is "number:controllers:path", and version 2 names no controllers.
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    const std::string controllers = line.substr(first, second - first);
    if (!controllers.empty() && !lists(controllers, controller)) continue;
    const Mount mount = find_mount(root, controllers.empty() ? "" : controller);
    folders.push_back(root / mount.folder.relative_path());
    for (const fs::path& part : fs::path(line.substr(second + 1)).lexically_relative(mount.top_group)) {
      if (part == "..") break;
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

/// A group with no limit has "max" or -1 in the place of a number.
template <class Number>
void tighten(std::optional<Number>& limit, Number found) {
  if (found > 0) limit = std::min(limit.value_or(found), found);
}

}  // namespace

GroupLimits read_group_limits(const fs::path& root) {
  GroupLimits limits;
  for (const fs::path& group : folders_of_groups(root, "cpu")) {
    double quota = 0;
    double period = 0;
    std::ifstream(group / "cpu.max") >> quota >> period;
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
    if (period > 0) tighten(limits.cores, quota / period);
  }
  for (const fs::path& group : folders_of_groups(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      if (std::int64_t bytes = 0; std::ifstream(group / file) >> bytes) tighten(limits.bytes, bytes);
    }
  }
  return limits;
}

}  // namespace wholestep::runtime
