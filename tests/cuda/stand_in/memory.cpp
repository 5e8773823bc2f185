#include "tests/cuda/stand_in/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "tests/cuda/stand_in/status.h"

namespace wholestep::stand_in {
namespace {

// Guards cost only address space, so they are wide enough to catch an index that is wrong by many rows.
constexpr std::size_t guard_bytes = 1 << 20;
constexpr std::size_t allocation_alignment = 256;
constexpr std::byte poison_byte{0xff};

std::size_t round_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

bool is_poison(std::span<const std::byte> bytes) {
  // A range equals itself shifted by one only if all its bytes are alike.
  return bytes.empty() ||
         (bytes[0] == poison_byte && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

}  // namespace

void poison(std::span<std::byte> bytes) { std::memset(bytes.data(), std::to_integer<int>(poison_byte), bytes.size()); }

GuardedPages::GuardedPages(std::size_t least_bytes) {
  const std::size_t bytes = round_up(least_bytes, sysconf(_SC_PAGESIZE));
  void* mapping = mmap(nullptr, bytes + 2 * guard_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(mapping != MAP_FAILED, Status::out_of_memory, "the host cannot map {} bytes", bytes);
  pages_ = {static_cast<std::byte*>(mapping) + guard_bytes, bytes};
  set_accessible(true);
}

GuardedPages::~GuardedPages() { munmap(pages_.data() - guard_bytes, pages_.size() + 2 * guard_bytes); }

std::span<std::byte> GuardedPages::last(std::size_t bytes, std::size_t alignment) const {
  return pages_.last(round_up(bytes, alignment)).first(bytes);
}

void GuardedPages::set_accessible(bool accessible) const {
  if (mprotect(pages_.data(), pages_.size(), accessible ? PROT_READ | PROT_WRITE : PROT_NONE) == 0) return;
  std::perror("stand-in driver: mprotect");
  std::abort();
}

DeviceMemory::Allocation::Allocation(std::size_t size) : pages(size), bytes(pages.last(size, allocation_alignment)) {
  poison(pages.all());
  pages.set_accessible(false);
}

std::byte* DeviceMemory::allocate(std::size_t bytes) {
  require(bytes > 0, Status::invalid_value, "an allocation cannot be empty");
  auto allocation = std::make_unique<Allocation>(bytes);
  std::byte* start = allocation->bytes.data();
  by_start_.emplace(start, std::move(allocation));
  return start;
}

void DeviceMemory::free(const std::byte* start) {
  require(by_start_.erase(start) == 1, Status::invalid_value, "no allocation starts at this address");
}

std::size_t DeviceMemory::used_bytes() const {
  std::size_t total = 0;
  for (const auto& [start, allocation] : by_start_) total += allocation->bytes.size();
  return total;
}

void DeviceMemory::require_allocated(const std::byte* start, std::size_t bytes) const {
  const auto above = by_start_.upper_bound(start);
  require(above != by_start_.begin(), Status::invalid_value, "the address is not in device memory");
  const std::span allocation = std::prev(above)->second->bytes;
  const std::size_t offset = start - allocation.data();
  require(offset <= allocation.size() && bytes <= allocation.size() - offset, Status::invalid_value,
          "{} bytes at offset {} do not fit in an allocation of {}", bytes, offset, allocation.size());
}

void DeviceMemory::require_clean_margins(const Access& /*access*/) const {
  for (const auto& [start, allocation] : by_start_) {
    const std::span pages = allocation->pages.all();
    const std::span below = pages.first(start - pages.data());
    const std::span above = pages.subspan(below.size() + allocation->bytes.size());
    if (is_poison(below) && is_poison(above)) continue;
    // One stray write is reported once.
    poison(below);
    poison(above);
    throw Refusal{Status::illegal_address,
                  fmt::format("a kernel wrote just outside an allocation of {} bytes", allocation->bytes.size())};
  }
}

void DeviceMemory::set_accessible(bool accessible) const {
  for (const auto& [start, allocation] : by_start_) allocation->pages.set_accessible(accessible);
}

}  // namespace wholestep::stand_in
