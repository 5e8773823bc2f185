#include "frontends/python/binding/binding.h"

#include <fmt/core.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <wholestep/gpu_memory.h>

#include <array>
#include <set>
#include <utility>

namespace wholestep::python {
namespace {

/// The base class of wholestep.Tensor.
struct Held {
  Tensor tensor;
};

using Contiguous = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

struct ElementType {
  DType ours;
  nb::dlpack::dtype theirs;
};

template <Element... T>
constexpr std::array<ElementType, sizeof...(T)> types_of = {ElementType{dtype_of<T>, nb::dtype<T>()}...};
/// In the order of DType.
constexpr auto element_types =
    types_of<bool, std::int32_t, std::int64_t, float, double, std::complex<float>, std::complex<double>>;

/// What the package tells of itself as it is imported. These live as long as the process.
struct Package {
  nb::handle tensor_type;
  nb::handle as_plain_array;
  nb::handle ndarray_type;
  nb::handle dtype_type;
  std::array<nb::handle, element_types.size()> dtypes;
  std::string folder;
} package;

std::optional<Array> as_number(nb::handle object) {
  if (PyFloat_CheckExact(object.ptr())) return Array::scalar(PyFloat_AsDouble(object.ptr()));
  if (PyBool_Check(object.ptr())) return Array::scalar(object.ptr() == Py_True);
  if (PyComplex_CheckExact(object.ptr())) return Array::scalar(nb::cast<std::complex<double>>(object));
  if (!PyLong_Check(object.ptr())) return std::nullopt;
  const std::int64_t integer = PyLong_AsLongLong(object.ptr());
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return Array::scalar(integer);
}

std::optional<Array> shared_with(nb::handle object) {
  Contiguous array;
  if (!object.type().is(package.ndarray_type) || !nb::try_cast(object, array, false)) return std::nullopt;
  const auto* const type = std::ranges::find(element_types, array.dtype(), &ElementType::theirs);
  const std::size_t alignment = std::min<std::size_t>(array.itemsize(), 8);
  if (type == element_types.end() || reinterpret_cast<std::uintptr_t>(array.data()) % alignment != 0)
    return std::nullopt;
  // Nothing writes to a tensor.
  void* const elements = const_cast<void*>(array.data());
  return Array::borrow(type->ours, Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                       {std::make_shared<Contiguous>(array), elements});
}

/// The producer puts its work on the array ahead of the default stream, which DLPack calls 1.
Tensor shared_on_gpu(nb::handle object) {
  using OnGpu = nb::ndarray<nb::ro, nb::c_contig, nb::device::cuda>;
  OnGpu array;
  const nb::object capsule = object.attr("__dlpack__")("stream"_a = 1);
  if (!nb::try_cast(capsule, array, false))
    throw InputError("an array on a GPU must be contiguous, in row-major order");
  const auto* const type = std::ranges::find(element_types, array.dtype(), &ElementType::theirs);
  if (type == element_types.end()) throw nb::type_error("a tensor cannot hold the type of this array on a GPU");
  if (array.device_id() != gpu_number())
    throw InputError(
        fmt::format("the array is on GPU {}, and programs run on GPU {}", array.device_id(), gpu_number()));
  return borrow_from_gpu(type->ours, Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                         {std::make_shared<OnGpu>(array), const_cast<void*>(array.data())});
}

bool is_on_gpu(nb::handle object) {
  return nb::hasattr(object, "__dlpack_device__") &&
         nb::int_(object.attr("__dlpack_device__")()[0]).equal(nb::int_(nb::device::cuda::value));
}

/// With `in_place` it is left on the GPU if it is there.
template <bool in_place, class... Traits>
nb::ndarray<Traits...> exported(nb::handle self) {
  const Tensor& x = nb::cast<const Held&>(self).tensor;
  const bool on_gpu = in_place && device_of(x) == Device::cuda;
  const void* const elements = on_gpu ? gpu_elements(x) : x.array(user_line()).bytes().data();
  const std::vector<std::size_t> shape(x.shape().begin(), x.shape().end());
  return {const_cast<void*>(elements),
          shape.size(),
          shape.data(),
          self,
          nullptr,
          element_types.at(static_cast<int>(x.dtype())).theirs,
          on_gpu ? nb::device::cuda::value : nb::device::cpu::value,
          on_gpu ? gpu_number() : 0};
}

void introduce(nb::object tensor_type, nb::object as_plain_array, std::string folder) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  package = {tensor_type.release(),
             as_plain_array.release(),
             nb::object(numpy.attr("ndarray")).release(),
             nb::object(numpy.attr("dtype")).release(),
             {},
             std::move(folder)};
  for (std::size_t i = 0; i < element_types.size(); ++i)
    package.dtypes.at(i) = package.dtype_type(to_string(element_types.at(i).ours)).release();
}

}  // namespace

