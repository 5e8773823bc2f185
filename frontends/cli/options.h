#pragma once

#include <wholestep/compile.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace wholestep::cli {

enum class ExitStatus : int { success = 0, failure = 1, bad_input = 2, interrupted = 130 };

/// The flags of every command that computes.
struct CommonOptions {
  /// Each is "table.key=value".
  std::vector<std::string> overrides;
  /// "auto", "cpu" or "cuda".
  std::string device = "auto";
  /// Its device is not yet chosen: programs take their options from a Placement.
  CompileOptions compile;
  bool quiet = false;
};

/// All that decides which case is meant, and where its files are. Each command offers the flags that it has a use for.
struct DeckOptions : CommonOptions {
  std::filesystem::path deck;
  std::optional<std::filesystem::path> output_dir;
  std::optional<std::string> case_name;
  /// How many ranks lie along each axis of the grid; empty to have that chosen.
  Shape process_grid;
  /// The names of the flags given that stand for keys of DRBX's format. Their values are among the overrides.
  std::vector<std::string> drbx_flags;
};

/// The flags of every command that takes a deck and writes results.
struct OutputOptions : DeckOptions {
  bool overwrite = false;
  bool resume = false;
};

struct RunOptions : OutputOptions {
  bool verbose = false;
  bool dry_run = false;
};

/// The flags of grad, fit and uq.
struct StudyOptions : OutputOptions {
  /// "auto", "forward" or "reverse".
  std::string mode = "auto";
};

struct GradientRequest {
  std::string of;
  std::vector<std::string> with_respect_to;
};

struct GradOptions : StudyOptions {
  GradientRequest gradient;
};

struct AheadOfTimeOptions : DeckOptions {
  /// Empty to compile for `run`, and otherwise as `grad` will be given it.
  GradientRequest gradient;
  std::string mode = "auto";
  std::optional<std::filesystem::path> export_file;
};

struct InspectOptions : DeckOptions {
  std::optional<std::string> dump;
};

}  // namespace wholestep::cli
