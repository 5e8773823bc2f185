#pragma once

#include <fmt/core.h>
#include <wholestep/tensor.h>

#include <cmath>
#include <string_view>

#include "frontends/cpp/trace.h"

namespace wholestep::optimise {

/// The user's call of a method, which every error names.
struct Caller {
  std::string_view method;
  Location where;

  /// For a start, bound or option that cannot be used.
  [[noreturn]] void reject_input(std::string_view message) const {
    throw InputError(fmt::format("{}:{}: {}: {}", where.file, where.line, method, message));
  }
  /// For a function that returns the wrong thing.
  [[noreturn]] void reject_result(std::string_view message) const { detail::reject(where, method, message); }

  void require(bool holds, std::string_view option, std::string_view condition, double value) const {
    if (!holds) reject_input(fmt::format("{} must be {}, not {}", option, condition, value));
  }
  void require_positive(std::string_view option, double value) const {
    require(value > 0 && std::isfinite(value), option, "positive and finite", value);
  }
  void require_fraction(std::string_view option, double value) const {
    require(value >= 0 && value < 1, option, "at least 0 and below 1", value);
  }
};

}  // namespace wholestep::optimise
