#include "runtime/cuda/device.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <array>

#include "ir/cuda_toolkit.h"
#include "ir/type.h"
#include "runtime/world.h"

namespace wholestep::runtime::cuda {
namespace {

Card describe_card(int ordinal) {
  Card card;
  const auto asking = [](Status status) { expect(status, "describe itself"); };
  const auto attribute = [&](int which) {
    int value = 0;
    asking(driver().cuDeviceGetAttribute(&value, which, card.handle));
    return value;
  };
  std::array<char, 256> name{};
  std::size_t bytes = 0;
  asking(driver().cuDeviceGet(&card.handle, ordinal));
  asking(driver().cuDeviceGetName(name.data(), name.size() - 1, card.handle));
  asking(driver().cuDeviceTotalMem(&bytes, card.handle));
  card.name = name.data();
  card.capability = 10 * attribute(capability_major_attribute) + attribute(capability_minor_attribute);
  card.memory_bytes = static_cast<std::int64_t>(bytes);
  card.shared_bytes = attribute(shared_bytes_attribute);
  return card;
}

std::vector<Card> usable_cards() {
  std::vector<Card> usable = cards();
  std::erase_if(usable, [](const Card& each) { return !each.problem().empty(); });
  return usable;
}

}  // namespace

int Card::newest_cuda() const { return std::min(driver().version / 1000, ir::newest_cuda_for(capability)); }

std::string Card::problem() const {
  if (capability >= ir::oldest_capability) return {};
  return fmt::format("the card {} is not supported: it is sm_{}, and sm_{} is the oldest that is", name, capability,
                     ir::oldest_capability);
}

std::string Card::description() const {
  return fmt::format("{}, sm_{}, {:.3g} GB", name, capability, memory_bytes / 1e9);
}

std::vector<Card> cards() {
  int count = 0;
  expect(driver().cuDeviceGetCount(&count), "count its cards");
  if (count == 0) throw InputError("the NVIDIA driver finds no GPU");
  std::vector<Card> all;
  for (int ordinal = 0; ordinal < count; ++ordinal) all.push_back(describe_card(ordinal));
  return all;
}

const Card& chosen_card() {
  static const Card card = [] {
    const std::vector<Card> usable = usable_cards();
    if (usable.empty()) throw InputError(cards().front().problem());
    return usable[this_process().index_on_machine % usable.size()];
  }();
  return card;
}

int ranks_on_card() {
  const std::int64_t usable = std::max<std::int64_t>(std::ssize(usable_cards()), 1);
  return static_cast<int>(ir::ceil_div(this_process().ranks_on_machine, usable));
}

Handle primary_context() {
  static void* const context = [] {
    Handle handle = nullptr;
    expect(driver().cuDevicePrimaryCtxRetain(&handle, chosen_card().handle), "start");
    return handle;
  }();
  return context;
}

void enter_context() { expect(driver().cuCtxSetCurrent(primary_context()), "start"); }

Owned load_module(const std::string& code) {
  return create("load code", driver().cuModuleLoadData, driver().cuModuleUnload, code.c_str());
}

Handle find_kernel(const Owned& module, const std::string& name) {
  Handle kernel = nullptr;
  expect(driver().cuModuleGetFunction(&kernel, module.get(), name.c_str()), "find a kernel");
  return kernel;
}

DeviceMemory::DeviceMemory(std::int64_t bytes) {
  const Status status = driver().cuMemAlloc(&address_, std::max<std::int64_t>(bytes, 1));
  if (status != out_of_memory) {
    expect(status, "allocate memory");
    return;
  }
  std::size_t free = 0;
  std::size_t total = 0;
  driver().cuMemGetInfo(&free, &total);
  throw DeviceError(
      fmt::format("the GPU has too little memory: {:.3g} GB more is needed, and {:.3g} GB of its {:.3g} GB is free",
                  bytes / 1e9, free / 1e9, total / 1e9));
}

}  // namespace wholestep::runtime::cuda
