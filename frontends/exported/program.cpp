#include <fmt/format.h>
#include <wholestep/exported.h>

#include <mutex>

#include "frontends/exported/cpu_code.h"
#include "frontends/exported/format.h"
#include "ir/fork.h"
#include "runtime/cpu_executable.h"
#include "runtime/cuda/gpu_executable.h"
#include "runtime/host.h"

namespace wholestep {
namespace {

using Value = ExportedProgram::Value;

void check_processor(const ExportedProgram::Target& target) {
  std::vector<std::string> missing = target.features;
  std::erase_if(missing, exported::processor_has);
  if (missing.empty()) return;
  throw InputError(fmt::format("it was compiled for {}, and this processor lacks {}", target.architecture,
                               fmt::join(missing, ", ")));
}

std::unique_ptr<runtime::Executable> load(const exported::Contents& contents, const runtime::RunOptions& options) {
  const runtime::Image& image = contents.image;
  const std::string& device = contents.target.device;
  if (device == "cuda") return std::make_unique<runtime::cuda::GpuExecutable>(image, options);
  if (device != "cpu") throw InputError(fmt::format("it is for the device '{}', which this release lacks", device));
  check_processor(contents.target);
  // A program that computes nothing has no code.
  ir::LoadedCode code;
  if (image.schedule.kernel_count > 0)
    code = exported::load_shared_object(image.objects.at(0), image.schedule.kernel_count);
  return std::make_unique<runtime::CpuExecutable>(image.schedule, std::move(code), options);
}

void check_arguments(const std::vector<Value>& expected, const std::vector<Array>& given) {
  if (given.size() != expected.size()) {
    std::vector<std::string_view> names;
    for (const Value& value : expected) names.push_back(value.name);
    throw InputError(fmt::format("the program takes {} arguments ({}), not {}", expected.size(), fmt::join(names, ", "),
                                 given.size()));
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    const ir::Type type{expected[i].dtype, expected[i].shape};
    if (ir::type_of(given[i]) == type) continue;
    throw InputError(fmt::format("the argument '{}' must be {}, not {}", expected[i].name, to_string(type),
                                 to_string(ir::type_of(given[i]))));
  }
}

}  // namespace

struct ExportedProgram::State {
  exported::Contents contents;
  std::unique_ptr<runtime::Executable> executable;
  ir::ForkSafeMutex mutex;
};

ExportedProgram::ExportedProgram(const std::filesystem::path& file, const Options& options) try
    : state_(std::make_shared<State>()) {
  const ir::ForkDelay delay;
  exported::Contents& contents = state_->contents;
  contents = exported::read_file(file);
  state_->executable = load(contents, {.threads = runtime::team_size(options.threads),
                                       .tape_bytes = options.checkpoint_bytes,
                                       .fixed_arguments = static_cast<int>(contents.captured.size())});
  contents.image = {};
} catch (const InputError& error) {
  throw InputError(fmt::format("cannot open {}: {}", file.string(), error.what()));
}

const ExportedProgram::Target& ExportedProgram::target() const { return state_->contents.target; }
const std::vector<Value>& ExportedProgram::arguments() const { return state_->contents.arguments; }
const std::vector<Value>& ExportedProgram::results() const { return state_->contents.results; }

std::vector<Array> ExportedProgram::operator()(const std::vector<Array>& arguments) const {
  const exported::Contents& contents = state_->contents;
  check_arguments(contents.arguments, arguments);
  std::vector<const void*> inputs;
  for (const std::vector<Array>* arrays : {&arguments, &contents.captured}) {
    for (const Array& array : *arrays) inputs.push_back(array.bytes().data());
  }
  std::vector<Array> results;
  std::vector<void*> outputs;
  for (const Value& result : contents.results) results.emplace_back(result.dtype, result.shape);
  for (Array& result : results) outputs.push_back(result.bytes().data());
  const std::scoped_lock lock(state_->mutex);
  state_->executable->run(inputs, outputs, {});
  return results;
}

}  // namespace wholestep