Tensor to_tensor(nb::handle object) {
  if (nb::isinstance<Held>(object)) return nb::cast<const Held&>(object).tensor;
  if (std::optional<Array> number = as_number(object)) return weak(*number);
  if (std::optional<Array> array = shared_with(object)) return *std::move(array);
  if (is_on_gpu(object)) return shared_on_gpu(object);
  return shared_with(package.as_plain_array(object)).value();
}

Operand to_operand(nb::handle object) {
  std::optional<Array> number = as_number(object);
  const bool is_literal = number.has_value();
  Operand operand(is_literal ? Tensor(*std::move(number)) : to_tensor(object), user_line());
  operand.literal = is_literal;
  return operand;
}

Leaves to_leaves(nb::handle sequence) {
  Leaves leaves;
  for (const nb::handle object : sequence) leaves.push_back(to_tensor(object));
  return leaves;
}

DType to_dtype(nb::handle object) {
  const nb::object dtype = package.dtype_type(object);
  for (std::size_t i = 0; i < element_types.size(); ++i) {
    if (dtype.equal(package.dtypes.at(i))) return element_types.at(i).ours;
  }
  throw nb::type_error(
      fmt::format(
          "a tensor cannot hold {}; the types are bool, int32, int64, float32, float64, complex64 and complex128",
          nb::str(dtype).c_str())
          .c_str());
}

nb::object to_python(const Tensor& tensor) {
  nb::object object = nb::inst_alloc(package.tensor_type);
  new (nb::inst_ptr<Held>(object)) Held{tensor};
  nb::inst_mark_ready(object);
  return object;
}

nb::object to_python(const Leaves& leaves) {
  nb::list list;
  for (const Tensor& leaf : leaves) list.append(to_python(leaf));
  return list;
}

nb::object to_python(DType dtype) { return nb::borrow(package.dtypes.at(static_cast<int>(dtype))); }

Location user_line() {
  // Graphs refer to the names of files for as long as they live. The GIL guards this.
  static auto& files = *new std::set<std::string, std::less<>>;
  for (auto frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame())); frame && !frame.is_none();
       frame = frame.attr("f_back")) {
    const auto path =
        nb::steal<nb::bytes>(PyUnicode_EncodeFSDefault(nb::object(frame.attr("f_code").attr("co_filename")).ptr()));
    if (!path) throw nb::python_error();
    if (std::string_view(path.c_str()).starts_with(package.folder)) continue;
    return {files.emplace(path.c_str()).first->c_str(),
            PyFrame_GetLineNumber(reinterpret_cast<PyFrameObject*>(frame.ptr()))};
  }
  return {"<python>", 0};
}

Body body_of(nb::handle function, const Leaves& like) {
  return [function, like](Leaves arguments) {
    for (std::size_t i = 0; i < std::min(like.size(), arguments.size()); ++i) {
      if (is_weak(like[i])) arguments[i] = weak(arguments[i]);
    }
    const nb::gil_scoped_acquire lock;
    return to_leaves(function(arguments));
  };
}

void bind_tensor(nb::module_& module) {
  nb::class_<Held>(module, "Held")
      .def_prop_ro("_shape", [](const Held& self) { return self.tensor.shape(); })
      .def_prop_ro("_dtype", [](const Held& self) { return self.tensor.dtype(); });
  module.def("introduce", introduce);
  module.def("to_tensor", [](const Tensor& x) { return x; });
  module.def("to_numpy", exported<false, nb::numpy, nb::ro>, nb::sig("def to_numpy(x: object, /) -> numpy.ndarray"));
  module.def("to_dlpack", exported<true, nb::array_api>, nb::sig("def to_dlpack(x: object, /) -> numpy.ndarray"));
  module.def("copy", [](const Tensor& x) { return Tensor(x.array(user_line())); });
  module.def("is_on_gpu", [](const Tensor& x) { return device_of(x) == Device::cuda; });
  module.def("is_recording", detail::is_recording);
  module.def("is_weak", is_weak);
  module.def("weak", weak);
  module.def("known_now", known_now);
}

}  // namespace wholestep::python
