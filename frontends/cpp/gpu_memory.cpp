#include "frontends/cpp/gpu_memory.h"

#include "frontends/cpp/trace.h"

namespace wholestep {
namespace {

template <class... Borrowed>
Tensor tensor_on_gpu(const ir::Type& type, Borrowed... borrowed) {
  using runtime::cuda::CardArray;
  std::shared_ptr<const detail::GpuElements> elements(
      new detail::GpuElements{CardArray(type.bytes(), std::move(borrowed)...)});
  return Tensor(
      std::make_shared<const detail::TensorState>(detail::TensorState{.type = type, .on_gpu = std::move(elements)}));
}

}  // namespace

const Array& detail::GpuElements::read(const ir::Type& type) const {
  std::call_once(was_read, [&] {
    on_host = Array::unfilled(type.dtype, type.shape);
    on_card.read(on_host.bytes());
  });
  return on_host;
}

std::optional<Tensor> detail::unfilled_on_gpu(const ir::Type& type) {
  try {
    return tensor_on_gpu(type);
  } catch (const DeviceError&) {
    return std::nullopt;
  }
}

Device device_of(const Tensor& x) { return x.state()->on_gpu ? Device::cuda : Device::cpu; }

int gpu_number() { return runtime::cuda::chosen_card().handle; }

const void* gpu_elements(const Tensor& x, Location where) {
  if (!x.state()->on_gpu) detail::reject(where, "gpu_elements", "the tensor is not on the GPU");
  return x.state()->on_gpu->on_card.lend();
}

Tensor borrow_from_gpu(DType dtype, const Shape& shape, std::shared_ptr<void> elements) {
  if (!ir::within_limits(shape) || ir::element_count(shape) == 0) return Array(dtype, shape);
  if (elements == nullptr) throw InputError("borrowed memory cannot be null");
  return tensor_on_gpu({dtype, shape}, std::move(elements));
}

}  // namespace wholestep
