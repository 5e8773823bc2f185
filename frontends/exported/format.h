#pragma once

#include <wholestep/exported.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "runtime/image.h"

namespace wholestep::exported {

/// All that an export holds.
struct Contents {
  ExportedProgram::Target target;
  std::vector<ExportedProgram::Value> arguments;
  std::vector<ExportedProgram::Value> results;
  /// What the function captured. The schedule takes these after the arguments.
  std::vector<Array> captured;
  /// Its objects are cubins, or one shared object for the CPU.
  runtime::Image image;
};

/// One line of JSON, and then the code and the arrays that it points into.
[[nodiscard]] std::string encode(Contents contents);
/// Throws an InputError if a field is missing or has no meaning.
[[nodiscard]] Contents decode(std::string_view bytes);

/// The file appears whole, by rename, or is left as it was.
void write_file(const std::filesystem::path& file, Contents contents);
/// Throws an InputError that says what is wrong with the file, without naming it.
[[nodiscard]] Contents read_file(const std::filesystem::path& file);

}  // namespace wholestep::exported
