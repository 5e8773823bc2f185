#pragma once

#include <string>

#include "frontends/bloch/crystal/stereochemistry.h"
#include "frontends/bloch/refine.h"
#include "frontends/io/crystal/experiment_folder.h"

namespace wholestep::io {

/// One block that holds the refined model and its statistics. Of the input's block it keeps what is still true: the
/// chemistry, with the formula unless hydrogens were dropped or occupancies refined, and the account of the experiment
/// if that was made at the data's wavelength.
[[nodiscard]] std::string refined_cif(const ExperimentFolder& inputs, const bloch::Refinement& refinement);
/// The same, for a caller that has `refined_geometry` already.
[[nodiscard]] std::string refined_cif(const ExperimentFolder& inputs, const bloch::Refinement& refinement,
                                      const bloch::Stereochemistry& geometry);

/// Such as "351(4)". With no uncertainty it has so many decimals.
[[nodiscard]] std::string refined_text(const bloch::Refined& number, int exact_decimals = 1);

/// A line of text for each.
[[nodiscard]] std::vector<std::string> twin_lines(const ExperimentFolder& inputs, const bloch::Refinement& refinement);
[[nodiscard]] std::vector<std::string> outlier_lines(std::span<const bloch::Outlier> outliers);

/// The bonds and angles that the CIF lists.
[[nodiscard]] bloch::Stereochemistry refined_geometry(const ExperimentFolder& inputs,
                                                      const bloch::Refinement& refinement);

/// The text of an .fcf file: each scored reflection of each frame, unmerged.
[[nodiscard]] std::string reflection_list(const ExperimentFolder& inputs, const bloch::Refinement& refinement);

}  // namespace wholestep::io
