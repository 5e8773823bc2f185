#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "frontends/cli/run/folder_lock.h"

namespace wholestep::cli {

enum class Output {
  history,
  final_fields,
  field_plot,
  trace_plot,
  poincare_plot,
  movie,
  profile_trace,
  summary,
  restart,
  gradient,
  gradient_plot,
  gradient_field_plot,
  fit_record,
  fit_values,
  fit_plot,
  fit_target_plot,
  fit_profile_trace,
  uq_record,
  uq_plot,
  uq_profile_trace,
};
using Outputs = std::vector<Output>;

/// The file that says which case an output belongs to; it may be that output. It is written first and removed last.
[[nodiscard]] Output witness_of(Output output);

[[nodiscard]] std::filesystem::path output_path(const std::filesystem::path& folder, const std::string& case_name,
                                                Output output);

/// One case's files in a folder, and the sole right to write them.
class OutputFolder {
 public:
  /// Creates the folder if need be. Throws an InputError if it cannot be written, or if another run has the right.
  OutputFolder(std::filesystem::path folder, std::string case_name);

  [[nodiscard]] std::filesystem::path path(Output output) const { return output_path(folder_, case_name_, output); }
  [[nodiscard]] bool has(Output output) const { return std::filesystem::exists(path(output)); }
  [[nodiscard]] Outputs existing(Outputs outputs) const;
  /// Those that exist, in the order given.
  void remove(const Outputs& outputs) const;
  /// Does what the destructor would, for a process that is about to end without unwinding.
  void remove_lock_file() const { lock_.remove_file(); }

 private:
  std::filesystem::path folder_;
  std::string case_name_;
  FolderLock lock_;
};

}  // namespace wholestep::cli
