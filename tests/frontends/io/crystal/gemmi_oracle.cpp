#include "tests/frontends/io/crystal/gemmi_oracle.h"

// Without this, gemmi warns that Debian has unbundled its own.
#define USE_STD_SNPRINTF
#include <gemmi/cif.hpp>
#include <gemmi/smcif.hpp>

namespace wholestep::testing {

std::string value_in(const std::string& text, const std::string& tag, int row) {
  gemmi::cif::Document document = gemmi::cif::read_string(text);
  const gemmi::cif::Column column = document.sole_block().find_values(tag);
  return column ? column.at(row) : "absent";
}

GemmiStructure structure_in(const std::string& text) {
  const auto structure = gemmi::make_small_structure_from_block(gemmi::cif::read_string(text).sole_block());
  const gemmi::SmallStructure::Site& first = structure.sites.at(0);
  return {structure.cell.a, static_cast<int>(structure.get_all_unit_cell_sites().size()), first.aniso.u23, first.u_iso,
          structure.cell.calculate_u_eq(first.aniso)};
}

}  // namespace wholestep::testing
