#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include <doctest/doctest.h>
#include <wholestep/error.h>

#include "tests/support/scratch.h"

/// Checks the type of an error, and a part of its message.
#define CHECK_FAILS(expression, Type, text) CHECK_THROWS_WITH_AS((void)(expression), doctest::Contains(text), Type)

namespace wholestep::testing {

/// Runs `action` while no file can grow beyond `bytes`, which is how a full disk looks to a writer.
void with_disk_full_at(std::size_t bytes, const std::function<void()>& action);

/// Runs `action` in a child process, and sends it SIGKILL as soon as `ready` holds.
void kill_when(const std::function<bool()>& ready, const std::function<void()>& action);

/// What a shell command prints. It must succeed.
[[nodiscard]] std::string output_of(const std::string& command);

/// The names in a folder, hidden ones too, sorted and joined by spaces.
[[nodiscard]] std::string listing(const ScratchFolder& folder);

}  // namespace wholestep::testing
