#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <wholestep/derivatives.h>
#include <wholestep/system.h>

// What every workflow takes and gives. None prints, handles a signal or ends the process. Under MPI each is collective:
// every rank makes the same call and gets the same result, and rank 0 writes the files.

namespace wholestep {

/// Each stands for the command's flag of that name, which is what messages call it. A workflow ignores those that it
/// has no use for.
struct Options {
  /// By default the deck's own choice, or else "output"; for an experiment, a folder of its name in that.
  std::optional<std::filesystem::path> output_dir;
  /// What the names of a case's files start with, in place of its own name.
  std::optional<std::string> case_name;
  /// Starts afresh, and replaces whatever results are there. An input is never replaced.
  bool overwrite = false;
  /// Goes on from what the output folder holds, even if that had finished or some settings have changed.
  bool resume = false;
  /// By default a GPU if one works and the case gains from it, and otherwise the CPU.
  std::optional<Device> device;
  /// These three are those of CompileOptions.
  std::string arch;
  int threads = 0;
  bool profile = false;
  /// The bytes that reverse mode may keep; 0 for a quarter of the device's.
  std::int64_t memory = 0;
  /// How to differentiate; by default whichever way is cheaper.
  std::optional<Mode> mode;
  /// How many ranks lie along each axis of the grid; by default so that the halos are smallest.
  Shape ranks;
};

using Diagnostics = std::map<std::string, double>;

/// A state of a run that goes into its history. Under MPI the fields may be scattered.
struct Frame {
  std::int64_t step = 0;
  double time = 0;
  NamedTensors fields;
  Diagnostics diagnostics;
  NamedTensors profiles;
};

struct Progress {
  /// What is counted, such as "step" or "sample".
  std::string unit;
  /// The count when this call took up the work, the count now, and that at the end.
  std::int64_t first = 0;
  std::int64_t done = 0;
  std::int64_t last = 0;
  /// Since `first`.
  double seconds = 0;
  /// Such as "loss 0.1".
  std::string remark;
  /// Set in one more report, however the work ends.
  bool is_over = false;
};

/// Hears of a workflow as it goes. It is called from one thread at a time, which is not always the caller's. An
/// exception from it ends the workflow. Under MPI, only `frame` and `wants_stop` may throw on some ranks and not on
/// all.
struct Observer {
  /// Saves what can be saved and unlocks the folder, for a process that is about to end without unwinding. It may be
  /// called from any thread, on rank 0, and returns what to tell the user.
  using Rescue = std::function<std::string()>;

  /// Something that a user would like to know, such as the device that was chosen.
  std::function<void(const std::string& line)> note = [](const auto&) {};
  std::function<void(const std::string& message)> warning = [](const auto&) {};
  /// The end of one stage of a run, such as "compilation".
  std::function<void(const std::string& stage, const std::string& message)> stage = [](const auto&, const auto&) {};
  std::function<void(const Progress&)> progress = [](const auto&) {};
  std::function<void(const Frame&)> frame = [](const auto&) {};
  /// Asked between chunks of steps, iterations and batches. Work that is stopped is continued by the same call.
  std::function<bool()> wants_stop = [] { return false; };
  /// Compiling, or one gradient, may last long with nobody to ask `wants_stop`. Such work offers a rescue beforehand,
  /// and an empty one when that no longer holds.
  std::function<void(const Rescue&)> offer_rescue = [](const auto&) {};
};

/// The observer has stopped a workflow that has no result to give. The message says what was kept.
class Interrupted : public Error {
 public:
  using Error::Error;
};

struct ProgramReport {
  std::string purpose;
  Report report;
};

/// What this process has spent, and on what.
struct Costs {
  Device device = Device::cpu;
  int threads = 0;
  /// The ranks along each axis, if they share the grid.
  Shape process_grid;
  std::vector<ProgramReport> programs;
  double compile_seconds = 0;
  double stepping_seconds = 0;
  double total_seconds = 0;
};

struct Result {
  /// For people: what the command prints.
  std::string summary;
  /// Likewise the tables that Options::profile asks for.
  std::string profile;
  /// Those that hold the results.
  std::vector<std::filesystem::path> files;
  /// All that the observer was given.
  std::vector<std::string> warnings;
  Costs costs;
};

}  // namespace wholestep
