#pragma once

#include <nlohmann/json.hpp>

#include "frontends/io/crystal/experiment_folder.h"
#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {

/// Leaves the first three of the example's rotations.
inline const Arguments few_rotations{"--set", "blochwave.ignore_orientations=[3,4,5,6,7,8,9,10,11,12,13,14,15]"};

/// A folder that holds a copy of the quartz example, where the command runs and leaves its results in output/quartz.
class Laboratory {
 public:
  Laboratory();

  [[nodiscard]] std::filesystem::path input(std::string_view name) const { return folder_ / "quartz" / name; }
  [[nodiscard]] std::filesystem::path output(std::string_view name) const { return folder_ / "output/quartz" / name; }
  /// Replaces the first `old_text` in an input.
  void edit(std::string_view name, std::string_view old_text, std::string_view new_text) const;

  [[nodiscard]] Process start(const std::string& command, const Arguments& flags = {}) const {
    return {folder_.path(), Arguments{command, "quartz"} + flags};
  }
  [[nodiscard]] Outcome attempt(const std::string& command, const Arguments& flags = {}) const {
    return start(command, flags).wait();
  }
  /// Ends the test unless the command succeeds.
  Outcome run(const std::string& command, const Arguments& flags = {}) const;

  [[nodiscard]] nlohmann::json scores() const { return nlohmann::json::parse(read_text(output("scores.json"))); }
  [[nodiscard]] bloch::Structure refined() const {
    return io::read_structure(output("refined_structure.cif")).structure;
  }

 private:
  ScratchFolder folder_;
};

}  // namespace wholestep::testing
