#include "frontends/workflows/output/folder.h"

#include <fmt/core.h>
#include <unistd.h>
#include <wholestep/error.h>

#include <array>
#include <cerrno>

#include "frontends/workflows/common/ranks.h"

namespace wholestep::workflows {
namespace {

struct OutputKind {
  const char* suffix;
  Output witness;
  const char* prefix = "";
};

/// In the order of Output.
constexpr auto kinds = std::to_array<OutputKind>({
    {"_history.nc", Output::restart},
    {".repeated_history", Output::restart, "."},
    {"_traces.nc", Output::restart},
    {".repeated_traces", Output::restart, "."},
    {"_averages.nc", Output::restart},
    {"_averages.png", Output::restart},
    {"_profiles.png", Output::restart},
    {"_profile_maps.png", Output::restart},
    {"_spectra.png", Output::restart},
    {"_final.npz", Output::restart},
    {"_fields.png", Output::restart},
    {"_traces.png", Output::restart},
    {"_poincare.png", Output::restart},
    {"_movie.gif", Output::restart},
    {"_trace.json", Output::summary},
    {"_arrays.npz", Output::arrays},
    {"_run_log.json", Output::run_log},
    {"_summary.json", Output::summary},
    {"_restart.npz", Output::restart},
    {".checkpoint", Output::checkpoint, "."},
    {"_restart.npz", Output::restart_copy},
    {"_gradient.npz", Output::gradient},
    {"_gradient.png", Output::gradient},
    {"_gradient_maps.png", Output::gradient},
    {"_fit.json", Output::fit_record},
    {"_fit.npz", Output::fit_record},
    {"_fit.png", Output::fit_record},
    {"_fit_targets.png", Output::fit_record},
    {"_fit_maps.png", Output::fit_record},
    {"_fit_profiles.png", Output::fit_record},
    {"_fit_trace.json", Output::fit_record},
    {"_scan.json", Output::scan_record},
    {"_scan.nc", Output::scan_record},
    {"_scan_cases.npz", Output::scan_cases},
    {"_scan.png", Output::scan_record},
    {"_scan_trace.json", Output::scan_record},
    {"_modes.json", Output::modes_record},
    {"_modes.npz", Output::modes_record},
    {"_modes.png", Output::modes_record},
    {"_mode_fields.png", Output::modes_record},
    {"_modes_trace.json", Output::modes_record},
    {"_uq.json", Output::uq_record},
    {"_uq_samples.npz", Output::uq_samples},
    {"_uq.png", Output::uq_record},
    {"_uq_trace.json", Output::uq_record},
});
static_assert(kinds.size() == static_cast<std::size_t>(Output::uq_profile_trace) + 1);

const OutputKind& kind_of(Output output) { return kinds.at(static_cast<std::size_t>(output)); }

void make_folder_for(const std::filesystem::path& file) {
  const std::filesystem::path folder = std::filesystem::absolute(file).parent_path();
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) throw InputError(fmt::format("cannot write {}: {}", file.string(), error.message()));
}

/// A file is replaced by renaming another over it, which must not befall a device such as /dev/null.
void expect_room_for_file(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  const bool taken = std::filesystem::exists(status) && !std::filesystem::is_regular_file(status);
  if (taken || !path.has_filename()) {
    throw InputError(fmt::format("cannot write {}: an output must be an ordinary file", path.string()));
  }
}

}  // namespace

void expect_case_name(const std::string& name, const std::string& context) {
  if (!name.empty() && name.find('/') == std::string::npos && name.find('\0') == std::string::npos) return;
  throw InputError(context + " starts the names of files in the output folder, so it cannot be empty or hold a '/'");
}

std::filesystem::path OutputPaths::path(Output output) const {
  return elsewhere.contains(output) ? elsewhere.at(output) : path_in_folder(output);
}

std::filesystem::path OutputPaths::path_in_folder(Output output) const {
  return folder / (kind_of(output).prefix + case_name + kind_of(output).suffix);
}

Paths OutputPaths::existing(const Outputs& outputs) const {
  Paths paths;
  for (const Output output : outputs) {
    if (output != Output::checkpoint && has(output)) paths.push_back(path(output));
  }
  return paths;
}

Output OutputPaths::witness_of(Output output) const {
  if (output == Output::arrays && has_plain_arrays) return latest_restart();
  const Output witness = kind_of(output).witness;
  if (witness == output) return witness;
  // A run may have been asked for no summary.
  const bool by_restart = witness == Output::restart || (witness == Output::summary && !has(witness));
  return by_restart ? latest_restart() : witness;
}

void OutputPaths::expect_separate() const {
  for (const auto& entry : elsewhere) {
    const std::filesystem::path& file = entry.second;
    const auto expect_apart = [&](const std::filesystem::path& other, std::string_view what) {
      if (same_place(file, other)) throw InputError(fmt::format("cannot write {}: it is also {}", file.string(), what));
    };
    expect_room_for_file(file);
    expect_apart(folder, "the output folder");
    for (std::size_t index = 0; index < kinds.size(); ++index) {
      const auto other = static_cast<Output>(index);
      if (other == entry.first) continue;
      expect_apart(path_in_folder(other), "the path of another output");
      expect_apart(path(other), "the path of another output");
    }
  }
}

OutputFolder::OutputFolder(const OutputPaths& paths) : OutputPaths(paths), lock_(folder, case_name) {
  on_lead([&] {
    for (const auto& [output, file] : elsewhere) make_folder_for(file);
  });
}

void OutputFolder::remove(const Outputs& outputs) const {
  if (!is_lead()) return;
  for (const Output output : outputs) std::filesystem::remove(path(output));
}

}  // namespace wholestep::workflows
