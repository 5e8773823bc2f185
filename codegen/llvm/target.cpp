#include "codegen/llvm/target.h"

#include <fmt/format.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

#include <algorithm>
#include <sstream>

namespace wholestep::codegen::llvm {
namespace {

std::string take(char* message) {
  std::string text = message;
  LLVMDisposeMessage(message);
  return text;
}

Target detect_host() {
  std::vector<std::string> features;
  std::istringstream list(take(LLVMGetHostCPUFeatures()));
  for (std::string feature; std::getline(list, feature, ',');) features.push_back(feature);
  return {take(LLVMGetHostCPUName()), std::move(features)};
}

}  // namespace

Target::Target(std::string cpu_name, std::vector<std::string> cpu_features)
    : cpu(std::move(cpu_name)), features(std::move(cpu_features)) {
  std::ranges::sort(features);
  machine = {.vector_bytes = register_bytes(), .vector_registers = register_bytes() == 64 ? 32 : 16, .fma = has("fma")};
}

const Target& Target::host() {
  static const Target target = detect_host();
  return target;
}

Target Target::named(std::string_view level) {
  using Names = std::vector<std::string>;
  const std::vector<std::pair<std::string, Names>> levels{
      {"x86-64", {"+sse", "+sse2"}},
      {"x86-64-v2", {"+cx16", "+popcnt", "+sahf", "+sse3", "+sse4.1", "+sse4.2", "+ssse3"}},
      {"x86-64-v3", {"+avx", "+avx2", "+bmi", "+bmi2", "+f16c", "+fma", "+lzcnt", "+movbe"}},
      {"x86-64-v4", {"+avx512bw", "+avx512cd", "+avx512dq", "+avx512f", "+avx512vl"}}};
  Names features;
  for (const auto& [name, added] : levels) {
    features = ir::joined(features, added);
    if (name == level) return {name, features};
  }
  throw InputError(
      fmt::format("the CPU architecture '{}' is not known; these are: x86-64, x86-64-v2, x86-64-v3, x86-64-v4", level));
}

bool Target::has(std::string_view feature) const {
  return std::ranges::binary_search(features, fmt::format("+{}", feature));
}

int Target::register_bytes() const {
  if (has("avx512f") && has("avx512dq")) return 64;
  return has("avx2") && has("fma") ? 32 : 16;
}

std::string Target::fingerprint() const {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return fmt::format("LLVM {}.{}.{} {} {} vectors={}x{} fma={} tiles={} bounds={}", major, minor, patch, cpu,
                     fmt::join(features, ","), machine.vector_registers, machine.vector_bytes, machine.fma,
                     machine.least_tiled_bytes, machine.checks_bounds);
}

}  // namespace wholestep::codegen::llvm
