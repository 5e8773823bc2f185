#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

// What the packer tells the runner. For each case, the folder also holds NAME.ARCHITECTURE.wsx, and the elements of
// its arguments and then of its expected results, end to end, in NAME.data.

namespace wholestep::gpu_bundle {

struct KernelEntry {
  std::string name;
  int registers = 0;
  int shared_bytes = 0;
  int spilled_bytes = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelEntry, name, registers, shared_bytes, spilled_bytes)

struct CaseEntry {
  std::string name;
  double tolerance = 0;
  std::int64_t checkpoint_bytes = 0;
  /// By architecture.
  std::map<std::string, std::vector<KernelEntry>> kernels;

  [[nodiscard]] std::string program_file(const std::string& architecture) const {
    return name + "." + architecture + ".wsx";
  }
  [[nodiscard]] std::string data_file() const { return name + ".data"; }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseEntry, name, tolerance, checkpoint_bytes, kernels)

struct Manifest {
  static constexpr const char* file = "manifest.json";

  std::string version;
  std::vector<std::string> architectures;
  std::vector<CaseEntry> cases;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, version, architectures, cases)

}  // namespace wholestep::gpu_bundle
