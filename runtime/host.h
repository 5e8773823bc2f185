#pragma once

#include <cstddef>
#include <cstdint>

namespace wholestep::runtime {

/// The cores that this process may run on, less any that its control group's quota rules out.
[[nodiscard]] int available_cores();

/// The number of threads that a user asks for, where 0 means all available cores. Throws an InputError if it is absurd.
[[nodiscard]] int team_size(int threads);

/// The least of physical memory, the control group's limit and the process's own limits, in bytes.
[[nodiscard]] std::int64_t memory_limit();

/// Zeroed memory straight from the system. Large blocks are aligned to huge pages and ask for them, which keeps a
/// transform's strided accesses within the reach of the TLB.
class Pages {
 public:
  explicit Pages(std::int64_t bytes);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  void* mapping_ = nullptr;
  std::size_t mapped_bytes_ = 0;
  std::byte* data_ = nullptr;
};

}  // namespace wholestep::runtime
