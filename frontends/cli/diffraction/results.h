#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "frontends/cli/diffraction/job.h"
#include "frontends/cli/run/folder_lock.h"
#include "frontends/cli/run/interrupt.h"

namespace wholestep::cli::diffraction {

/// A job's output folder, for as long as it works. An interrupt ends the process at once, which is safe because every
/// file appears whole or not at all.
class Results {
 public:
  /// `names` are the files that may be written. It is an InputError if one is an input, or the folder cannot be had.
  /// `last_act` runs on an interrupt, on another thread.
  Results(const Job& job, const std::vector<std::string>& names, std::function<void()> last_act = {});

  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }

  /// Ends the work: says where the results are, and reports what --profile asks for.
  void finish() const;

 private:
  const Job& job_;
  std::filesystem::path folder_;
  FolderLock lock_;
  ExitOnInterrupt guard_;
};

[[nodiscard]] std::filesystem::path output_folder(const ExperimentOptions& options);

}  // namespace wholestep::cli::diffraction
