#pragma once

#include <vector>

#include "frontends/cli/options.h"
#include "frontends/cli/study/quantities.h"

namespace wholestep::cli {

/// What --of and --wrt ask of a model.
struct Question {
  Observable objective;
  std::vector<Input> inputs;
};

/// A name that the model lacks, or that is repeated, is an InputError.
[[nodiscard]] Question find_question(const GradientRequest& request, const Model& model);

}  // namespace wholestep::cli
