#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "runtime/cuda/device.h"

namespace wholestep::runtime::cuda {

/// The elements of a tensor on the chosen card. No work on them is pending between calls.
///
/// The driver takes far longer to allocate and free than a small program takes to run, so a few that have been let go
/// are kept for the next results of their size.
class CardArray {
 public:
  /// Throws a DeviceError if the card has too little memory.
  explicit CardArray(std::int64_t bytes);
  /// Over another library's memory, once the default stream has done its work.
  CardArray(std::int64_t bytes, std::shared_ptr<void> borrowed);
  ~CardArray();
  CardArray(const CardArray&) = delete;
  CardArray& operator=(const CardArray&) = delete;

  /// Not for the host to read.
  [[nodiscard]] void* address() const;
  /// The same for another library, whose work may still be pending as it lets go. It is then never used again.
  [[nodiscard]] void* lend() const;
  [[nodiscard]] bool is_borrowed() const { return borrowed_ != nullptr; }
  void read(std::span<std::byte> host) const;

  /// Gives the driver those that are kept.
  static void free_spares();

 private:
  std::int64_t bytes_;
  std::unique_ptr<DeviceMemory> memory_;
  std::shared_ptr<void> borrowed_;
  mutable std::atomic<bool> is_lent_ = false;
};

}  // namespace wholestep::runtime::cuda
