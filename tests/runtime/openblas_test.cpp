#include "runtime/openblas.h"

#include <doctest/doctest.h>
#include <sys/mman.h>

#include <cstring>

#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

/// Memory that ends where an unreadable page begins.
class BeforeGuardPage {
 public:
  explicit BeforeGuardPage(std::int64_t bytes)
      : length_(ir::round_up(bytes, page) + page),
        pages_(static_cast<std::byte*>(
            mmap(nullptr, length_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        start_(pages_ + length_ - page - bytes) {
    REQUIRE(mprotect(pages_ + length_ - page, page, PROT_NONE) == 0);
  }
  ~BeforeGuardPage() { munmap(pages_, length_); }
  BeforeGuardPage(const BeforeGuardPage&) = delete;
  BeforeGuardPage& operator=(const BeforeGuardPage&) = delete;

  [[nodiscard]] std::byte* data() const { return start_; }

 private:
  static constexpr std::int64_t page = 4096;
  std::int64_t length_;
  std::byte* pages_;
  std::byte* start_;
};

TEST_CASE("the eigensolver reads nothing beyond its matrix (G11)") {
  for (const DType dtype : {DType::complex64, DType::complex128}) {
    for (std::int64_t n = 33; n <= 93; ++n) {
      const Tensor noise = random_array(dtype, {n, n}, n);
      const Array a = (noise + transpose(conj(noise))).array();
      const ir::LibraryCall call{ir::LibraryCall::Routine::eigensystem, dtype, 1, n, n};
      const BeforeGuardPage matrix(std::ssize(a.bytes()));
      const BeforeGuardPage vectors(std::ssize(a.bytes()));
      const BeforeGuardPage scratch(runtime::prepare_library_call(call));
      std::memcpy(matrix.data(), a.bytes().data(), a.bytes().size());
      Array values(ir::real_dtype(dtype), {n});
      std::int32_t failure = 1;
      const std::array<void*, 4> buffers{matrix.data(), values.bytes().data(), vectors.data(), &failure};
      runtime::run_library_call(call, buffers.data(), scratch.data(), 0, 1);
      CHECK(failure == 0);
      CHECK(relative_error(sum(square(values)), sum(square(abs(a)))) < 1e-5);
    }
  }
}

}  // namespace
}  // namespace wholestep::testing
