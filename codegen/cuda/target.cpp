#include "codegen/cuda/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "ir/cuda_toolkit.h"

namespace wholestep::codegen::cuda {
namespace {

struct Architecture {
  int capability;
  /// The most shared memory for one block. Every card has 48.
  std::int64_t kibibytes;
  /// These are of its best-known card, and steer only how finely work is cut, and estimates of time.
  int multiprocessors;
  Target::Rates peak;
};

constexpr std::array<Architecture, 13> architectures{{
    {70, 96, 80, {0.9e12, 15e12, 7e12}},      // V100
    {75, 64, 40, {0.3e12, 8e12, 0.25e12}},    // T4
    {80, 163, 108, {1.6e12, 19e12, 9.7e12}},  // A100
    {86, 99, 84, {0.7e12, 37e12, 0.6e12}},    // A40
    {87, 163, 16, {0.2e12, 5e12, 0.08e12}},   // Orin
    {88, 48, 16, {0.1e12, 3e12, 0.05e12}},
    {89, 99, 128, {1e12, 82e12, 1.3e12}},      // RTX 4090
    {90, 227, 132, {3.3e12, 67e12, 34e12}},    // H100
    {100, 227, 148, {8e12, 75e12, 37e12}},     // B200
    {103, 227, 148, {8e12, 75e12, 1.2e12}},    // B300
    {110, 48, 20, {0.27e12, 8e12, 0.12e12}},   // Thor
    {120, 99, 170, {1.8e12, 105e12, 1.6e12}},  // RTX 5090
    {121, 99, 48, {0.27e12, 31e12, 0.5e12}},   // GB10
}};

/// What a card that we do not know is taken to be like.
constexpr Architecture unknown_architecture = architectures[7];

const Architecture& architecture_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Architecture& each : architectures) {
    if (names.emplace_back(fmt::format("sm_{}", each.capability)) == name) return each;
  }
  throw InputError(
      fmt::format("the GPU architecture '{}' is not supported; these are: {}", name, fmt::join(names, ", ")));
}

}  // namespace

Target::Target(std::string_view architecture) {
  const Architecture& known = architecture_named(architecture);
  *this = {known.capability, 0, ir::newest_cuda_for(known.capability)};
}

Target::Target(int card_capability, std::int64_t shared_bytes, int card_cuda)
    : capability(card_capability), newest_cuda(card_cuda) {
  const auto* found = std::ranges::find(architectures, capability, &Architecture::capability);
  const bool is_known = found != architectures.end();
  const Architecture& model = is_known ? *found : unknown_architecture;
  machine.gpu = {model.multiprocessors, is_known ? 1024 * model.kibibytes : shared_bytes};
  peak = model.peak;
}

}  // namespace wholestep::codegen::cuda
