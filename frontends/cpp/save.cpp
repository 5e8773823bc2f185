#include "frontends/cpp/save.h"

#include <fmt/core.h>

#include <set>

#include "codegen/llvm/objects.h"
#include "codegen/llvm/target.h"
#include "frontends/exported/format.h"
#include "runtime/cuda/device.h"

namespace wholestep::detail {
namespace {

namespace llvm = codegen::llvm;

std::vector<std::string> features_of(std::string_view level) {
  std::vector<std::string> features = llvm::Target::named(level).features;
  for (std::string& feature : features) feature.erase(0, 1);
  return features;
}

ExportedProgram::Target target_of(const CompileOptions& options) {
  if (options.device == Device::cuda) return {"cuda", options.architecture};
  return {"cpu", options.architecture, features_of(options.architecture)};
}

/// `role` is "argument" or "result".
std::vector<ExportedProgram::Value> named(std::span<const ir::Type> types, const std::vector<std::string>& names,
                                          std::string_view role) {
  if (!names.empty() && names.size() != types.size()) {
    throw InputError(
        fmt::format("the export needs {} {} names, one for each tensor, not {}", types.size(), role, names.size()));
  }
  std::vector<ExportedProgram::Value> values;
  std::set<std::string> seen;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::string name = names.empty() ? fmt::format("{}_{}", role, i) : names[i];
    if (!seen.insert(name).second) throw InputError(fmt::format("the {} name '{}' is repeated", role, name));
    values.push_back({name, types[i].dtype, types[i].shape});
  }
  return values;
}

}  // namespace

std::string architecture_to_export(const CompileOptions& options) {
  if (!options.architecture.empty()) return options.architecture;
  if (options.device == Device::cuda) return fmt::format("sm_{}", runtime::cuda::chosen_card().capability);
  const auto on_host = [](const std::string& feature) { return llvm::Target::host().has(feature); };
  for (const char* level : {"x86-64-v4", "x86-64-v3", "x86-64-v2"}) {
    if (std::ranges::all_of(features_of(level), on_host)) return level;
  }
  return "x86-64";
}

void save_image(const std::filesystem::path& file, const ExportNames& names, const CompileOptions& options,
                runtime::Image image, const Leaves& captured) {
  const std::span<const ir::Type> parameters = image.schedule.arguments;
  exported::Contents contents{target_of(options),
                              named(parameters.first(parameters.size() - captured.size()), names.arguments, "argument"),
                              named(image.schedule.results, names.results, "result")};
  for (const Tensor& tensor : captured) contents.captured.push_back(tensor.array());
  if (options.device == Device::cpu && !image.objects.empty())
    image.objects = {llvm::link_shared_object(image.objects)};
  contents.image = std::move(image);
  exported::write_file(file, std::move(contents));
}

}  // namespace wholestep::detail
