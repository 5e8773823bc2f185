#pragma once

#include <string>

// What gemmi makes of the text of a CIF with one block. It throws for bad syntax, repeated tags and missing values.

namespace wholestep::testing {

/// As it is spelt, or "absent".
[[nodiscard]] std::string value_in(const std::string& text, const std::string& tag, int row = 0);

struct GemmiStructure {
  double a = 0;
  int atoms_in_cell = 0;
  /// Of the first site: as stated, and as gemmi works it out.
  double u23 = 0;
  double stated_u_equivalent = 0;
  double u_equivalent = 0;
};

[[nodiscard]] GemmiStructure structure_in(const std::string& text);

}  // namespace wholestep::testing
