#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/study/quantities.h"

namespace wholestep::workflows {

/// The inputs of a case, by every name that a deck or a flag may give them. A name means the first of these that it
/// can: a field or a parameter of the model, a dotted key, "section:key", or the last part of a key.
class Catalogue {
 public:
  explicit Catalogue(const Setup& setup);

  /// All that a study can vary, in the order of their kinds, and each under its shortest name.
  [[nodiscard]] std::vector<Input> inputs() const;

  /// The input takes the name that it was found by. A name that could mean several numbers, or means one that cannot
  /// be varied, is an InputError that starts with `context`.
  [[nodiscard]] std::optional<Input> find(const std::string& name, const std::string& context) const;

 private:
  [[nodiscard]] std::string shortest_name(std::size_t entry) const;

  /// The numbers that cannot be varied are among them.
  std::vector<Input> entries_;
  std::map<std::string, std::vector<std::size_t>> meanings_;
};

}  // namespace wholestep::workflows
