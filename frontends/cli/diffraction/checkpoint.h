#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <vector>

#include "frontends/cli/diffraction/saved_work.h"

namespace wholestep::cli::diffraction {

/// The latest state of a refinement, and its file. Any thread may use it.
class Checkpoint {
 public:
  Checkpoint(const Job& job, std::filesystem::path file);

  /// Takes up what the file holds. It is an InputError if that is absent, damaged, or of other inputs or settings.
  void load();
  /// Empty, and absent, before the first step.
  [[nodiscard]] std::vector<bloch::Alignment> alignments() const;
  [[nodiscard]] std::optional<bloch::RefinementState> state() const;
  [[nodiscard]] int steps() const;

  /// Saves too, unless that would take more than a small share of the time since it last did.
  void record(int steps, const std::vector<bloch::Alignment>& alignments, const bloch::RefinementState& state);
  /// Saves what is not yet saved. Before the first step that is a start, which replaces no earlier file.
  void flush();

 private:
  void save();

  mutable std::mutex mutex_;
  std::filesystem::path file_;
  SavedWork work_;
  bool unsaved_ = false;
  Stopwatch since_saved_;
  double seconds_to_save_ = 0;
};

}  // namespace wholestep::cli::diffraction
