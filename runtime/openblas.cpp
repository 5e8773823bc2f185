#include "runtime/openblas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <complex>
#include <limits>

#define lapack_complex_float std::complex<float>    // NOLINT(readability-identifier-naming)
#define lapack_complex_double std::complex<double>  // NOLINT(readability-identifier-naming)
#include <lapack.h>

namespace wholestep::runtime {
namespace {

using ir::LibraryCall;

class OpenBlas {
  void* library_ = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);

  template <class Function>
  Function* find(const char* name) const {
    void* address = library_ == nullptr ? nullptr : dlsym(library_, name);
    if (address != nullptr) return reinterpret_cast<Function*>(address);
    throw InputError(fmt::format("the program needs OpenBLAS, with LAPACK in it: {}", dlerror()));
  }

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define WHOLESTEP_BLAS(name) decltype(::name)* name = find<decltype(::name)>(#name)
  WHOLESTEP_BLAS(openblas_set_num_threads);
  WHOLESTEP_BLAS(cblas_sgemm);
  WHOLESTEP_BLAS(cblas_dgemm);
  WHOLESTEP_BLAS(ssyevd_);
  WHOLESTEP_BLAS(dsyevd_);
  WHOLESTEP_BLAS(cheevd_);
  WHOLESTEP_BLAS(zheevd_);
#undef WHOLESTEP_BLAS

  OpenBlas() { openblas_set_num_threads(1); }
};

const OpenBlas& openblas() {
  static const OpenBlas library;
  return library;
}

template <class T>
void multiply_panel(const LibraryCall& call, void* const* buffers, std::int64_t tile, const auto gemm) {
  const auto [member, panel] = std::div(tile, call.panels());
  const std::int64_t row = panel * LibraryCall::panel_rows;
  const auto start = [&](int buffer, bool shared, std::int64_t size) {
    return static_cast<T*>(buffers[buffer]) + (shared ? 0 : member * size);
  };
  const auto form = [](const LibraryCall::Factor& factor) { return factor.transposed ? CblasTrans : CblasNoTrans; };
  gemm(CblasRowMajor, form(call.left), form(call.right), std::min(call.rows - row, LibraryCall::panel_rows),
       call.columns, call.depth, 1,
       start(0, call.left.shared, call.rows * call.depth) + row * (call.left.transposed ? 1 : call.depth),
       call.left.transposed ? call.rows : call.depth, start(1, call.right.shared, call.depth * call.columns),
       call.right.transposed ? call.depth : call.columns, 0,
       start(2, false, call.rows * call.columns) + row * call.columns, call.columns);
}

/// The lengths of the arrays that divide and conquer works in, with room for LAPACK's blocked reductions.
struct Workspace {
  /// The matrix has a spare column, since some of OpenBLAS's kernels read beyond the last.
  std::int64_t matrix;
  std::int64_t entries;
  std::int64_t reals;
  std::int64_t integers;

  explicit Workspace(std::int64_t n)
      : matrix(n * (n + 1)), entries(2 * n * n + 70 * n + 4200), reals(2 * n * n + 5 * n + 1), integers(5 * n + 3) {}
};

// To LAPACK, which goes by columns, the matrix is its conjugate. The eigenvectors of that, read by rows, are the
// adjoint that is wanted.
template <class T>
void diagonalise_member(std::int64_t n, void* const* buffers, std::byte* scratch, std::int64_t member, const auto evd) {
  using Real = decltype(std::abs(T()));
  const Workspace lengths(n);
  T* matrix = reinterpret_cast<T*>(scratch);
  T* entries = matrix + lengths.matrix;
  auto* reals = reinterpret_cast<Real*>(entries + lengths.entries);
  auto* integers = reinterpret_cast<lapack_int*>(reals + lengths.reals);
  Real* values = static_cast<Real*>(buffers[1]) + member * n;
  lapack_int* failure = static_cast<lapack_int*>(buffers[3]) + member;

  std::copy_n(static_cast<const T*>(buffers[0]) + member * n * n, n * n, matrix);
  const auto count = [](std::int64_t length) { return static_cast<lapack_int>(length); };
  const lapack_int order = count(n);
  const std::array sizes{count(lengths.entries), count(lengths.reals), count(lengths.integers)};
  if constexpr (std::is_same_v<T, Real>) {
    evd("V", "L", &order, matrix, &order, values, entries, sizes.data(), integers, &sizes[2], failure, 1, 1);
  } else {
    evd("V", "L", &order, matrix, &order, values, entries, sizes.data(), reals, &sizes[1], integers, &sizes[2], failure,
        1, 1);
  }
  std::copy_n(matrix, n * n, static_cast<T*>(buffers[2]) + member * n * n);
}

void run_tile(const LibraryCall& call, void* const* buffers, std::byte* scratch, std::int64_t tile) {
  const OpenBlas& library = openblas();
  if (call.routine == LibraryCall::Routine::product) {
    if (call.dtype == DType::float32) return multiply_panel<float>(call, buffers, tile, library.cblas_sgemm);
    return multiply_panel<double>(call, buffers, tile, library.cblas_dgemm);
  }
  const std::int64_t n = call.rows;
  switch (call.dtype) {
    case DType::float32: return diagonalise_member<float>(n, buffers, scratch, tile, library.ssyevd_);
    case DType::float64: return diagonalise_member<double>(n, buffers, scratch, tile, library.dsyevd_);
    case DType::complex64: return diagonalise_member<std::complex<float>>(n, buffers, scratch, tile, library.cheevd_);
    default: return diagonalise_member<std::complex<double>>(n, buffers, scratch, tile, library.zheevd_);
  }
}

}  // namespace

std::int64_t prepare_library_call(const LibraryCall& call) {
  (void)openblas();
  if (call.routine != LibraryCall::Routine::eigensystem) return 0;
  const auto [matrix, entries, reals, integers] = Workspace(call.rows);
  if (entries > std::numeric_limits<lapack_int>::max()) {
    throw InputError(fmt::format("a matrix of {} rows is too large for LAPACK's eigensolver", call.rows));
  }
  return (matrix + entries + reals + integers) * static_cast<std::int64_t>(itemsize(call.dtype));
}

void run_library_call(const LibraryCall& call, void* const* buffers, std::byte* scratch, std::int64_t first,
                      std::int64_t last) {
  for (std::int64_t tile = first; tile < last; ++tile) run_tile(call, buffers, scratch, tile);
}

}  // namespace wholestep::runtime
