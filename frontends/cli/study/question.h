#pragma once

#include <string>
#include <vector>

#include "frontends/cli/options.h"
#include "frontends/cli/study/targets.h"

namespace wholestep::cli {

inline constexpr const char* misfit_name = "misfit";

/// What --of and --wrt ask of a case.
struct Question {
  std::string objective;
  /// The objective itself, or what the misfit is made of.
  std::vector<Observable> observables;
  std::vector<Input> inputs;

  [[nodiscard]] bool averages() const;
};

/// A name that the case lacks, or that is repeated, is an InputError.
[[nodiscard]] Question find_question(const GradientRequest& request, const Case& setup);

/// The objective as a function of the inputs. `run` is for any twins among the targets of a misfit.
[[nodiscard]] Response response_to(const Question& question, const Case& setup, const Runner& run,
                                   StartsFrom start = StartsFrom::deck);

}  // namespace wholestep::cli
