#include "runtime/cuda/dense.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "ir/cuda_toolkit.h"

namespace wholestep::runtime::cuda {
namespace {

using ir::LibraryCall;

/// With none of ours, cuBLAS allocates in each graph, which the body of a loop may not do.
constexpr std::int64_t blas_workspace_bytes = 4 << 20;

class ToolkitLibrary {
 public:
  ToolkitLibrary(ir::ToolkitPart part, std::string_view name) {
    const auto [handle, problem] = ir::open_toolkit_library(part, chosen_card().newest_cuda());
    if (handle == nullptr) throw DeviceError(fmt::format("the program needs {}, and {}", name, problem));
    library_ = handle;
  }

 protected:
  template <class... Parameters>
  auto find(const char* name) const -> Status (*)(Parameters...) {
    void* address = dlsym(library_, name);
    if (address == nullptr) throw DeviceError(fmt::format("the CUDA toolkit is too old: it lacks {}", name));
    return reinterpret_cast<Status (*)(Parameters...)>(address);
  }

 private:
  void* library_ = nullptr;
};

#define WHOLESTEP_MEMBER(name, ...) std::add_pointer_t<Status(__VA_ARGS__)> name = find<__VA_ARGS__>(#name);
struct Cublas : ToolkitLibrary {
  Cublas() : ToolkitLibrary(ir::ToolkitPart::cublas, "cuBLAS") {}
  WHOLESTEP_CUBLAS_FUNCTIONS(WHOLESTEP_MEMBER)
};
struct Cusolver : ToolkitLibrary {
  Cusolver() : ToolkitLibrary(ir::ToolkitPart::cusolver, "cuSOLVER") {}
  WHOLESTEP_CUSOLVER_FUNCTIONS(WHOLESTEP_MEMBER)
};
#undef WHOLESTEP_MEMBER

template <class Library>
const Library& loaded() {
  static const Library library;
  return library;
}

void expect_library(Status status, std::string_view doing) {
  if (status != success) throw Error(fmt::format("the GPU failed to {}: the library's status is {}", doing, status));
}

Owned create_handle(Status (*make)(Handle*), Status (*destroy)(Handle), std::string_view doing) {
  Handle handle = nullptr;
  expect_library(make(&handle), doing);
  return {handle, destroy};
}

template <class T>
T* on_device(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): the libraries take pointers.
}

// cuBLAS goes by columns, so it sees each matrix transposed, and is asked for the product in the other order.
template <class T>
Status start_product(Handle blas, const LibraryCall& call, std::span<const Address> buffers, const auto gemm) {
  const auto [rows, columns, depth] = std::array{call.rows, call.columns, call.depth};
  const auto form = [](const LibraryCall::Factor& factor) { return factor.transposed ? as_transposed : as_stored; };
  const T one = 1;
  const T zero = 0;
  return gemm(blas, form(call.right), form(call.left), columns, rows, depth, &one, on_device<T>(buffers[1]),
              call.right.transposed ? depth : columns, call.right.shared ? 0 : depth * columns,
              on_device<T>(buffers[0]), call.left.transposed ? rows : depth, call.left.shared ? 0 : rows * depth, &zero,
              on_device<T>(buffers[2]), columns, rows * columns, call.batch);
}

/// cuSOLVER counts the entries of a batch in 32 bits.
std::int64_t members_at_once(const LibraryCall& call) {
  return std::clamp<std::int64_t>(std::numeric_limits<int>::max() / (call.rows * call.rows), 1, call.batch);
}

}  // namespace

