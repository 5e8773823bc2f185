#pragma once

#include <wholestep/tensor.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wholestep::config {

/// An operator or a named function of deck expressions.
struct Function {
  static constexpr std::size_t any_number = 0;

  std::string_view name;
  std::size_t arguments;
  Tensor (*apply)(std::span<const Tensor>) = nullptr;
  /// How many of the last arguments may be left out.
  std::size_t optional = 0;
};

/// One of + - * / % ^ or a comparison, or ~ for negation, or s for a square.
[[nodiscard]] const Function& operator_for(std::string_view symbol);

/// Whether it jumps as its arguments change.
[[nodiscard]] bool is_step(const Function& function);

/// Null if there is none of that name.
[[nodiscard]] const Function* find_function(std::string_view name);
[[nodiscard]] std::vector<std::string> function_names();

}  // namespace wholestep::config
