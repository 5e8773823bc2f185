#pragma once

#include <wholestep/exported.h>

#include "runtime/image.h"

namespace wholestep::exported {

/// All that an export holds.
struct Contents {
  ExportedProgram::Target target;
  std::vector<ExportedProgram::Value> arguments;
  std::vector<ExportedProgram::Value> results;
  /// What the function captured. The schedule takes these after the arguments.
  std::vector<Array> captured;
  /// Its objects are cubins, or one shared object for the CPU.
  runtime::Image image;
};

}  // namespace wholestep::exported
