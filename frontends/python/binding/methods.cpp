#include "frontends/python/binding/binding.h"

// Integrators and grids. Each calls its Python functions only before it returns.

namespace wholestep::python {
namespace {

/// The Python function takes the state and then the time.
detail::Rate rate_of(nb::handle function) {
  return [body = body_of(function)](Leaves state, const Tensor& time) {
    state.push_back(weak(time));
    return body(state);
  };
}

Leaves solved_step(nb::handle solve, nb::handle rhs, const Leaves& state, const Tensor& guess, const Operand& dt) {
  const auto on_state_and = [](nb::handle function, Leaves at, const Tensor& last) {
    at.push_back(last);
    return body_of(function)(at);
  };
  const auto solution = [&](const Leaves& at, const Tensor& start) {
    return detail::unflatten(Solution(), on_state_and(solve, at, start));
  };
  return detail::flatten(rk4_with_solve(solution, std::bind_front(on_state_and, rhs), state, guess, dt));
}

void bind_integrators(nb::module_& module) {
  module.def("rk4",
             [](nb::handle rhs, const Leaves& state, const Operand& dt) { return rk4(body_of(rhs), state, dt); });
  module.def("ssprk3",
             [](nb::handle rhs, const Leaves& state, const Operand& dt) { return ssprk3(body_of(rhs), state, dt); });
  module.def("rk4_with_solve", solved_step);
  module.def("begin_adaptive", [](nb::handle rhs, const Leaves& state, const Operand& time, const Leaves& options) {
    return detail::begin_adaptive(rate_of(rhs), state, time, detail::unflatten(AdaptiveOptions(), options));
  });
  module.def("advance_adaptive", [](nb::handle rhs, const Leaves& step, const Operand& until, const Leaves& options) {
    return detail::advance_adaptive(rate_of(rhs), step, until, detail::unflatten(AdaptiveOptions(), options));
  });
  module.def("interpolate_adaptive", detail::interpolate_adaptive);
}

void bind_stiff_methods(nb::module_& module) {
  using Reach = std::optional<int>;
  module.def("etdrk4", [](const Leaves& linear, nb::handle rest, const Leaves& state, const Operand& dt) {
    return etdrk4(linear, body_of(rest), state, dt);
  });
  module.def("imex", [](nb::handle linear, nb::handle rest, const Leaves& state, const Operand& dt, const Tensor& time,
                        Reach reach) { return imex(rate_of(linear), rate_of(rest), state, dt, time, {reach}); });
  module.def("begin_implicit", [](nb::handle rhs, const Leaves& state, const Operand& time, const Leaves& options) {
    return detail::flatten(Esdirk(rate_of(rhs), detail::unflatten(AdaptiveOptions(), options)).begin(state, time));
  });
  module.def("advance_implicit",
             [](nb::handle rhs, const Leaves& step, const Operand& until, const Leaves& options, Reach reach) {
               const ImplicitStep<Leaves> form{Leaves(step.size() - detail::flatten(ImplicitStep<Leaves>()).size())};
               const Esdirk method(rate_of(rhs), detail::unflatten(AdaptiveOptions(), options), {reach});
               return detail::flatten(method.advance(detail::unflatten(form, step), until));
             });
  module.def("steady_state", [](nb::handle rhs, const Leaves& start, const Leaves& limits, Reach reach) {
    const SteadyOptions options{limits.size() > 1 ? std::optional(limits[1]) : std::nullopt, limits.at(0), {reach}};
    return detail::flatten(steady_state(body_of(rhs), start, options, user_line()));
  });
}

void bind_stencils(nb::module_& module) {
  using Kind = Boundary::Kind;
  nb::enum_<Kind>(module, "BoundaryKind")
      .value("periodic", Kind::periodic)
      .value("dirichlet", Kind::dirichlet)
      .value("neumann", Kind::neumann)
      .value("flux", Kind::flux)
      .value("free", Kind::free);
  nb::class_<GridAxis>(module, "GridAxis")
      .def("__init__",
           [](GridAxis* self, int axis, const Tensor& spacing, Kind low, const Tensor& low_value, Kind high,
              const Tensor& high_value) { new (self) GridAxis{axis, spacing, {low, low_value}, {high, high_value}}; });
  module.def("centred_difference", centred_difference);
  module.def("face_mean", face_mean);
  module.def("face_difference", face_difference);
  module.def("flux_divergence", flux_divergence);
}

void bind_spectral_grid(nb::module_& module) {
  nb::class_<SpectralGrid>(module, "SpectralGrid")
      .def("__init__", [](SpectralGrid* self, const Shape& shape, const std::vector<double>& lengths,
                          DType dtype) { new (self) SpectralGrid(shape, lengths, dtype, user_line()); })
      .def("spectral_shape", &SpectralGrid::spectral_shape)
      .def("coordinate", [](const SpectralGrid& self, int axis) { return self.coordinate(axis, user_line()); })
      .def("wavenumber", [](const SpectralGrid& self, int axis) { return self.wavenumber(axis, user_line()); })
      .def("k_squared", &SpectralGrid::k_squared)
      .def("to_spectral", &SpectralGrid::to_spectral)
      .def("to_real", &SpectralGrid::to_real)
      .def("derivative", &SpectralGrid::derivative)
      .def("laplacian", &SpectralGrid::laplacian)
      .def("inverse_laplacian", &SpectralGrid::inverse_laplacian);
}

}  // namespace

void bind_methods(nb::module_& module) {
  bind_integrators(module);
  bind_stiff_methods(module);
  bind_stencils(module);
  bind_spectral_grid(module);
}

}  // namespace wholestep::python
