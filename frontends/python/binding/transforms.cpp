#include "frontends/python/binding/binding.h"

#include <nanobind/stl/function.h>

// Loops, branches and transforms, over lists of tensors. Each calls its Python functions only before it returns.

namespace wholestep::python {

void bind_transforms(nb::module_& module) {
  nb::enum_<Mode>(module, "Mode").value("forward", Mode::forward).value("reverse", Mode::reverse);
  module.def("scan", [](const Operand& steps, const Leaves& state, nb::handle step) {
    return detail::scan(steps, state, body_of(step), true);
  });
  module.def("while_loop", [](nb::handle condition, nb::handle body, const Leaves& state) {
    return detail::while_loop(body_of(condition), body_of(body), state, user_line());
  });
  module.def("cond", [](const Operand& predicate, nb::handle if_true, nb::handle if_false) {
    return detail::cond(predicate, body_of(if_true), body_of(if_false));
  });
  module.def("require", require);
  module.def("vmap", [](nb::handle function, const Leaves& cases) {
    return detail::vmap(body_of(function), cases, user_line());
  });

  module.def("jvp", [](nb::handle function, const Leaves& point, const Leaves& direction) {
    return detail::jvp(body_of(function, point), point, direction, user_line());
  });
  module.def("vjp", [](nb::handle function, const Leaves& point) {
    return detail::vjp(body_of(function, point), point, user_line());
  });
  module.def("value_and_grad", [](nb::handle function, const Leaves& point) {
    return detail::value_and_grad(body_of(function, point), point, user_line());
  });
  module.def(
      "jacobian",
      [](nb::handle function, const Leaves& point, std::optional<Mode> mode) {
        return detail::jacobian(body_of(function, point), point, mode, user_line());
      },
      "function"_a, "point"_a, "mode"_a.none());
  module.def("stop_gradient", detail::stop_gradient);
  module.def("checkpoint", [](nb::handle function, const Leaves& arguments) {
    return detail::checkpoint(body_of(function, arguments), arguments, user_line());
  });
  module.def("with_rule", [](nb::handle function, Mode mode, nb::handle rule, const Leaves& arguments) {
    return detail::with_rule(body_of(function, arguments), mode, body_of(rule, arguments), arguments, user_line());
  });
}

}  // namespace wholestep::python
