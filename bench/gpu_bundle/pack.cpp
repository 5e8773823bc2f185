// Exports the cases for some GPU architectures, with their arguments and the CPU's results. It needs no GPU.
// Usage: pack_gpu_bundle FOLDER ARCHITECTURE[,ARCHITECTURE]... [CASE]...

#include <fstream>
#include <iostream>
#include <sstream>

#include "bench/gpu_bundle/cases.h"
#include "bench/gpu_bundle/manifest.h"

namespace wholestep::gpu_bundle {
namespace {

namespace fs = std::filesystem;

void write(const fs::path& file, std::string_view bytes) {
  std::ofstream stream(file, std::ios::binary);
  stream << bytes << std::flush;
  if (!stream) throw Error("cannot write " + file.string());
}

std::string elements_of(const Tensors& tensors) {
  std::string bytes;
  for (const Tensor& tensor : tensors) {
    const std::span elements = tensor.array().bytes();
    bytes.append(reinterpret_cast<const char*>(elements.data()), elements.size());
  }
  return bytes;
}

CaseEntry pack(const Case& chosen, const std::vector<std::string>& architectures, const fs::path& folder) {
  const Problem problem = chosen.make();
  CaseEntry entry{chosen.name, chosen.tolerance, chosen.checkpoint_bytes};
  const Tensors expected = compile(problem.function)(problem.arguments);
  for (const Tensor& result : expected) {
    if (!all(isfinite(result)).item<bool>()) throw Error(chosen.name + " is not finite on the CPU");
  }
  write(folder / entry.data_file(), elements_of(problem.arguments) + elements_of(expected));
  for (const std::string& architecture : architectures) {
    const auto program = compile(problem.function, {.device = Device::cuda, .architecture = architecture});
    program.save(folder / entry.program_file(architecture), {problem.argument_names}, problem.arguments);
    std::vector<KernelEntry>& kernels = entry.kernels[architecture];
    for (const Report::Kernel& kernel : program.report().kernels)
      kernels.push_back({kernel.name, kernel.registers, kernel.shared_bytes, kernel.spilled_bytes});
  }
  return entry;
}

std::vector<Case> cases_named(std::span<const std::string> names) {
  if (names.empty()) return cases();
  std::vector<Case> chosen;
  for (const std::string& name : names) chosen.push_back(case_named(name));
  return chosen;
}

void pack_all(std::span<const std::string> words) {
  if (words.size() < 2) throw InputError("usage: pack_gpu_bundle FOLDER ARCHITECTURE[,ARCHITECTURE]... [CASE]...");
  const fs::path folder = words[0];
  Manifest manifest{std::string(version())};
  std::istringstream list(words[1]);
  for (std::string name; std::getline(list, name, ',');) manifest.architectures.push_back(name);
  fs::create_directories(folder);
  for (const Case& chosen : cases_named(words.subspan(2))) {
    std::cout << "packing " << chosen.name << '\n' << std::flush;
    manifest.cases.push_back(pack(chosen, manifest.architectures, folder));
  }
  write(folder / Manifest::file, nlohmann::json(manifest).dump(1));
}

}  // namespace
}  // namespace wholestep::gpu_bundle

int main(int argc, char** argv) try {
  ws::gpu_bundle::pack_all(std::vector<std::string>(argv + 1, argv + argc));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
