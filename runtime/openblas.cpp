#include "runtime/openblas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <semaphore.h>
#include <unistd.h>
#include <wholestep/bundle.h>

#include <algorithm>
#include <array>
#include <complex>
#include <limits>
#include <vector>

#include "ir/fork.h"
#include "runtime/host.h"
#include "runtime/pages.h"

#define lapack_complex_float std::complex<float>    // NOLINT(readability-identifier-naming)
#define lapack_complex_double std::complex<double>  // NOLINT(readability-identifier-naming)
#include <lapack.h>

namespace wholestep::runtime {
namespace {

using ir::LibraryCall;

/// What OpenBLAS maps for each call that overlaps others, on x86-64, with a margin.
constexpr std::int64_t buffer_bytes = 129 << 20;
/// What its table of buffers holds, in a build for the usual 64 threads.
constexpr int most_buffers = 128;

void expect_room_for_buffer() { (void)Pages(buffer_bytes); }

/// OpenBLAS starts a thread for each core that it is allowed as it loads, so it is shown only one.
void* load_without_threads() {
  expect_room_for_buffer();
  const std::string file = wholestep::detail::bundled_file("libwholestep-openblas.so").value_or("libopenblas.so.0");
  const cpu_set_t allowed = allowed_cores();
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  sched_setaffinity(0, sizeof allowed, &allowed);
  return library;
}

class OpenBlas {
  void* library_ = load_without_threads();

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

  /// One for each buffer, and so for each call at a time.
  mutable sem_t turns{};

  OpenBlas() {
    // Something else may have loaded it first.
    openblas_set_num_threads(1);
    sem_init(&turns, 0, map_buffers());
  }

 private:
  /// OpenBLAS tries for ever to map a buffer that does not fit, but it keeps those that it has. So they are mapped
  /// here, in no more than a quarter of the address space that is left unless one alone needs more.
  [[nodiscard]] unsigned map_buffers() const {
    const std::int64_t room = address_space().unused;
    const int wanted = std::min(available_cores(), most_buffers);
    std::vector<void*> buffers(std::clamp<std::int64_t>(room / 4 / buffer_bytes, 1, wanted));
    for (void*& buffer : buffers) {
      expect_room_for_buffer();
      buffer = find<void*(int)>("blas_memory_alloc")(0);
    }
    for (void* buffer : buffers) find<void(void*)>("blas_memory_free")(buffer);
    return buffers.size();
  }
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
  for (std::int64_t tile = first; tile < last; ++tile) {
    const ir::ForkDelay delay;
    TEMP_FAILURE_RETRY(sem_wait(&openblas().turns));
    run_tile(call, buffers, scratch, tile);
    sem_post(&openblas().turns);
  }
}

}  // namespace wholestep::runtime
