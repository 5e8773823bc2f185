#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace wholestep::fuzz {

using Seeds = std::vector<std::string>;

/// A parser may refuse its input with an InputError. Any other end, a hang or a huge allocation is a finding.
struct Target {
  std::string_view name;
  void (*parse)(std::string_view input);
  /// Valid inputs to start from.
  Seeds (*seeds)();
};

[[nodiscard]] std::vector<Target> text_targets();
[[nodiscard]] std::vector<Target> case_targets();
[[nodiscard]] std::vector<Target> netcdf_targets();
[[nodiscard]] std::vector<Target> stored_format_targets();

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// A file in a scratch folder.
[[nodiscard]] std::filesystem::path scratch_file(std::string_view name);
/// One that now holds these bytes.
[[nodiscard]] std::filesystem::path file_with(std::string_view bytes, std::string_view name = "input");

/// The files with this extension anywhere below a folder of the project.
[[nodiscard]] std::vector<std::filesystem::path> samples_in(std::string_view folder, std::string_view extension);
[[nodiscard]] Seeds contents_of(const std::vector<std::filesystem::path>& files);

}  // namespace wholestep::fuzz
