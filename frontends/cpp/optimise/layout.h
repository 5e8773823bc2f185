#pragma once

#include <wholestep/tree.h>

#include <string_view>
#include <vector>

#include "frontends/cpp/optimise/caller.h"
#include "frontends/cpp/optimise/vector.h"
#include "ir/type.h"

namespace wholestep::optimise {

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
