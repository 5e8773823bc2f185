#pragma once

#include "frontends/workflows/common/claim.h"
#include "frontends/workflows/output/folder.h"
#include "frontends/workflows/output/provenance.h"

// How the files of a case's workflows say which case they belong to.

namespace wholestep::workflows {

/// The entry of a .npz file that holds its record.
inline constexpr const char* record_entry = "__metadata__";

/// The JSON text in a witness that is not a restart file.
[[nodiscard]] std::string record_in(const OutputFolder& folder, Output witness);

/// Whether the output exists, and belongs to the case of `provenance`.
[[nodiscard]] bool has_own(const OutputFolder& folder, Output output, const Provenance& provenance);

/// The outputs, grouped by their witnesses in the order given. Where a witness is of the case of `provenance`, its
/// group has the standing that `own` gives it.
[[nodiscard]] std::vector<FileGroup> file_groups(const OutputFolder& folder, const Outputs& outputs,
                                                 const Provenance& provenance,
                                                 const std::function<Standing(Output witness)>& own);

/// The deck, and the files that its initial fields come from, but for a restart file that the run is to carry on.
[[nodiscard]] std::vector<InputFile> files_to_start_from(const Setup& setup);
/// Those that the targets of its [fit] come from.
[[nodiscard]] std::vector<InputFile> files_of_targets(const Setup& setup);

}  // namespace wholestep::workflows
