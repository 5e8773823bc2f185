#include "frontends/python/binding/binding.h"

// Linear systems, and functions of matrices. Each calls its Python functions only before it returns.

namespace wholestep::python {
namespace {

using Optional = std::optional<nb::object>;

/// The Python function takes a list of one tensor to another.
LinearMap map_of(nb::handle function) {
  return [body = body_of(function)](const Tensor& x) { return body({x}).at(0); };
}

LinearMap map_if_given(const Optional& function) { return function ? map_of(*function) : LinearMap(); }

std::optional<Tensor> tensor_if_given(const Optional& x) { return x ? std::optional(to_tensor(*x)) : std::nullopt; }

Leaves solve_iteratively(nb::handle a, const Operand& b, Krylov method, const Optional& tolerance, int max_iterations,
                         bool fixed_iterations, int restart, const Optional& guess, const Optional& preconditioner,
                         const Optional& transposed, const Optional& weights, const Optional& project) {
  return detail::flatten(linear_solve(map_of(a), b,
                                      {method,
                                       tensor_if_given(tolerance),
                                       max_iterations,
                                       fixed_iterations,
                                       restart,
                                       tensor_if_given(guess),
                                       {map_if_given(preconditioner), map_if_given(transposed)},
                                       tensor_if_given(weights),
                                       map_if_given(project)}));
}

Preconditioner multigrid_cycle(nb::handle a, const Shape& shape, int reach, const std::vector<int>& independent,
                               std::optional<int> lines, std::int64_t coarsest_width, DType precision) {
  const CallSite site(user_line());
  const Running running;
  return multigrid(map_of(a), shape, {reach, independent, lines, coarsest_width, precision});
}

void bind_systems(nb::module_& module) {
  using Wall = Helmholtz::Wall;
  nb::enum_<Krylov>(module, "Krylov")
      .value("gmres", Krylov::gmres)
      .value("conjugate_gradients", Krylov::conjugate_gradients);
  nb::enum_<Wall>(module, "Wall").value("zero_value", Wall::zero_value).value("zero_slope", Wall::zero_slope);
  nb::class_<Preconditioner>(module, "Cycle")
      .def(
          "apply", [](const Preconditioner& self, const Tensor& b) { return self.apply(b); },
          nb::call_guard<AtUserLine>());
  module.def("linear_solve", solve_iteratively);
  module.def("multigrid", multigrid_cycle);
  module.def("solve_helmholtz", [](const Operand& b, int x_axis, int z_axis, const Tensor& dx, const Tensor& dz,
                                   const Tensor& xx, const Tensor& zz, const Tensor& constant, Wall low, Wall high) {
    return solve_helmholtz({x_axis, z_axis, dx, dz, xx, zz, constant, low, high}, b);
  });
}

void bind_matrix_functions(nb::module_& module) {
  nb::class_<ExponentialOptions>(module, "ExponentialOptions").def(nb::init<double, int, int, bool>());
  module.def("matrix_function", [](const Operand& a, nb::handle f) { return matrix_function(a, map_of(f)); });
  module.def("matrix_function_times",
             [](const Operand& a, nb::handle f, const Operand& b) { return matrix_function(a, map_of(f), b); });
  module.def("expm_multiply", [](const Operand& a, const Operand& v, const Operand& t,
                                 const ExponentialOptions& options) { return expm_multiply(a, v, t, options); });
  module.def("expm_multiply_by_action", [](nb::handle a, const Leaves& range, const Operand& v, const Operand& t,
                                           const ExponentialOptions& options) {
    return expm_multiply(LinearOperator{map_of(a), detail::unflatten(NumericalRange(), range)}, v, t, options);
  });
}

}  // namespace

void bind_solvers(nb::module_& module) {
  bind_systems(module);
  bind_matrix_functions(module);
}

}  // namespace wholestep::python
