// The stand-in for cuBLAS: strided batches of real products, by columns.

#include "tests/cuda/stand_in/library.h"

namespace wholestep::stand_in {
namespace {

template <class T>
struct Matrices {
  T* start;
  long long leading;
  long long stride;
  /// As they are used, after any transposition.
  long long rows;
  long long columns;
  int operation = 0;

  [[nodiscard]] T& at(long long member, long long i, long long j) const {
    return start[member * stride + (operation == 0 ? i + j * leading : j + i * leading)];
  }
  [[nodiscard]] bool valid() const {
    return rows > 0 && columns > 0 && (operation == 0 ? leading >= rows : operation == 1 && leading >= columns);
  }
  [[nodiscard]] std::span<const std::byte> memory(int batch) const {
    return std::as_bytes(std::span(start, &at(batch - 1, rows - 1, columns - 1) + 1));
  }
};

template <class T>
int enqueue_product(const LibraryHandle& handle, T alpha, Matrices<const T> a, Matrices<const T> b, T beta,
                    Matrices<T> c, int batch) {
  const auto multiply = [=] {
    for (long long n = 0; n < batch * c.rows * c.columns; ++n) {
      const long long member = n / (c.rows * c.columns);
      const long long i = n % c.rows;
      const long long j = n / c.rows % c.columns;
      T sum = 0;
      for (long long k = 0; k < a.columns; ++k) sum += a.at(member, i, k) * b.at(member, k, j);
      c.at(member, i, j) = alpha * sum + (beta == 0 ? 0 : beta * c.at(member, i, j));
    }
  };
  return handle.enqueue(a.valid() && b.valid() && c.valid() && batch > 0,
                        {{a.memory(batch), b.memory(batch), c.memory(batch)}, multiply, handle.has_workspace});
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
#pragma GCC visibility push(default)
extern "C" {

int cublasCreate_v2(void** handle) {
  *handle = new LibraryHandle;
  return 0;
}

int cublasDestroy_v2(void* handle) {
  delete static_cast<LibraryHandle*>(handle);
  return 0;
}

int cublasSetStream_v2(void* handle, void* stream) {
  *static_cast<LibraryHandle*>(handle) = {static_cast<Stream*>(stream)};
  return 0;
}

int cublasSetWorkspace_v2(void* handle, void* workspace, std::size_t /*bytes*/) {
  static_cast<LibraryHandle*>(handle)->has_workspace = workspace != nullptr;
  return 0;
}

#define STRIDED_PRODUCT(name, T)                                                                              \
  int name(void* handle, int transa, int transb, int m, int n, int k, const T* alpha, const T* a, int lda,    \
           long long stride_a, const T* b, int ldb, long long stride_b, const T* beta, T* c, int ldc,         \
           long long stride_c, int batch) {                                                                   \
    return enqueue_product<T>(*static_cast<LibraryHandle*>(handle), *alpha, {a, lda, stride_a, m, k, transa}, \
                              {b, ldb, stride_b, k, n, transb}, *beta, {c, ldc, stride_c, m, n}, batch);      \
  }
STRIDED_PRODUCT(cublasSgemmStridedBatched, float)
STRIDED_PRODUCT(cublasDgemmStridedBatched, double)
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

}  // namespace wholestep::stand_in
