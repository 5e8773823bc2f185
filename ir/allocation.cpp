#include <fmt/core.h>
#include <wholestep/array.h>
#include <wholestep/error.h>

#include <atomic>
#include <cstdlib>

#include "ir/schedule.h"

namespace wholestep::detail {
namespace {

constexpr std::size_t line = ir::buffer_alignment;
constexpr std::size_t page = 4096;
constexpr std::size_t least_placed_bytes = 4 * page;

}  // namespace

// Each large array starts on the next cache line of a page. A vector then lies within one line, and arrays that are
// read side by side do not compete for one set of the cache. The address of the whole block is kept just before.
void* allocate_elements(std::size_t bytes) {
  if (bytes < least_placed_bytes) return ::operator new(bytes);
  static std::atomic<std::size_t> count = 0;
  auto* block = static_cast<std::byte*>(std::malloc(bytes + page + sizeof(void*)));
  if (block == nullptr) throw MemoryError(bytes);
  std::byte* elements = block + sizeof(void*);
  elements += (count++ * line - reinterpret_cast<std::uintptr_t>(elements)) % page;
  reinterpret_cast<void**>(elements)[-1] = block;
  return elements;
}

void ReleaseElements::operator()(std::byte* elements) const noexcept {
  if (lender) return;
  if (bytes < least_placed_bytes) return ::operator delete(elements);
  std::free(reinterpret_cast<void**>(elements)[-1]);
}

}  // namespace wholestep::detail

wholestep::MemoryError::MemoryError(std::uint64_t bytes)
    : Error(fmt::format("out of memory: another {:.1f} MB could not be had", static_cast<double>(bytes) / 1e6)) {}
