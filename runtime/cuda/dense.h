#pragma once

#include <span>
#include <vector>

#include "ir/schedule.h"
#include "runtime/cuda/device.h"

// Dense algebra on the GPU. cuBLAS and cuSOLVER are each loaded only by programs that call them. As with the driver,
// their functions are declared here, and a test compares the declarations with the toolkit's.

namespace wholestep::runtime::cuda {

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define WHOLESTEP_GEMM_PARAMETERS(T)                                                                                \
  Handle, int, int, int, int, int, const T*, const T*, int, long long, const T*, int, long long, const T*, T*, int, \
      long long, int
// NOLINTEND(bugprone-macro-parentheses)

#define WHOLESTEP_CUBLAS_FUNCTIONS(X)                            \
  X(cublasCreate_v2, Handle*)                                    \
  X(cublasDestroy_v2, Handle)                                    \
  X(cublasSetStream_v2, Handle, Handle)                          \
  X(cublasSetWorkspace_v2, Handle, void*, std::size_t)           \
  X(cublasSgemmStridedBatched, WHOLESTEP_GEMM_PARAMETERS(float)) \
  X(cublasDgemmStridedBatched, WHOLESTEP_GEMM_PARAMETERS(double))

#define WHOLESTEP_CUSOLVER_FUNCTIONS(X)                                                                               \
  X(cusolverDnCreate, Handle*)                                                                                        \
  X(cusolverDnDestroy, Handle)                                                                                        \
  X(cusolverDnSetStream, Handle, Handle)                                                                              \
  X(cusolverDnCreateParams, Handle*)                                                                                  \
  X(cusolverDnDestroyParams, Handle)                                                                                  \
  X(cusolverDnXsyevBatched_bufferSize, Handle, Handle, int, int, std::int64_t, int, const void*, std::int64_t, int,   \
    const void*, int, std::size_t*, std::size_t*, std::int64_t)                                                       \
  X(cusolverDnXsyevBatched, Handle, Handle, int, int, std::int64_t, int, void*, std::int64_t, int, void*, int, void*, \
    std::size_t, void*, std::size_t, int*, std::int64_t)

inline constexpr int as_stored = 0;
inline constexpr int as_transposed = 1;
inline constexpr int lower_triangle = 0;
inline constexpr int with_vectors = 1;

[[nodiscard]] constexpr int data_type(DType dtype) {
  return (ir::is_complex(dtype) ? 4 : 0) + (ir::real_dtype(dtype) == DType::float64 ? 1 : 0);
}

/// Puts the library calls of one program on its stream. All their memory is reserved beforehand.
class DenseAlgebra {
 public:
  /// Throws a DeviceError if a library that the launches need is missing.
  DenseAlgebra(const std::vector<ir::Launch>& launches, Handle stream);

  void start(const ir::LibraryCall& call, std::span<const Address> buffers);

 private:
  void multiply(const ir::LibraryCall& call, std::span<const Address> buffers);
  void diagonalise(const ir::LibraryCall& call, std::span<const Address> buffers);
  void reserve_for(const ir::LibraryCall& call, std::int64_t members);

  Handle stream_;
  std::unique_ptr<DeviceMemory> blas_workspace_;
  Owned blas_{nullptr, nullptr};
  Owned solver_{nullptr, nullptr};
  Owned solver_parameters_{nullptr, nullptr};
  std::size_t workspace_bytes_ = 0;
  std::unique_ptr<DeviceMemory> workspace_;
  std::vector<std::byte> host_workspace_;
};

}  // namespace wholestep::runtime::cuda
