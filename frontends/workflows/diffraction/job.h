#pragma once

#include <wholestep/experiment.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/bloch/experiment.h"
#include "frontends/io/crystal/experiment_folder.h"
#include "frontends/workflows/common/claim.h"
#include "frontends/workflows/common/placement.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/common/storage.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::workflows::diffraction {

/// What every workflow starts from: the inputs, checked against each other and placed on a device.
class Job {
 public:
  Job(Experiment source, const Options& options, Reporter& reporter);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Reporter& reporter() const { return reporter_; }
  [[nodiscard]] const io::ExperimentFolder& inputs() const { return source_.inputs; }
  [[nodiscard]] DType precision() const { return source_.precision; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const bloch::Experiment& experiment() const { return experiment_; }
  [[nodiscard]] const bloch::Settings& settings() const { return experiment_.settings(); }
  [[nodiscard]] std::filesystem::path output_dir() const;
  [[nodiscard]] Costs costs() const;

 private:
  Experiment source_;
  const Options& options_;
  Reporter& reporter_;
  Placement placement_;
  bloch::Experiment experiment_;
};

/// A job's output folder, for as long as it works. It may be ended at any moment, because every file appears whole or
/// not at all.
class JobFolder {
 public:
  /// Gives the files that may be written, once the folder is locked.
  using Survey = std::function<std::vector<FileGroup>(const std::filesystem::path& folder)>;

  /// It is an InputError if the folder cannot be had, or if a Claim to those files is refused. See Stoppable::Keep.
  JobFolder(
      const Job& job, const Survey& survey,
      const std::function<std::string(Standing)>& keep = [](Standing) { return ""; });

  /// Of the first group.
  [[nodiscard]] Standing standing() const { return claim_.standing(); }
  [[nodiscard]] const Stoppable& stoppable() const { return stoppable_; }
  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }

  /// Ends the work: writes any profile, and adds the time and the place of the results to `findings`.
  [[nodiscard]] Result conclude(const std::string& findings) const;

 private:
  const Job& job_;
  std::filesystem::path folder_;
  FolderLock lock_;
  std::vector<FileGroup> groups_;
  Claim claim_;
  Stoppable stoppable_;
};

/// Files that are moved aside, unless they may stay or be replaced.
[[nodiscard]] FileGroup kept_unless(bool is_free, Paths files);

[[nodiscard]] std::filesystem::path output_folder(const Experiment& source, const Options& options);

}  // namespace wholestep::workflows::diffraction
