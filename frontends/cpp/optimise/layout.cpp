#include "frontends/cpp/optimise/layout.h"

#include <limits>
#include <span>

#include "frontends/cpp/promotion.h"

namespace wholestep::optimise {
namespace {

/// The type whose parts are float64.
DType widened(DType dtype) { return ir::is_complex(dtype) ? DType::complex128 : DType::float64; }

}  // namespace

Layout::Layout(const Leaves& tensors, std::string_view name, const Caller& caller)
    : name_(name), caller_(caller), types_(detail::types_of(tensors)) {
  for (std::size_t i = 0; i < types_.size(); ++i) {
    const ir::Type& type = types_[i];
    if (!ir::is_float(ir::real_dtype(type.dtype))) {
      caller.reject_input(fmt::format("{} must be real or complex, but tensor {} is {}", name, i, to_string(type)));
    }
    offsets_.push_back(size() + type.size() * (ir::is_complex(type.dtype) ? 2 : 1));
  }
  if (size() == 0) caller.reject_input(fmt::format("{} have no elements", name));
}

double Layout::epsilon() const {
  double largest = 0;
  for (const ir::Type& type : types_) largest = std::max(largest, detail::epsilon_of(type.dtype));
  return largest;
}

Vector Layout::pack(const Leaves& tensors, std::string_view name) const {
  if (tensors.size() != types_.size()) {
    caller_.reject_result(
        fmt::format("there are {} tensors in {}, but {} in {}", tensors.size(), name, types_.size(), name_));
  }
  Vector entries(size());
  for (std::size_t i = 0; i < types_.size(); ++i) {
    const Array& array = tensors[i].array(caller_.where);
    if (array.shape() != types_[i].shape || widened(array.dtype()) != widened(types_[i].dtype)) {
      caller_.reject_result(fmt::format("tensor {} is {} in {}, but {} in {}", i, to_string(ir::type_of(array)), name,
                                        to_string(types_[i]), name_));
    }
    const Array wide = array.astype(widened(array.dtype()));
    std::ranges::copy(wide.bytes(), std::as_writable_bytes(std::span(entries).subspan(offset(i))).begin());
  }
  return entries;
}

Leaves Layout::unpack(const Vector& entries) const {
  Leaves tensors;
  for (std::size_t i = 0; i < types_.size(); ++i) {
    Array wide(widened(types_[i].dtype), types_[i].shape);
    const auto own = std::span(entries).subspan(offset(i), offset(i + 1) - offset(i));
    std::ranges::copy(std::as_bytes(own), wide.bytes().begin());
    tensors.emplace_back(wide.astype(types_[i].dtype));
  }
  return tensors;
}

}  // namespace wholestep::optimise