DenseAlgebra::DenseAlgebra(const std::vector<ir::Launch>& launches, Handle stream) : stream_(stream) {
  for (const ir::Launch& launch : launches) {
    const LibraryCall& call = launch.call;
    if (call.routine == LibraryCall::Routine::product && !blas_) {
      const auto& library = loaded<Cublas>();
      blas_ = create_handle(library.cublasCreate_v2, library.cublasDestroy_v2, "start cuBLAS");
      expect_library(library.cublasSetStream_v2(blas_.get(), stream), "start cuBLAS");
      blas_workspace_ = std::make_unique<DeviceMemory>(blas_workspace_bytes);
      expect_library(
          library.cublasSetWorkspace_v2(blas_.get(), on_device<void>(blas_workspace_->address()), blas_workspace_bytes),
          "start cuBLAS");
    }
    if (call.routine != LibraryCall::Routine::eigensystem) continue;
    reserve_for(call, members_at_once(call));
    if (const std::int64_t rest = call.batch % members_at_once(call); rest > 0) reserve_for(call, rest);
  }
  if (solver_) workspace_ = std::make_unique<DeviceMemory>(workspace_bytes_);
}

void DenseAlgebra::reserve_for(const LibraryCall& call, std::int64_t members) {
  const auto& library = loaded<Cusolver>();
  if (!solver_) {
    solver_ = create_handle(library.cusolverDnCreate, library.cusolverDnDestroy, "start cuSOLVER");
    solver_parameters_ =
        create_handle(library.cusolverDnCreateParams, library.cusolverDnDestroyParams, "start cuSOLVER");
    expect_library(library.cusolverDnSetStream(solver_.get(), stream_), "start cuSOLVER");
  }
  const int type = data_type(call.dtype);
  std::size_t on_card = 0;
  std::size_t on_host = 0;
  expect_library(library.cusolverDnXsyevBatched_bufferSize(
                     solver_.get(), solver_parameters_.get(), with_vectors, lower_triangle, call.rows, type, nullptr,
                     call.rows, data_type(ir::real_dtype(call.dtype)), nullptr, type, &on_card, &on_host, members),
                 "size the eigensolver's workspace");
  workspace_bytes_ = std::max({workspace_bytes_, on_card, std::size_t{1}});
  host_workspace_.resize(std::max(host_workspace_.size(), on_host));
}

void DenseAlgebra::start(const LibraryCall& call, std::span<const Address> buffers) {
  if (call.routine == LibraryCall::Routine::product) return multiply(call, buffers);
  diagonalise(call, buffers);
}

void DenseAlgebra::multiply(const LibraryCall& call, std::span<const Address> buffers) {
  const auto& library = loaded<Cublas>();
  expect_library(call.dtype == DType::float32
                     ? start_product<float>(blas_.get(), call, buffers, library.cublasSgemmStridedBatched)
                     : start_product<double>(blas_.get(), call, buffers, library.cublasDgemmStridedBatched),
                 "multiply matrices");
}

// By columns the matrix is its conjugate, whose eigenvectors, read by rows, are the adjoint that is wanted.
void DenseAlgebra::diagonalise(const LibraryCall& call, std::span<const Address> buffers) {
  const DType real = ir::real_dtype(call.dtype);
  const std::int64_t matrix_bytes = ir::Type{call.dtype, {call.rows, call.rows}}.bytes();
  const std::int64_t values_bytes = ir::Type{real, {call.rows}}.bytes();
  expect(driver().cuMemcpyDtoDAsync(buffers[2], buffers[0], call.batch * matrix_bytes, stream_), "copy matrices");
  for (std::int64_t first = 0; first < call.batch; first += members_at_once(call)) {
    // Some releases give wrong vectors otherwise.
    expect(driver().cuMemsetD8Async(workspace_->address(), 0, workspace_bytes_, stream_), "clear a workspace");
    expect_library(
        loaded<Cusolver>().cusolverDnXsyevBatched(
            solver_.get(), solver_parameters_.get(), with_vectors, lower_triangle, call.rows, data_type(call.dtype),
            on_device<void>(buffers[2] + first * matrix_bytes), call.rows, data_type(real),
            on_device<void>(buffers[1] + first * values_bytes), data_type(call.dtype),
            on_device<void>(workspace_->address()), workspace_bytes_, host_workspace_.data(), host_workspace_.size(),
            on_device<int>(buffers[3] + first * sizeof(int)), std::min(members_at_once(call), call.batch - first)),
        "find eigenvectors");
  }
}

}  // namespace wholestep::runtime::cuda
