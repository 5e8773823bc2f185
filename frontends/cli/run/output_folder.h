#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/cli/run/claim.h"
#include "frontends/cli/run/folder_lock.h"

namespace wholestep::cli {

enum class Output {
  history,
  /// Where a run that repeats a finished one keeps its history, until it has finished too.
  repeated_history,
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
  fit_profile_trace,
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

[[nodiscard]] std::filesystem::path output_path(const std::filesystem::path& folder, const std::string& case_name,
                                                Output output);

/// The restart file or the checkpoint, whichever goes with the history.
[[nodiscard]] Output latest_restart(const std::filesystem::path& folder, const std::string& case_name);

[[nodiscard]] inline bool is_restart(Output output) {
  return output == Output::restart || output == Output::checkpoint || output == Output::restart_copy;
}

/// Throws an InputError if an output would take the place of another, of the deck or of anything but a file. Only a
/// restart file may take that of the restart input.
void expect_separate_paths(const std::filesystem::path& folder, const std::string& case_name,
                           const Relocations& elsewhere, const std::filesystem::path& deck,
                           const std::optional<std::filesystem::path>& restart_input);

/// One case's files in a folder, and the sole right to write them.
class OutputFolder {
 public:
  /// Creates folders if need be. Throws an InputError if one cannot be written, or if another run has the right.
  OutputFolder(std::filesystem::path folder, std::string case_name, Relocations elsewhere = {});

  [[nodiscard]] std::filesystem::path path(Output output) const;
  /// The file that says which case an output belongs to; it may be that output. It is written first and removed last.
  [[nodiscard]] Output witness_of(Output output) const;
  /// For Claim::Terms.
  [[nodiscard]] std::filesystem::path shelf() const { return folder_ / (case_name_ + "_earlier_"); }
  [[nodiscard]] bool has(Output output) const { return std::filesystem::exists(path(output)); }
  [[nodiscard]] Outputs existing(Outputs outputs) const;
  /// Those that exist, in the order given.
  void remove(const Outputs& outputs) const;
  /// Does what the destructor would, for a process that is about to end without unwinding.
  void remove_lock_file() const { lock_.remove_file(); }

 private:
  std::filesystem::path folder_;
  std::string case_name_;
  Relocations elsewhere_;
  FolderLock lock_;
};

}  // namespace wholestep::cli
