#pragma once

#include <wholestep/compile.h>

#include <string>

#include "frontends/cli/options.h"

namespace wholestep::cli {

struct Case;

/// What --device auto knows of a command's work.
struct Workload {
  /// For people, such as "4096 cells".
  std::string size;
  /// Of the arrays that a typical kernel works on.
  double elements = 0;
  /// See Equations::iterates.
  bool iterates = false;
  /// An estimate of the memory that it needs; zero if there is none.
  double bytes = 0;
};

/// Of each rank.
[[nodiscard]] Workload workload_of(const Case& setup);

/// What a command's programs are compiled for, once --device and --arch are settled.
struct Placement {
  CompileOptions compile;
  /// For people: the hardware, and whether it was chosen for them.
  std::string description;

  /// As --device spells it.
  [[nodiscard]] std::string device_name() const;
  /// The description, with the size of the team where there is one.
  [[nodiscard]] std::string running_with(int threads) const;
};

/// Collective. A device that was asked for and cannot be had is an InputError that says why.
[[nodiscard]] Placement place_to_run(const CommonOptions& options, const Workload& work);

/// The same, except that what --arch names need not be in this machine.
[[nodiscard]] Placement place_to_compile(const CommonOptions& options, const Workload& work);

}  // namespace wholestep::cli
