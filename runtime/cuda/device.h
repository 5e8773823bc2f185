#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "runtime/cuda/driver.h"

namespace wholestep::runtime::cuda {

struct Card {
  int handle = 0;
  std::string name;
  /// Such as 90 for sm_90.
  int capability = 0;
  std::int64_t memory_bytes = 0;
  /// The most that one block can have.
  std::int64_t shared_bytes = 0;

  /// The newest release of CUDA that serves both it and the driver.
  [[nodiscard]] int newest_cuda() const;
  /// Why it cannot be used, or nothing.
  [[nodiscard]] std::string problem() const;
  [[nodiscard]] std::string description() const;
};

/// Throws an InputError if there is no driver, or no card at all.
[[nodiscard]] std::vector<Card> cards();

/// The first card that can be used, on which all programs run. Throws an InputError that says why there is none.
[[nodiscard]] const Card& chosen_card();

/// The most ranks of this machine that take any one card.
[[nodiscard]] int ranks_on_card();

/// The chosen card's, which other CUDA libraries share.
[[nodiscard]] Handle primary_context();
/// Makes that current on this thread.
void enter_context();

/// A stream, module, graph or event.
using Owned = std::unique_ptr<void, Status (*)(Handle)>;

/// Calls a driver function whose first parameter receives a handle.
template <class Create, class... Arguments>
[[nodiscard]] Owned create(std::string_view doing, Create function, Status (*destroy)(Handle), Arguments... arguments) {
  Handle handle = nullptr;
  expect(function(&handle, arguments...), doing);
  return {handle, destroy};
}

[[nodiscard]] Owned load_module(const std::string& code);
[[nodiscard]] Handle find_kernel(const Owned& module, const std::string& name);

/// For a kernel whose parameters all have 64 bits.
template <class... Words>
void launch_one_thread(Handle kernel, Handle stream, Words... words) {
  std::array values{static_cast<Address>(words)...};
  std::array<void*, sizeof...(words)> parameters{};
  for (std::size_t i = 0; i < values.size(); ++i) parameters[i] = &values[i];
  expect(driver().cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters.data(), nullptr), "launch a kernel");
}

class DeviceMemory {
 public:
  /// Throws a DeviceError, with the amounts, if the card has too little.
  explicit DeviceMemory(std::int64_t bytes);
  ~DeviceMemory() { driver_.cuMemFree(address_); }
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  [[nodiscard]] Address address() const { return address_; }

 private:
  const Driver& driver_ = driver();
  Address address_ = 0;
};

}  // namespace wholestep::runtime::cuda
