#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace wholestep::runtime {

/// Memory straight from the system. Large blocks are aligned to huge pages and ask for them, which keeps a transform's
/// strided accesses within the reach of the TLB.
///
/// Programs borrow it for each run. Many programs that take turns thus need no more than the largest does.
class Pages {
 public:
  struct GiveBack {
    void operator()(Pages* pages) const;
  };
  using Loan = std::unique_ptr<Pages, GiveBack>;

  /// The smallest idle block that is large enough. Failing that a new one, in place of one that is too small.
  [[nodiscard]] static Loan borrow(std::int64_t bytes);
  /// Returns every idle block to the system.
  static void release_idle();

  explicit Pages(std::int64_t bytes);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  std::int64_t bytes_;
  void* mapping_ = nullptr;
  std::size_t mapped_bytes_ = 0;
  std::byte* data_ = nullptr;
};

}  // namespace wholestep::runtime
