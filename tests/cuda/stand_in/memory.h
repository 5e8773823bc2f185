#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>

namespace wholestep::stand_in {

/// Fills memory with a pattern that is a NaN both as float and as double.
void poison(std::span<std::byte> bytes);

/// Whole pages, with pages on both sides that fault when touched.
class GuardedPages {
 public:
  explicit GuardedPages(std::size_t least_bytes);
  ~GuardedPages();
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;

  [[nodiscard]] std::span<std::byte> all() const { return pages_; }
  /// The aligned range of this size that lies nearest to the upper guard.
  [[nodiscard]] std::span<std::byte> last(std::size_t bytes, std::size_t alignment) const;
  void set_accessible(bool accessible) const;

 private:
  std::span<std::byte> pages_;
};

/// The device's allocations. Touching one faults, except while an Access exists.
class DeviceMemory {
 public:
  class Access {
   public:
    explicit Access(const DeviceMemory& memory) : memory_(memory) { memory_.set_accessible(true); }
    ~Access() { memory_.set_accessible(false); }
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;

   private:
    const DeviceMemory& memory_;
  };

  [[nodiscard]] std::byte* allocate(std::size_t bytes);
  void free(const std::byte* start);
  [[nodiscard]] std::size_t used_bytes() const;
  void require_allocated(const std::byte* start, std::size_t bytes) const;
  /// Finds stray writes to the slack between an allocation and its guards, where they do not fault.
  void require_clean_margins(const Access& access) const;

 private:
  struct Allocation {
    explicit Allocation(std::size_t size);
    GuardedPages pages;
    std::span<std::byte> bytes;
  };

  void set_accessible(bool accessible) const;

  std::map<const std::byte*, std::unique_ptr<Allocation>> by_start_;
};

}  // namespace wholestep::stand_in
