#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <vector>

#include "frontends/workflows/diffraction/saved_work.h"

namespace wholestep::workflows::diffraction {

inline constexpr const char* state_file = "refinement_state.npz";

/// The latest state of a refinement, and its file. Any thread may use it.
class Checkpoint {
 public:
  Checkpoint(const Job& job, std::filesystem::path file);

  /// What the file is to this refinement, which may take `limit` steps, if the results beside it have these scores.
  [[nodiscard]] Assessment examine(int limit, const Json& scores) const;
  /// Takes up what the file holds. It is an InputError if that is absent, damaged, or of other inputs or settings.
  void load();
  /// Empty, and absent, before the first step.
  [[nodiscard]] std::vector<bloch::Alignment> alignments() const;
  [[nodiscard]] std::optional<bloch::RefinementState> state() const;
  [[nodiscard]] int steps() const;

  /// Collective. Saves too, if that is due.
  void record(int steps, const std::vector<bloch::Alignment>& alignments, const bloch::RefinementState& state);
  /// From now on, only `flush` saves.
  void keep_file() { keeps_file_ = true; }
  /// On the lead: saves what is not yet saved. Before the first step that is a start, which replaces no earlier file.
  void flush();

 private:
  void save();

  mutable std::mutex mutex_;
  std::filesystem::path file_;
  SavedWork work_;
  bool unsaved_ = false;
  bool keeps_file_ = false;
  SavePace pace_;
};

}  // namespace wholestep::workflows::diffraction
