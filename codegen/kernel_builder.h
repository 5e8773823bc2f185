#pragma once

#include <functional>
#include <map>
#include <vector>

#include "codegen/routine_builder.h"
#include "ir/plan.h"

namespace wholestep::codegen {

/// Collects tables, routines and kernels, keeping one of each.
class ModuleBuilder {
 public:
  int add(Array table);
  int add(Routine routine);
  int add(Kernel kernel);
  [[nodiscard]] Module finish() && { return std::move(module_); }

 private:
  Module module_;
  std::map<Routine, int> routines_;
  std::map<Kernel, int> kernels_;
};

/// Builds one kernel as a sequence of routines.
class KernelBuilder {
 public:
  KernelBuilder(ModuleBuilder& module, const ir::Machine& machine, const Crew& crew, Shape grid)
      : module_(module), machine_(machine), crew_(crew), grid_(std::move(grid)) {}

  [[nodiscard]] const ir::Machine& machine() const { return machine_; }
  [[nodiscard]] int lanes() const { return crew_.lanes; }
  [[nodiscard]] int workers() const { return crew_.workers; }

  /// Room for `length` values in each lane. Entry i of a lane is at i * lanes + lane.
  Storage scratch(DType dtype, std::int64_t length);
  Storage table(const std::vector<double>& values, DType dtype);

  /// Appends the routine that `build` makes. Routines that are appended meanwhile come before it.
  void routine(const std::function<void(RoutineBuilder&)>& build) { routine(crew_, build); }
  /// Likewise with other lanes than the kernel's, on the CPU, and from so many tiles before a thread's first.
  void routine(const Crew& crew, const std::function<void(RoutineBuilder&)>& build, std::int64_t warm_up = 0);
  /// Adds a routine that only prefetches one buffer, wherever it will do most good.
  void prefetch(const std::function<void(RoutineBuilder&)>& build);

  /// Drops the work that reaches no buffer, places the scratch memory, and returns the kernel's number in the module.
  int finish() &&;

 private:
  ModuleBuilder& module_;
  ir::Machine machine_;
  Crew crew_;
  Shape grid_;
  std::vector<std::int64_t> scratch_bytes_;
  std::vector<Draft> drafts_;
  std::vector<Draft> prefetches_;
};

/// The offset of entry `i` of each lane in scratch memory.
[[nodiscard]] inline Index in_scratch(const RoutineBuilder& builder, const Index& i) {
  return i * builder.lanes() + builder.lane();
}

}  // namespace wholestep::codegen
