#pragma once

#include <wholestep/case.h>

#include <CLI/CLI.hpp>

namespace wholestep::cli {

/// What the commands that compute have in common.
struct Flags {
  Options options;
  /// Each is "table.key=value".
  std::vector<std::string> overrides;
  bool quiet = false;

  [[nodiscard]] Verbosity verbosity() const { return quiet ? Verbosity::quiet : Verbosity::summary; }
};

/// --set, for keys of `subject`.
void add_overrides(CLI::App& command, Flags& flags, const std::string& subject);
/// --output-dir, --case-name and --overwrite, for results that are named after `source`.
void add_output_flags(CLI::App& command, Flags& flags, const std::string& source);
/// --precision, with the name that it is given.
void add_precision(CLI::App& command, const std::function<void(const std::string&)>& set, const std::string& help);
/// --device, --arch, --threads, --profile and --quiet.
void add_machine_flags(CLI::App& command, Flags& flags);
CLI::Option* add_resume(CLI::App& command, Flags& flags, const std::string& help);

// Each adds some commands, which run when they have been parsed.
void add_deck_commands(CLI::App& app);
void add_geometry_command(CLI::App& app);
void add_diffraction_commands(CLI::App& app);
/// `init`, `devices` and `cache`.
void add_utility_commands(CLI::App& app);

}  // namespace wholestep::cli
