#pragma once

#include <wholestep/stopwatch.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "frontends/io/config/config.h"
#include "frontends/io/lazy_array.h"
#include "frontends/io/npz.h"

namespace wholestep::workflows {

// What all the files that record work have in common.

using config::Settings;
using Json = nlohmann::ordered_json;

/// Each of `ours` that `theirs` does not share, as in "mesh.nx is 32 there and 64 here".
[[nodiscard]] std::vector<std::string> differences(const Settings& theirs, const Settings& ours);
/// Recorded only where a program has chosen one.
inline constexpr const char* integrator_key = "the integrator";
inline constexpr const char* goal_key = "the goal";

[[nodiscard]] std::string json_text(const Json& json);
/// Atomically.
void write_json(const std::filesystem::path& file, const Json& json);

/// Spaces out the saving of progress, so that it takes a small share of the time however slow the disk is.
class SavePace {
 public:
  explicit SavePace(double least_seconds = 0) : least_seconds_(least_seconds) {}

  [[nodiscard]] bool is_due() const { return since_.seconds() >= std::max(least_seconds_, cost_ / greatest_share); }

  template <class Save>
  void time(const Save& save) {
    const Stopwatch stopwatch;
    save();
    cost_ = stopwatch.seconds();
    since_ = {};
  }

 private:
  static constexpr double greatest_share = 0.02;

  double least_seconds_;
  double cost_ = 0;
  Stopwatch since_;
};

/// A chain of 64-bit XXH3 hashes, each the seed of the next.
class Checksum {
 public:
  Checksum& add(std::string_view text);
  /// Its type and shape count, as well as its elements.
  Checksum& add(const io::LazyArray& array);
  template <class AnyArray>
  Checksum& add(const std::map<std::string, AnyArray>& arrays) {
    for (const auto& [name, array] : arrays) add(name).add(array);
    return *this;
  }

  /// Sixteen hexadecimal digits.
  [[nodiscard]] std::string text() const;

 private:
  std::uint64_t value_ = 0;
};

// Limits on what a command reads back from the files of an earlier one. Beyond them is an InputError that names the
// file.

/// Its arrays must fit in the memory of all the ranks.
[[nodiscard]] io::LazyNpz open_saved_arrays(const std::filesystem::path& file);

/// It must be shallow, since the library copies and prints by recursion. Bad syntax throws the library's exception.
[[nodiscard]] nlohmann::json parse_saved_json(const std::string& text, const std::filesystem::path& file);

}  // namespace wholestep::workflows
