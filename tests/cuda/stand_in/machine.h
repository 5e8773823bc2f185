#pragma once

#include <cstdlib>

#include "tests/cuda/stand_in/status.h"

namespace wholestep::stand_in {

struct Card {
  int capability;
  int multiprocessors;
  int most_shared_bytes;  ///< For one block, once its kernel has opted in.
};

/// P40, V100, T4, A100, A10, H100, and a card that no NVRTC knows yet.
inline constexpr Card cards[]{{61, 30, 48 << 10}, {70, 80, 96 << 10},   {75, 40, 64 << 10},   {80, 108, 163 << 10},
                              {86, 72, 99 << 10}, {90, 132, 227 << 10}, {150, 200, 200 << 10}};

/// The machine that the driver pretends to be on. Its devices are alike, and share one context and one memory.
struct Machine {
  int device_count;
  Card card;
  std::size_t memory_bytes;
  /// What other processes hold of it.
  std::size_t others_bytes = 0;
};

[[nodiscard]] inline long long setting(const char* variable, long long otherwise) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return otherwise;
  char* end = nullptr;
  const long long value = std::strtoll(text, &end, 10);
  require(end != text && *end == '\0' && value >= 0, Status::invalid_value, "{}={} is not a count", variable, text);
  return value;
}

/// Apart from the machine, because it may be asked for before cuInit.
[[nodiscard]] inline int driver_version() { return setting("STAND_IN_DRIVER_VERSION", 13000); }

[[nodiscard]] inline Card card_with(int capability) {
  for (const Card& card : cards) {
    if (card.capability == capability) return card;
  }
  throw Refusal{Status::invalid_value, fmt::format("no card here has capability {}", capability)};
}

[[nodiscard]] inline Machine machine_from_environment() {
  return {.device_count = static_cast<int>(setting("STAND_IN_DEVICES", 1)),
          .card = card_with(setting("STAND_IN_CAPABILITY", 90)),
          .memory_bytes = static_cast<std::size_t>(setting("STAND_IN_MEMORY", 4LL << 30)),
          .others_bytes = static_cast<std::size_t>(setting("STAND_IN_MEMORY_IN_USE", 0))};
}

}  // namespace wholestep::stand_in
