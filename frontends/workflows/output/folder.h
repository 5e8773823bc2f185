#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "frontends/workflows/common/claim.h"
#include "frontends/workflows/output/restart.h"

namespace wholestep::workflows {

enum class Output {
  history,
  /// Where a run that repeats a finished one keeps its history, until it has finished too.
  repeated_history,
  traces,
  repeated_traces,
  averages,
  average_plot,
  profile_plot,
  profile_map_plot,
  spectrum_plot,
  final_fields,
  field_plot,
  trace_plot,
  poincare_plot,
  movie,
  profile_trace,
  arrays,
  run_log,
  summary,
  restart,
  /// The restart file under a hidden name, for a run that is to leave none in the folder. Where both exist, this is
  /// the one that goes with the history.
  checkpoint,
  /// The restart file at a path of its own.
  restart_copy,
  gradient,
  gradient_plot,
  gradient_field_plot,
  fit_record,
  fit_values,
  fit_plot,
  fit_target_plot,
  fit_field_plot,
  fit_profile_plot,
  fit_profile_trace,
  scan_record,
  scan_table,
  /// Those of a scan that has not finished.
  scan_cases,
  scan_plot,
  scan_profile_trace,
  modes_record,
  modes_arrays,
  modes_plot,
  mode_field_plot,
  modes_profile_trace,
  uq_record,
  /// Those of a study that has not finished.
  uq_samples,
  uq_plot,
  uq_profile_trace,
};
using Outputs = std::vector<Output>;
/// The outputs that have paths of their own, in place of those in the folder.
using Relocations = std::map<Output, std::filesystem::path>;

/// Throws an InputError, which starts with `context`, unless files that are named so stay in their folder.
void expect_case_name(const std::string& name, const std::string& context);

[[nodiscard]] inline bool is_restart(Output output) {
  return output == Output::restart || output == Output::checkpoint || output == Output::restart_copy;
}

/// Where the files of one case are.
struct OutputPaths {
  std::filesystem::path folder = "output";
  std::string case_name;
  Relocations elsewhere;
  /// Several checks ask about the same restart file, which is costly to verify.
  std::shared_ptr<RestartCache> restarts;
  /// Whether the file of arrays holds nothing else, so that the restart file has to say whose it is.
  bool has_plain_arrays = false;

  [[nodiscard]] std::filesystem::path path(Output output) const;
  [[nodiscard]] std::filesystem::path path_in_folder(Output output) const;
  [[nodiscard]] bool has(Output output) const { return std::filesystem::exists(path(output)); }
  /// Those that exist, but for the hidden checkpoint.
  [[nodiscard]] Paths existing(const Outputs& outputs) const;
  /// The restart file or the checkpoint, whichever goes with the history.
  [[nodiscard]] Output latest_restart() const { return has(Output::checkpoint) ? Output::checkpoint : Output::restart; }
  /// As `read_restart`.
  [[nodiscard]] Restart restart(Output output) const { return restarts->read(path(output)); }
  /// The file that says which case an output belongs to; it may be that output. It is written first and removed last.
  [[nodiscard]] Output witness_of(Output output) const;
  /// For Claim::Terms.
  [[nodiscard]] std::filesystem::path shelf() const { return folder / (case_name + "_earlier_"); }

  /// Throws an InputError if an output would take the place of another, or of anything but a file.
  void expect_separate() const;
};

/// Those, with the sole right to write them.
class OutputFolder : public OutputPaths {
 public:
  /// Creates folders if need be. Throws an InputError if one cannot be written, or if another run has the right.
  explicit OutputFolder(const OutputPaths& paths);

  /// The lead removes those that exist, in the order given.
  void remove(const Outputs& outputs) const;
  [[nodiscard]] const FolderLock& lock() const { return lock_; }

 private:
  FolderLock lock_;
};

}  // namespace wholestep::workflows
