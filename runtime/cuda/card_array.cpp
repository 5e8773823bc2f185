#include "runtime/cuda/card_array.h"

#include <wholestep/error.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <mutex>

#include "ir/fork.h"

namespace wholestep::runtime::cuda {
namespace {

constexpr std::size_t max_spare_arrays = 32;

struct Spares {
  using Entry = std::pair<std::int64_t, std::unique_ptr<DeviceMemory>>;
  ir::ForkSafeMutex mutex;
  std::deque<Entry> entries;
};

/// Never destroyed, since the driver may go first.
Spares& spares() {
  static Spares& all = *new Spares;
  return all;
}

void finish_default_stream() { expect(driver().cuStreamSynchronize(nullptr), "finish its work on an array"); }

}  // namespace

CardArray::CardArray(std::int64_t bytes) : bytes_(bytes) {
  enter_context();
  const std::scoped_lock lock(spares().mutex);
  std::deque<Spares::Entry>& entries = spares().entries;
  if (const auto spare = std::ranges::find(entries, bytes, &Spares::Entry::first); spare != entries.end()) {
    memory_ = std::move(spare->second);
    entries.erase(spare);
    return;
  }
  try {
    memory_ = std::make_unique<DeviceMemory>(bytes);
  } catch (const DeviceError&) {
    entries.clear();
    memory_ = std::make_unique<DeviceMemory>(bytes);
  }
}

CardArray::CardArray(std::int64_t bytes, std::shared_ptr<void> borrowed)
    : bytes_(bytes), borrowed_(std::move(borrowed)) {
  enter_context();
  finish_default_stream();
}

CardArray::~CardArray() {
  if (!memory_) return;
  try {
    enter_context();
    if (is_lent_) return;
    const std::scoped_lock lock(spares().mutex);
    spares().entries.emplace_back(bytes_, std::move(memory_));
    if (spares().entries.size() > max_spare_arrays) spares().entries.pop_front();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the driver is shutting down.
  }
}

void* CardArray::address() const { return borrowed_ ? borrowed_.get() : std::bit_cast<void*>(memory_->address()); }

void* CardArray::lend() const {
  is_lent_ = true;
  return address();
}

void CardArray::read(std::span<std::byte> host) const {
  enter_context();
  expect(driver().cuMemcpyDtoHAsync(host.data(), std::bit_cast<Address>(address()), host.size(), nullptr),
         "return an array");
  finish_default_stream();
}

void CardArray::free_spares() {
  enter_context();
  const std::scoped_lock lock(spares().mutex);
  spares().entries.clear();
}

}  // namespace wholestep::runtime::cuda
