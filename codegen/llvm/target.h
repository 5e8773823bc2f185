#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/plan.h"

namespace wholestep::codegen::llvm {

/// An x86-64 processor to compile for.
struct Target {
  std::string cpu;
  /// The instruction set extensions that it has ("+avx2") or lacks ("-avx512f"), sorted.
  std::vector<std::string> features;
  ir::Machine machine;

  Target(std::string cpu_name, std::vector<std::string> cpu_features);
  [[nodiscard]] static const Target& host();
  /// One of the levels x86-64, x86-64-v2, -v3 and -v4. Throws an InputError for any other name.
  [[nodiscard]] static Target named(std::string_view level);

  [[nodiscard]] bool has(std::string_view feature) const;
  /// The widest vector that it computes with.
  [[nodiscard]] int register_bytes() const;
  /// Everything here, and the version of LLVM. Code is interchangeable only between equal fingerprints.
  [[nodiscard]] std::string fingerprint() const;
};

}  // namespace wholestep::codegen::llvm
