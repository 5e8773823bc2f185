#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "frontends/cli/diffraction/job.h"
#include "frontends/cli/run/claim.h"
#include "frontends/cli/run/folder_lock.h"
#include "frontends/cli/run/interrupt.h"

namespace wholestep::cli::diffraction {

/// A job's output folder, for as long as it works. An interrupt ends the process at once, which is safe because every
/// file appears whole or not at all.
class Results {
 public:
  /// Gives the files that may be written, once the folder is locked.
  using Survey = std::function<std::vector<Holding>(const std::filesystem::path& folder)>;

  /// It is an InputError if the folder cannot be had, or if a Claim to those files is refused. `last_act` runs on an
  /// interrupt, on another thread.
  Results(const Job& job, const Survey& survey, std::function<void(Standing)> last_act = {});

  /// Of the first holding.
  [[nodiscard]] Standing standing() const { return claim_.standing(); }
  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }

  /// Ends the work: says where the results are, and reports what --profile asks for.
  void finish() const;

 private:
  const Job& job_;
  std::filesystem::path folder_;
  FolderLock lock_;
  Claim claim_;
  ExitOnInterrupt guard_;
};

/// Files that are moved aside, unless they may stay or be replaced.
[[nodiscard]] Holding kept_unless(bool is_free, Paths files);

[[nodiscard]] std::filesystem::path output_folder(const ExperimentOptions& options);

}  // namespace wholestep::cli::diffraction
