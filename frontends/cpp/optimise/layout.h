#pragma once

#include <fmt/core.h>
#include <wholestep/tensor.h>
#include <wholestep/tree.h>

#include <cmath>
#include <string_view>
#include <vector>

#include "frontends/cpp/optimise/vector.h"
#include "frontends/cpp/trace.h"
#include "ir/type.h"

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

using detail::Leaves;

/// How the tensors of a tree lie end to end in a Vector. A complex number takes two entries, so the dot product of
/// vectors is Re<a, b>, under which gradients and adjoints are defined.
class Layout {
 public:
  /// `name` is what errors call the tree, such as "the unknowns".
  Layout(const Leaves& tensors, std::string_view name, const Caller& caller);

  [[nodiscard]] const std::vector<ir::Type>& types() const { return types_; }
  /// The first entry of a tensor. One past the last tensor, it is the size of the vector.
  [[nodiscard]] std::size_t offset(std::size_t tensor) const { return offsets_[tensor]; }
  [[nodiscard]] std::size_t size() const { return offsets_.back(); }
  /// That of the least precise tensor.
  [[nodiscard]] double epsilon() const;

  /// The tensors must have the shapes of the layout, but may differ in precision. Errors call them `name`.
  [[nodiscard]] Vector pack(const Leaves& tensors, std::string_view name) const;
  [[nodiscard]] Leaves unpack(const Vector& entries) const;

 private:
  std::string_view name_;
  Caller caller_;
  std::vector<ir::Type> types_;
  std::vector<std::size_t> offsets_{0};
};

}  // namespace wholestep::optimise
