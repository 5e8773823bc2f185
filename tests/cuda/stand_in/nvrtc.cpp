// The stand-in for NVRTC. It checks the options and wraps the source, which the driver's stand-in compiles on loading.

#include <algorithm>
#include <array>
#include <span>

#include "tests/cuda/stand_in/cubin.h"

namespace wholestep::stand_in {

enum class Result { success = 0, invalid_input = 3, invalid_program = 4, invalid_option = 5 };

struct Program {
  std::string source;
  std::string log;
  std::string cubin;
  std::string ptx;
};

namespace {

#if RELEASE == 12
constexpr int minor_release = 4;
constexpr std::array architectures{50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90};
#else
constexpr int minor_release = 0;
constexpr std::array architectures{75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
#endif
constexpr std::array<std::string_view, 5> inert_options{"--fmad=false", "--fmad=true", "-std=c++20", "--std=c++20",
                                                        "--ptxas-options=-v"};
constexpr std::string_view architecture_option = "--gpu-architecture=";

std::optional<int> architecture_named(std::string_view name) {
  for (const int architecture : architectures) {
    if (name == "sm_" + std::to_string(architecture) || name == "compute_" + std::to_string(architecture))
      return architecture;
  }
  return std::nullopt;
}

Result refuse_option(Program& program, const std::string& reason) {
  program.log = "nvrtc: error: " + reason + "\n";
  return Result::invalid_option;
}

Result compile(Program& program, std::span<const char* const> options) {
  program.log.clear();
  program.cubin.clear();
  program.ptx.clear();
  std::optional<int> architecture;
  bool is_virtual = false;
  for (const std::string_view option : options) {
    if (option.starts_with(architecture_option)) {
      architecture = architecture_named(option.substr(architecture_option.size()));
      is_virtual = option.substr(architecture_option.size()).starts_with("compute_");
      if (!architecture) return refuse_option(program, "invalid value for --gpu-architecture (-arch)");
    } else if (std::ranges::count(inert_options, option) == 0) {
      return refuse_option(program, "unrecognized option " + std::string(option) + " found");
    }
  }
  // The default target is virtual, and has no cubin.
  if (architecture)
    (is_virtual ? program.ptx : program.cubin) = encode({RELEASE, *architecture, is_virtual ? 1 : 0, program.source});
  return Result::success;
}

template <class Output, class Write>
Result query(const Program* program, Output* output, Write write) {
  if (program == nullptr) return Result::invalid_program;
  if (output == nullptr) return Result::invalid_input;
  write();
  return Result::success;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Result nvrtcVersion(int* major, int* minor) {
  if (major == nullptr || minor == nullptr) return Result::invalid_input;
  *major = RELEASE;
  *minor = minor_release;
  return Result::success;
}

Result nvrtcGetNumSupportedArchs(int* count) {
  *count = architectures.size();
  return Result::success;
}

Result nvrtcGetSupportedArchs(int* known) {
  std::ranges::copy(architectures, known);
  return Result::success;
}

const char* nvrtcGetErrorString(Result result) {
  switch (result) {
    case Result::success: return "NVRTC_SUCCESS";
    case Result::invalid_input: return "NVRTC_ERROR_INVALID_INPUT";
    case Result::invalid_program: return "NVRTC_ERROR_INVALID_PROGRAM";
    case Result::invalid_option: return "NVRTC_ERROR_INVALID_OPTION";
  }
  return "NVRTC_ERROR unknown";
}

Result nvrtcCreateProgram(Program** program, const char* source, const char* /*name*/, int header_count,
                          const char* const* /*headers*/, const char* const* /*header_names*/) {
  if (program == nullptr) return Result::invalid_program;
  if (source == nullptr || header_count != 0) return Result::invalid_input;
  *program = new Program{.source = source};
  return Result::success;
}

Result nvrtcDestroyProgram(Program** program) {
  if (program == nullptr || *program == nullptr) return Result::invalid_program;
  delete *program;
  *program = nullptr;
  return Result::success;
}

Result nvrtcCompileProgram(Program* program, int option_count, const char* const* options) {
  if (program == nullptr) return Result::invalid_program;
  if (option_count < 0 || (option_count > 0 && options == nullptr)) return Result::invalid_input;
  return compile(*program, std::span(options, option_count));
}

Result nvrtcGetProgramLogSize(Program* program, std::size_t* size) {
  return query(program, size, [&] { *size = program->log.size() + 1; });
}

Result nvrtcGetProgramLog(Program* program, char* log) {
  return query(program, log, [&] { std::copy_n(program->log.c_str(), program->log.size() + 1, log); });
}

Result nvrtcGetCUBINSize(Program* program, std::size_t* size) {
  return query(program, size, [&] { *size = program->cubin.size(); });
}

Result nvrtcGetCUBIN(Program* program, char* cubin) {
  return query(program, cubin, [&] { std::ranges::copy(program->cubin, cubin); });
}

Result nvrtcGetPTXSize(Program* program, std::size_t* size) {
  return query(program, size, [&] { *size = program->ptx.size(); });
}

Result nvrtcGetPTX(Program* program, char* ptx) {
  return query(program, ptx, [&] { std::ranges::copy(program->ptx, ptx); });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace wholestep::stand_in
