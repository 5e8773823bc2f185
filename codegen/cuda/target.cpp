#include "codegen/cuda/target.h"

#include <fmt/format.h>

#include <array>

namespace wholestep::codegen::cuda {
namespace {

struct Architecture {
  int capability;
  /// Of its best-known card. The number only steers how finely work is cut.
  int multiprocessors;
  /// The most shared memory for one block. Every card has 48.
  std::int64_t kibibytes;
};

constexpr std::array<Architecture, 12> architectures{{{75, 40, 64},
                                                      {80, 108, 163},
                                                      {86, 84, 99},
                                                      {87, 16, 163},
                                                      {88, 16, 48},
                                                      {89, 128, 99},
                                                      {90, 132, 227},
                                                      {100, 148, 227},
                                                      {103, 148, 227},
                                                      {110, 20, 48},
                                                      {120, 170, 99},
                                                      {121, 48, 99}}};

}  // namespace

Target::Target(std::string_view architecture) {
  std::vector<std::string> names;
  for (const auto& [number, multiprocessors, kibibytes] : architectures) {
    capability = number;
    machine.gpu = {multiprocessors, 1024 * kibibytes};
    if (names.emplace_back(name()) == architecture) return;
  }
  throw InputError(
      fmt::format("the GPU architecture '{}' is not supported; these are: {}", architecture, fmt::join(names, ", ")));
}

}  // namespace wholestep::codegen::cuda
