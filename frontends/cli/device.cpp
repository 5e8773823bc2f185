#include "frontends/cli/device.h"

#include <fmt/core.h>
#include <wholestep/error.h>
#include <wholestep/system.h>

namespace wholestep::cli {

Device choose_device(const std::string& request) {
  if (request == "cuda") throw InputError("--device cuda: this build has no CUDA back end; use --device cpu");
  return {"cpu", fmt::format("cpu ({}){}", devices()[0].description, request == "auto" ? ", chosen automatically" : "")};
}

}  // namespace wholestep::cli
