#include "frontends/python/binding/binding.h"

#include <wholestep/workflow.h>

namespace wholestep::python {
namespace {

template <class... Arguments>
void raise_in_python(const char* name, const Arguments&... arguments) {
  const nb::object error = nb::module_::import_("wholestep._errors").attr(name)(arguments...);
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

/// A path in a message need not be UTF-8.
nb::object message_of(const Error& error) { return nb::steal(PyUnicode_DecodeFSDefault(error.what())); }

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const RequirementError& error) {
    raise_in_python("unmet_requirement", error.number());
  } catch (const SolveError& error) {
    const SolveError::Status& status = error.status();
    raise_in_python("SolveError", message_of(error), status.residual, status.iterations, status.step);
  } catch (const ModelError& error) {
    raise_in_python("ModelError", message_of(error));
  } catch (const DeviceError& error) {
    raise_in_python("DeviceError", message_of(error));
  } catch (const InputError& error) {
    raise_in_python("InputError", message_of(error));
  } catch (const Interrupted& error) {
    raise_in_python("Interrupted", message_of(error));
  } catch (const MemoryError& error) {
    PyErr_SetObject(PyExc_MemoryError, message_of(error).ptr());
  } catch (const Error& error) {
    raise_in_python("Error", message_of(error));
  }
}

}  // namespace
}  // namespace wholestep::python

NB_MODULE(_core, module) {
  using namespace wholestep::python;
  // Tensors that are still alive at exit are the user's, and the library prints nothing.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  watch_for_exit();
  module.def("version", ws::version);
  bind_tensor(module);
  bind_ops(module);
  bind_transforms(module);
  bind_program(module);
  bind_methods(module);
  bind_solvers(module);
  bind_optimisers(module);
  bind_machine(module);
  bind_cases(module);
  bind_experiments(module);
  bind_geometry(module);
}
