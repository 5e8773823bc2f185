#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "frontends/cli/drbx/lane.h"
#include "frontends/io/lazy_array.h"

namespace wholestep::cli::drbx {

/// What DRBX's files tell of a case beyond what ours do. The first five members are those of its Lane.
struct Format {
  std::int64_t x_guards = 0;
  std::int64_t y_guards = 0;
  std::vector<FieldGuards> guards;
  std::vector<std::string> component_labels;
  std::vector<std::pair<std::string, double>> normalisation;
  /// As the deck has it, even where restart.resume_steps takes its place.
  std::int64_t nout = 0;
  std::optional<std::filesystem::path> restart_input;
  /// The checksum of the restart input that this leg began with; empty if it began with the deck's fields.
  std::string leg_origin;

  [[nodiscard]] Shape shape_with_guards(const Shape& interior) const;
  /// `field` counts the model's fields, and then those that are derived. These two keep the type of the array.
  [[nodiscard]] io::LazyArray with_guards(const io::LazyArray& interior, std::size_t field) const;
  [[nodiscard]] io::LazyArray without_guards(const io::LazyArray& whole) const;
};

}  // namespace wholestep::cli::drbx
