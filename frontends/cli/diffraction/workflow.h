#pragma once

#include "frontends/cli/diffraction/options.h"

// The commands, each of which is in a file of its name.

namespace wholestep::cli::diffraction {

void validate(const ExperimentOptions& options);
void converge(const ConvergeOptions& options);
void preprocess(const ExperimentOptions& options);
void infer(const ExperimentOptions& options);
void refine(const RefineOptions& options);
void simulate(const SimulateOptions& options);

}  // namespace wholestep::cli::diffraction
