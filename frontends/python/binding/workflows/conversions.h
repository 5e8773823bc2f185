#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>
#include <wholestep/workflow.h>

#include "frontends/python/binding/binding.h"

// What all workflows take and give, as plain dicts. The package makes its own types of them.

namespace wholestep::python {

using Names = std::vector<std::string>;

/// It has every member, already checked for its type.
[[nodiscard]] Options to_options(const nb::dict& options);

/// A path in it need not be UTF-8.
[[nodiscard]] nb::object to_text(const std::string& text);
[[nodiscard]] nb::dict to_dict(const NamedTensors& tensors);
[[nodiscard]] nb::dict to_dict(const Frame& frame);
/// What every result has, and `more`.
[[nodiscard]] nb::dict to_dict(const Result& result, const nb::dict& more = {});

/// Collective. With the whole of each field and profile on every rank.
[[nodiscard]] Frame collected(Frame frame);

template <class... Entries>
[[nodiscard]] nb::dict dict_of(Entries&&... entries) {
  return nb::cast<nb::dict>(nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(std::forward<Entries>(entries)...));
}

}  // namespace wholestep::python
