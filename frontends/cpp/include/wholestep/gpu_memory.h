#pragma once

#include <memory>

#include <wholestep/machine.h>
#include <wholestep/tensor.h>

// The arrays that a program for the GPU returns stay there, where later programs take them from. They come to the host
// when they are first read. Scalars, and the results of sharded programs, come at once.

namespace wholestep {

[[nodiscard]] Device device_of(const Tensor& x);

/// The number by which CUDA knows the GPU that programs run on.
[[nodiscard]] int gpu_number();

/// The address of the dense row-major elements of a tensor that is on the GPU, for as long as the tensor lives.
[[nodiscard]] const void* gpu_elements(const Tensor& x, Location where = {});

/// As Array::borrow, for memory on that GPU. It waits for the default stream, behind which any work on them must be.
[[nodiscard]] Tensor borrow_from_gpu(DType dtype, const Shape& shape, std::shared_ptr<void> elements);

}  // namespace wholestep
