#include "runtime/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "ir/fork.h"
#include "ir/type.h"

namespace wholestep::runtime {
namespace {

struct IdlePages {
  std::mutex mutex;
  /// From the smallest to the largest.
  std::vector<std::unique_ptr<Pages>> blocks;
};

// Never destroyed, since a program may outlive it otherwise.
IdlePages& idle_pages() {
  static auto* pages = new IdlePages;
  return *pages;
}

}  // namespace

Pages::Loan Pages::borrow(std::int64_t bytes) {
  const ir::ForkDelay delay;
  auto& [mutex, blocks] = idle_pages();
  const std::scoped_lock lock(mutex);
  const auto found = std::ranges::lower_bound(blocks, bytes, {}, &Pages::bytes_);
  if (found == blocks.end()) {
    if (!blocks.empty()) blocks.pop_back();
    return Loan(new Pages(bytes));
  }
  Loan loan(found->release());
  blocks.erase(found);
  return loan;
}

void Pages::GiveBack::operator()(Pages* pages) const {
  const ir::ForkDelay delay;
  auto& [mutex, blocks] = idle_pages();
  const std::scoped_lock lock(mutex);
  blocks.emplace(std::ranges::lower_bound(blocks, pages->bytes_, {}, &Pages::bytes_), pages);
}

void Pages::release_idle() {
  const ir::ForkDelay delay;
  auto& [mutex, blocks] = idle_pages();
  const std::scoped_lock lock(mutex);
  blocks.clear();
}

Pages::Pages(std::int64_t bytes) : bytes_(bytes) {
  constexpr std::int64_t huge_page = 2 << 20;
  const bool huge = bytes >= huge_page / 8;
  const std::size_t size = huge ? ir::round_up(bytes, huge_page) : bytes + 1;
  mapped_bytes_ = size + (huge ? huge_page : 0);
  mapping_ = mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping_ == MAP_FAILED) throw MemoryError(bytes);
  void* start = mapping_;
  if (std::size_t room = mapped_bytes_; huge) madvise(std::align(huge_page, size, start, room), size, MADV_HUGEPAGE);
  data_ = static_cast<std::byte*>(start);
}

Pages::~Pages() { munmap(mapping_, mapped_bytes_); }

}  // namespace wholestep::runtime
