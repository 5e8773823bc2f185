// Checks and times the packed cases on this machine's GPU. It prints a report, writes it to REPORT, and exits with 1 if
// anything fails. Usage: run_gpu_bundle [REPORT [FOLDER]]. The folder is by default "cases", beside this program.

#include <fmt/format.h>
#include <wholestep/exported.h>

#include <fstream>
#include <iostream>

#include "bench/gpu_bundle/manifest.h"
#include "bench/gpu_bundle/measure.h"
#include "runtime/cuda/device.h"

namespace wholestep::gpu_bundle {
namespace {

namespace fs = std::filesystem;

/// Each line is written at once, so that a crash leaves the report up to that point.
class Log {
 public:
  explicit Log(const fs::path& file) : file_(file), stream_(file) {}

  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    const std::string text = fmt::format(format, std::forward<Values>(values)...);
    std::cout << text << '\n' << std::flush;
    if (!(stream_ << text << '\n' << std::flush)) throw InputError("cannot write " + file_.string());
  }

 private:
  fs::path file_;
  std::ofstream stream_;
};

Manifest read_manifest(const fs::path& folder) {
  std::ifstream stream(folder / Manifest::file);
  if (!stream) throw InputError("cannot read " + (folder / Manifest::file).string());
  return nlohmann::json::parse(stream).get<Manifest>();
}

/// Code runs on later cards of its own generation.
std::string architecture_for(const runtime::cuda::Card& card, const std::vector<std::string>& packed) {
  for (int capability = card.capability; capability / 10 == card.capability / 10; --capability) {
    const auto found = std::ranges::find(packed, fmt::format("sm_{}", capability));
    if (found != packed.end()) return *found;
  }
  throw InputError(fmt::format("this bundle is for {}; pack one for this card with ./dev gpu-bundle sm_{}",
                               fmt::join(packed, " and "), card.capability));
}

Arrays read_arrays(std::istream& stream, const std::vector<ExportedProgram::Value>& values) {
  Arrays arrays;
  for (const ExportedProgram::Value& value : values) {
    const std::span bytes = arrays.emplace_back(value.dtype, value.shape).bytes();
    if (!stream.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
      throw InputError("its data are missing or cut short");
  }
  return arrays;
}

bool run_case(const CaseEntry& entry, const std::string& architecture, const fs::path& folder, Log& log) try {
  const ExportedProgram program(folder / entry.program_file(architecture),
                                {.checkpoint_bytes = entry.checkpoint_bytes});
  std::ifstream data(folder / entry.data_file(), std::ios::binary);
  const Arrays arguments = read_arrays(data, program.arguments());
  const Call call = [&](const Arrays& given) { return program(given); };
  const double error = worst_error(call(arguments), read_arrays(data, program.results()));
  const bool has_steps = program.arguments().back().name == "steps";
  const bool passed = error <= entry.tolerance;
  log.line("{:<26} {:<6} {:>9.1e} {:>9.0e} {:>12.3f} {:>12}", entry.name, passed ? "ok" : "FAILED", error,
           entry.tolerance, 1e3 * call_seconds(call, arguments),
           has_steps ? fmt::format("{:.2f}", 1e6 * step_seconds(call, arguments)) : "-");
  return passed;
} catch (const Error& error) {
  log.line("{:<26} FAILED {}", entry.name, error.what());
  return false;
}

void list_kernels(const CaseEntry& entry, const std::string& architecture, Log& log) {
  log.line("\n{:>9} {:>12} {:>13}  kernels of {}", "registers", "shared bytes", "spilled bytes", entry.name);
  for (const KernelEntry& kernel : entry.kernels.at(architecture))
    log.line("{:>9} {:>12} {:>13}  {}", kernel.registers, kernel.shared_bytes, kernel.spilled_bytes, kernel.name);
}

bool run_all(const fs::path& folder, Log& log) try {
  const Manifest manifest = read_manifest(folder);
  const runtime::cuda::Card& card = runtime::cuda::chosen_card();
  log.line("wholestep {} on {}", manifest.version, card.description());
  const std::string architecture = architecture_for(card, manifest.architectures);
  log.line("Code for {}. Errors are relative to the CPU's results. A call includes its copies.\n", architecture);
  log.line("{:<26} {:<6} {:>9} {:>9} {:>12} {:>12}", "case", "result", "error", "tolerance", "call (ms)", "step (us)");
  int passed = 0;
  for (const CaseEntry& entry : manifest.cases) passed += run_case(entry, architecture, folder, log) ? 1 : 0;
  for (const CaseEntry& entry : manifest.cases) list_kernels(entry, architecture, log);
  log.line("\n{} of {} cases passed", passed, manifest.cases.size());
  return passed == manifest.cases.size();
} catch (const Error& error) {
  log.line("FAILED: {}", error.what());
  return false;
}

}  // namespace
}  // namespace wholestep::gpu_bundle

int main(int argc, char** argv) try {
  namespace fs = std::filesystem;
  ws::gpu_bundle::Log log(argc > 1 ? argv[1] : "gpu-report.txt");
  const fs::path folder = argc > 2 ? argv[2] : fs::read_symlink("/proc/self/exe").replace_filename("cases");
  return ws::gpu_bundle::run_all(folder, log) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
