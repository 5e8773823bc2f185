#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "frontends/io/npz.h"

// Limits on what a command reads back from the files of an earlier one. Beyond them is an InputError that names the
// file.

namespace wholestep::cli {

/// Its arrays must fit in the memory of all the ranks.
[[nodiscard]] io::LazyNpz open_saved_arrays(const std::filesystem::path& file);

/// It must be shallow, since the library copies and prints by recursion. Bad syntax throws the library's exception.
[[nodiscard]] nlohmann::json parse_saved_json(const std::string& text, const std::filesystem::path& file);

}  // namespace wholestep::cli
