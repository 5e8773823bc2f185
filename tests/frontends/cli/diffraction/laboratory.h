#pragma once

#include <nlohmann/json.hpp>

#include "frontends/io/crystal/experiment_folder.h"
#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {

/// Leaves the first three of the example's rotations.
inline const Arguments few_rotations{"--set", "blochwave.ignore_orientations=[3,4,5,6,7,8,9,10,11,12,13,14,15]"};

/// Steps of Adam, which also vary the thickness.
[[nodiscard]] Arguments adam_steps(std::int64_t steps);

/// A folder that holds a copy of the quartz example, where the command runs and leaves its results in output/quartz.
class Laboratory {
 public:
  explicit Laboratory(Arguments launcher = {});

  /// For all later commands.
  void set_launcher(const Arguments& launcher) { launcher_ = launcher; }

  [[nodiscard]] std::filesystem::path input(std::string_view name) const { return folder_ / "quartz" / name; }
  [[nodiscard]] std::filesystem::path output(std::string_view name) const { return folder_ / "output/quartz" / name; }
  /// Replaces the first `old_text` in an input.
  void edit(std::string_view name, std::string_view old_text, std::string_view new_text) const;

  [[nodiscard]] Process start(const std::string& command, const Arguments& flags = {},
                              Surroundings surroundings = {}) const {
    surroundings.launcher = launcher_;
    return {folder_.path(), Arguments{command, "quartz"} + flags, surroundings};
  }
  [[nodiscard]] Outcome attempt(const std::string& command, const Arguments& flags = {}) const {
    return start(command, flags).wait();
  }
  /// Ends the test unless the command succeeds.
  Outcome run(const std::string& command, const Arguments& flags = {}) const;

  /// In the state of a refinement, if there is one yet.
  [[nodiscard]] std::int64_t steps_saved() const;
  [[nodiscard]] nlohmann::json scores() const { return nlohmann::json::parse(read_text(output("scores.json"))); }
  [[nodiscard]] bloch::Structure refined() const {
    return io::read_structure(output("refined_structure.cif")).structure;
  }

 private:
  ScratchFolder folder_;
  Arguments launcher_;
};

}  // namespace wholestep::testing
