#pragma once

#include <string>
#include <vector>

#include "frontends/workflows/study/sampling.h"
#include "frontends/workflows/study/sensitivity.h"

// What studies draw when output.plots is true. Numbers and fields go in separate files.

namespace wholestep::workflows {

/// Takes a derivative for each input.
void draw_gradient(const Study& study, const std::string& objective, const std::vector<Input>& inputs,
                   const Tensors& derivatives);

/// Adds an average with its error bar.
void add_point(io::Curve& curve, double x, const TimeAverage& average);

/// The runs of an ensemble against each input, and the slope that they give.
void draw_sensitivity(const Study& study, const GradientPlan& plan, const Sensitivity& found);

/// Takes the value of each target, what the fit has made of it, and the values of the unknowns.
void draw_targets(const Study& study, const std::vector<Array>& targets, const Tensors& results, const Tensors& found);

void draw_uncertainties(const Study& study, const std::vector<Uncertainty>& uncertainties);

}  // namespace wholestep::workflows
