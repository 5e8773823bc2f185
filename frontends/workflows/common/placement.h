#pragma once

#include <wholestep/compile.h>

#include <functional>
#include <string>

#include "frontends/workflows/common/reporter.h"

namespace wholestep::workflows {

/// What --device auto knows of a workflow's work.
struct Workload {
  /// Collective. The estimated time of its programs, if they were compiled so.
  std::function<double(const CompileOptions&)> seconds;
  /// An estimate of the memory that it needs; zero if there is none.
  double bytes = 0;
};

/// What a workflow's programs are compiled for, once --device and --arch are settled.
struct Placement {
  CompileOptions compile;
  /// For people: the hardware, and whether it was chosen for them.
  std::string description;

  /// The description, with the size of the team where there is one.
  [[nodiscard]] std::string running_with(int threads) const;
};

/// Collective. A device that was asked for and cannot be had is an InputError that says why.
[[nodiscard]] Placement place_to_run(const Options& options, const Workload& work, Reporter& reporter);

/// The same, except that what --arch names need not be in this machine.
[[nodiscard]] Placement place_to_compile(const Options& options, const Workload& work, Reporter& reporter);

/// Throws an InputError that names the flag, unless its value is absent or within these bounds.
void expect_between(std::string_view flag, std::optional<double> value, double lowest, double highest);
void expect_valid(const Options& options);

/// Calls `workflow(options, reporter)`. Only loading its programs shows for certain that a GPU can take it, so if one
/// that was chosen automatically cannot, it starts again on the CPU.
template <class Workflow>
auto on_a_device_that_works(Options options, const Observer& observer, const Workflow& workflow) {
  expect_valid(options);
  Reporter reporter(observer);
  try {
    return workflow(options, reporter);
  } catch (const DeviceError& error) {
    // The other ranks may have met no such error, and be waiting for this one.
    if (options.device || !options.arch.empty() || ranks::count() > 1) throw;
    reporter.warn(std::string("the GPU is not used: ") + error.what());
  }
  options.device = Device::cpu;
  return workflow(options, reporter);
}

}  // namespace wholestep::workflows
