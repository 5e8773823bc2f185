#pragma once

#include <string>

#include "frontends/bloch/crystal/stereochemistry.h"
#include "frontends/bloch/refine.h"
#include "frontends/workflows/diffraction/job.h"

namespace wholestep::workflows::diffraction {

/// The account of a refinement as one page of HTML, with its pictures inside it and with no script.
[[nodiscard]] std::string refinement_page(const Job& job, const bloch::Refinement& refinement,
                                          const bloch::Stereochemistry& geometry);

}  // namespace wholestep::workflows::diffraction
