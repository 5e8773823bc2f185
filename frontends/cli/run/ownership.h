#pragma once

#include "frontends/cli/run/output_folder.h"
#include "frontends/cli/run/provenance.h"

namespace wholestep::cli {

/// The entry of a .npz file that holds its record.
inline constexpr const char* record_entry = "__metadata__";

/// Whether the output exists, and belongs to the case of `provenance`.
[[nodiscard]] bool has_own(const OutputFolder& folder, Output output, const Provenance& provenance);

/// Collective. Throws an InputError unless each of the outputs is absent or belongs to the case of `provenance`.
void expect_no_other_case(const OutputFolder& folder, const Outputs& outputs, const Provenance& provenance);

}  // namespace wholestep::cli
