#pragma once

#include <string>
#include <string_view>

#include "frontends/io/config/document.h"

namespace wholestep::config {

/// With aliases and merge keys resolved. Bad syntax and repeated keys are an InputError with the file and the line.
[[nodiscard]] Document parse_yaml(std::string_view text, const std::string& file_name);

/// The names between the dots, which need no quotes whatever they hold. There are none if it is not a key.
[[nodiscard]] Path parse_yaml_path(std::string_view key);

/// The entries that put a value at a path. Text that is not YAML is one scalar.
[[nodiscard]] Document parse_yaml_value(const Path& path, std::string_view text, const std::string& origin);

/// An Untyped value as the type that `model` has, if it can be one. Any other is unchanged.
[[nodiscard]] Value typed_like(const Value& model, const Value& value);

}  // namespace wholestep::config
