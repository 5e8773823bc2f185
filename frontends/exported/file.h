#pragma once

#include <filesystem>

#include "frontends/exported/contents.h"

namespace wholestep::exported {

/// The file appears whole, by rename, or is left as it was.
void write_file(const std::filesystem::path& file, Contents contents);
/// Throws an InputError that says what is wrong with the file, without naming it.
[[nodiscard]] Contents read_file(const std::filesystem::path& file);

}  // namespace wholestep::exported
