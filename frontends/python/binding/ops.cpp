#include "frontends/python/binding/binding.h"

// The operations under their C++ names, or NumPy's for operators. All their arguments are positional.

namespace wholestep::python {
namespace {

template <class Signature>
using Table = std::initializer_list<std::pair<const char*, Signature*>>;

template <class Function>
void define(nb::module_& module, const char* name, Function function) {
  module.def(name, function, nb::call_guard<AtUserLine>());
}

template <class Signature>
void define_all(nb::module_& module, Table<Signature> functions) {
  for (const auto& [name, function] : functions) define(module, name, function);
}

void bind_elementwise(nb::module_& module) {
  define_all<Tensor(const Operand&)>(module, {{"negative", operator-}, {"logical_not", operator!}, {"invert", operator~}, {"abs", abs}, {"square", square}, {"reciprocal", reciprocal}, {"sign", sign}, {"floor", floor}, {"ceil", ceil}, {"trunc", trunc}, {"round", round}, {"sqrt", sqrt}, {"exp", exp}, {"expm1", expm1}, {"log", log}, {"log1p", log1p}, {"log2", log2}, {"log10", log10}, {"sin", sin}, {"cos", cos}, {"tan", tan}, {"arcsin", arcsin}, {"arccos", arccos}, {"arctan", arctan}, {"sinh", sinh}, {"cosh", cosh}, {"tanh", tanh}, {"arcsinh", arcsinh}, {"arccosh", arccosh}, {"arctanh", arctanh}, {"erf", erf}, {"erfc", erfc}, {"real", real}, {"imag", imag}, {"conj", conj}, {"signbit", signbit}, {"isnan", isnan}, {"isinf", isinf}, {"isfinite", isfinite}, {"zeros_like", zeros_like}, {"matrix_transpose", matrix_transpose}, {"cholesky", cholesky}, {"expm", expm}});
  define_all<Tensor(const Operand&, const Operand&)>(module, {{"add", operator+}, {"subtract", operator-}, {"multiply", operator*}, {"divide", operator/}, {"remainder", operator%}, {"less", operator<}, {"less_equal", operator<=}, {"greater", operator>}, {"greater_equal", operator>=}, {"equal", operator==}, {"not_equal", operator!=}, {"bitwise_and", operator&}, {"bitwise_or", operator|}, {"bitwise_xor", operator^}, {"left_shift", operator<<}, {"right_shift", operator>>}, {"floor_divide", floor_divide}, {"copysign", copysign}, {"nextafter", nextafter}, {"minimum", minimum}, {"maximum", maximum}, {"pow", pow}, {"arctan2", arctan2}, {"hypot", hypot}, {"logaddexp", logaddexp}, {"complex", complex}, {"matmul", matmul}, {"cho_solve", cho_solve}});
  define(module, "astype", astype);
  define(module, "clip", clip);
  define(module, "where", where);
}

void bind_shapes(nb::module_& module) {
  define(module, "full", full);
  define(module, "zeros", [](const Shape& shape, DType dtype) { return zeros(shape, dtype); });
  define(module, "arange", [](std::int64_t count, DType dtype) { return arange(count, dtype); });
  define(module, "eye", [](std::int64_t n, DType dtype) { return eye(n, dtype); });
  define(module, "reshape", reshape);
  define(module, "expand_dims", expand_dims);
  define(module, "broadcast_to", broadcast_to);
  define(module, "transpose", transpose);
  define(module, "moveaxis", moveaxis);
  define(module, "slice", slice);
  define(module, "flip", nb::overload_cast<const Operand&, const std::vector<int>&>(flip));
  define(module, "pad", pad);
  define(module, "concatenate", [](const Leaves& parts, int axis) { return concatenate(parts, axis); });
  define(module, "stack", [](const Leaves& parts, int axis) { return stack(parts, axis); });
  define(module, "roll", roll);
  define(module, "shift", shift);
}

void bind_indexing(nb::module_& module) {
  nb::enum_<Indices>(module, "Indices").value("check", Indices::check).value("clip", Indices::clip);
  nb::enum_<Scatter>(module, "Scatter")
      .value("set", Scatter::set)
      .value("add", Scatter::add)
      .value("min", Scatter::min)
      .value("max", Scatter::max);
  nb::enum_<Side>(module, "Side").value("left", Side::left).value("right", Side::right);
  define(module, "dynamic_slice", dynamic_slice);
  define(module, "dynamic_update", dynamic_update);
  define(module, "take", take);
  define(module, "take_along_axis", take_along_axis);
  define(module, "segment_sum", segment_sum);
  define(module, "segment_min", segment_min);
  define(module, "segment_max", segment_max);
  define(module, "scatter", scatter);
  define(module, "scatter_along_axis", scatter_along_axis);
  define(module, "sort", sort);
  define(module, "argsort", argsort);
  define(module, "searchsorted", searchsorted);
}

void bind_totals(nb::module_& module) {
  const auto with_optional_axis = [&](const char* name, auto function, const auto&... more) {
    module.def(name, function, "x"_a, "axis"_a.none(), more..., nb::call_guard<AtUserLine>());
  };
  for (const auto& [name, function] : Table<Tensor(const Operand&, std::optional<int>, bool)>{{"sum", sum},
                                                                                              {"prod", prod},
                                                                                              {"mean", mean},
                                                                                              {"min", min},
                                                                                              {"max", max},
                                                                                              {"argmin", argmin},
                                                                                              {"argmax", argmax},
                                                                                              {"all", all},
                                                                                              {"any", any}})
    with_optional_axis(name, function, "keepdims"_a = false);
  with_optional_axis("var", var, "keepdims"_a, "ddof"_a);
  with_optional_axis("stddev", stddev, "keepdims"_a, "ddof"_a);
  with_optional_axis("cumsum", cumsum);
  with_optional_axis("cumprod", cumprod);
  define(module, "diff", diff);
}

void bind_transforms_of_lines(nb::module_& module) {
  nb::enum_<Norm>(module, "Norm")
      .value("backward", Norm::backward)
      .value("ortho", Norm::ortho)
      .value("forward", Norm::forward);
  nb::enum_<Convolution>(module, "Convolution")
      .value("full", Convolution::full)
      .value("same", Convolution::same)
      .value("valid", Convolution::valid)
      .value("wrap", Convolution::wrap);
  define_all<Tensor(const Operand&, int)>(module, {{"fft", fft}, {"ifft", ifft}, {"rfft", rfft}});
  define(module, "irfft", irfft);
  define_all<Tensor(const Operand&, int, int, Norm)>(module,
                                                     {{"dct", dct}, {"idct", idct}, {"dst", dst}, {"idst", idst}});
  define(module, "convolve", convolve);
  define(module, "correlate", correlate);
}

void bind_matrices(nb::module_& module) {
  define(module, "tril", tril);
  define(module, "triu", triu);
  define(module, "einsum",
         [](std::string_view subscripts, const Leaves& operands) { return einsum(subscripts, operands); });
  define(module, "solve_triangular", [](const Operand& a, const Operand& b, bool lower, bool unit_diagonal) {
    return solve_triangular(a, b, {lower, unit_diagonal});
  });
  define(module, "eigh", [](const Operand& a) { return detail::flatten(eigh(a)); });
  define(module, "solve_banded", solve_banded);
  define(module, "linear_recurrence", linear_recurrence);
}

void bind_random(nb::module_& module) {
  define(module, "random_key", random::key);
  define(module, "random_fold_in", random::fold_in);
  define(module, "random_split", random::split);
  define(module, "random_bits", random::bits);
  define(module, "random_uniform", random::uniform);
  define(module, "random_normal", random::normal);
  define(module, "random_integers", random::integers);
}

}  // namespace

void bind_ops(nb::module_& module) {
  bind_elementwise(module);
  bind_shapes(module);
  bind_indexing(module);
  bind_totals(module);
  bind_transforms_of_lines(module);
  bind_matrices(module);
  bind_random(module);
}

}  // namespace wholestep::python
