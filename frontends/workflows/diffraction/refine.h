#pragma once

#include <wholestep/experiment.h>

#include "frontends/workflows/common/reporter.h"

namespace wholestep::workflows::diffraction {

inline constexpr const char* structure_file = "refined_structure.cif";

/// Writes all the results, whether or not least squares converges.
[[nodiscard]] RefineResult refine_experiment(const Experiment& source, const Options& options, Reporter& reporter);

/// Throws an Error that says how to go on, unless it converged or was to take no step.
void expect_convergence(const RefineResult& result, const bloch::RefinementSettings& settings);

}  // namespace wholestep::workflows::diffraction
