#include "frontends/cli/run/output_folder.h"

#include <array>

namespace wholestep::cli {
namespace {

struct Kind {
  const char* suffix;
  Output witness;
};

/// In the order of Output.
constexpr auto kinds = std::to_array<Kind>({
    {"_history.nc", Output::restart},
    {"_final.npz", Output::restart},
    {"_fields.png", Output::restart},
    {"_traces.png", Output::restart},
    {"_poincare.png", Output::restart},
    {"_movie.gif", Output::restart},
    {"_trace.json", Output::summary},
    {"_summary.json", Output::summary},
    {"_restart.npz", Output::restart},
    {"_gradient.npz", Output::gradient},
    {"_gradient.png", Output::gradient},
    {"_gradient_fields.png", Output::gradient},
    {"_fit.json", Output::fit_record},
    {"_fit.npz", Output::fit_record},
    {"_fit.png", Output::fit_record},
    {"_fit_targets.png", Output::fit_record},
    {"_fit_trace.json", Output::fit_record},
    {"_uq.json", Output::uq_record},
    {"_uq.png", Output::uq_record},
    {"_uq_trace.json", Output::uq_record},
});
static_assert(kinds.size() == static_cast<std::size_t>(Output::uq_profile_trace) + 1);

const Kind& kind_of(Output output) { return kinds.at(static_cast<std::size_t>(output)); }

}  // namespace

Output witness_of(Output output) { return kind_of(output).witness; }

std::filesystem::path output_path(const std::filesystem::path& folder, const std::string& case_name, Output output) {
  return folder / (case_name + kind_of(output).suffix);
}

OutputFolder::OutputFolder(std::filesystem::path folder, std::string case_name)
    : folder_(std::move(folder)), case_name_(std::move(case_name)), lock_(folder_, case_name_) {}

Outputs OutputFolder::existing(Outputs outputs) const {
  std::erase_if(outputs, [&](Output output) { return !has(output); });
  return outputs;
}

void OutputFolder::remove(const Outputs& outputs) const {
  for (const Output output : outputs) std::filesystem::remove(path(output));
}

}  // namespace wholestep::cli
