#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontends/workflows/study/substitution.h"

namespace wholestep::workflows {

/// A case as a function of tensors, for a loss that no deck can state. Each rank has the whole of it.
class CaseFunction {
 public:
  /// It may be made while a function is recorded.
  explicit CaseFunction(const Case& subject);

  [[nodiscard]] NamedTensors initial_fields() const { return {names_of(setup_.fields), conditions_.fields}; }

  /// The observables of these names, after a run with some numbers and initial fields in place of the deck's. The
  /// numbers have the names that a study gives them. A name or a shape that does not fit is an InputError.
  [[nodiscard]] Tensors operator()(const NamedTensors& numbers, const NamedTensors& fields,
                                   const std::optional<Tensor>& steps, const std::vector<std::string>& wanted) const;

 private:
  [[nodiscard]] Tensors with_fields(Tensors fields, const NamedTensors& given) const;

  Setup setup_;
  Conditions conditions_;
};

}  // namespace wholestep::workflows
