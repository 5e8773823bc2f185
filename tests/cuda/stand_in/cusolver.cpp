// The stand-in for cuSOLVER: batches of Hermitian eigenproblems, by columns. Like some releases of the real library, it
// gives wrong vectors unless its workspace is zero, and it leaves that workspace dirty.

#include <algorithm>
#include <cstdint>

#include "ir/ops/jacobi.h"
#include "tests/cuda/stand_in/library.h"

namespace wholestep::stand_in {
namespace {

constexpr std::size_t device_bytes_per_row = 24;
constexpr std::size_t host_bytes = 16;

template <class T>
LibraryWork eigenproblems(std::int64_t n, void* matrices, void* eigenvalues, std::span<std::byte> workspace, int* info,
                          std::int64_t batch) {
  using Real = decltype(std::abs(T()));
  const std::span a(static_cast<T*>(matrices), batch * n * n);
  const std::span w(static_cast<Real*>(eigenvalues), batch * n);
  const auto solve = [=] {
    const double spoilt = std::ranges::count(workspace, std::byte{0}) == workspace.size() ? 0 : 1;
    std::ranges::fill(workspace, std::byte{1});
    for (std::int64_t member = 0; member < batch; ++member) {
      const std::span columns = a.subspan(member * n * n, n * n);
      std::vector<std::complex<double>> rows(n * n);
      for (std::int64_t at = 0; at < n * n; ++at) {
        const auto [i, j] = std::div(at, n);
        rows[at] = i >= j ? std::complex<double>(columns[i + j * n]) : std::conj(std::complex<double>(columns[at]));
      }
      std::vector<double> values(n);
      info[member] = ir::diagonalise(rows, values) ? 0 : 1;
      std::ranges::copy(values, w.subspan(member * n).begin());
      std::ranges::transform(rows, columns.begin(), [&](std::complex<double> x) {
        if constexpr (std::is_same_v<T, Real>) {
          return static_cast<T>(x.real() + spoilt);
        } else {
          return static_cast<T>(std::conj(x) + spoilt);
        }
      });
    }
  };
  return {{std::as_bytes(a), std::as_bytes(w), workspace, std::as_bytes(std::span(info, batch))}, solve};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

int cusolverDnCreate(void** handle) {
  *handle = new LibraryHandle;
  return 0;
}

int cusolverDnDestroy(void* handle) {
  delete static_cast<LibraryHandle*>(handle);
  return 0;
}

int cusolverDnCreateParams(void** parameters) { return cusolverDnCreate(parameters); }
int cusolverDnDestroyParams(void* parameters) { return cusolverDnDestroy(parameters); }

int cusolverDnSetStream(void* handle, void* stream) {
  static_cast<LibraryHandle*>(handle)->stream = static_cast<Stream*>(stream);
  return 0;
}

int cusolverDnXsyevBatched_bufferSize(void*, void*, int, int, std::int64_t n, int, const void*, std::int64_t, int,
                                      const void*, int, std::size_t* on_device, std::size_t* on_host,
                                      std::int64_t batch) {
  *on_device = device_bytes_per_row * n * batch;
  *on_host = host_bytes;
  return 0;
}

// The types are 0 and 1 for float and double, and 4 and 5 for their complex forms.
int cusolverDnXsyevBatched(void* handle, void* parameters, int jobz, int uplo, std::int64_t n, int type_a, void* a,
                           std::int64_t lda, int type_w, void* w, int compute_type, void* on_device,
                           std::size_t device_size, void* on_host, std::size_t host_size, int* info,
                           std::int64_t batch) {
  const bool valid = parameters != nullptr && jobz == 1 && uplo == 0 && n > 0 && lda == n &&
                     n * n * batch <= INT32_MAX && (type_a & ~5) == 0 && type_w == (type_a & 1) &&
                     compute_type == type_a && on_host != nullptr && device_size >= device_bytes_per_row * n * batch &&
                     host_size >= host_bytes;
  const auto make = type_a == 0   ? eigenproblems<float>
                    : type_a == 1 ? eigenproblems<double>
                    : type_a == 4 ? eigenproblems<std::complex<float>>
                                  : eigenproblems<std::complex<double>>;
  return static_cast<LibraryHandle*>(handle)->enqueue(
      valid, make(n, a, w, {static_cast<std::byte*>(on_device), device_size}, info, batch));
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace wholestep::stand_in
