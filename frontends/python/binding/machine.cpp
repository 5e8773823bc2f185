#include "frontends/python/binding/binding.h"

#include "frontends/io/spelling.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/tuple.h>

namespace wholestep::python {
namespace {

auto fields_of_cache(const CacheInfo& cache) {
  return std::tuple(cache.folder, cache.entries, cache.bytes, cache.most_bytes);
}

auto fields_of_devices() {
  std::vector<std::tuple<Device, std::string, std::string, std::int64_t>> all;
  for (const DeviceInfo& each : devices())
    all.emplace_back(each.device, each.description, each.problem, each.memory_bytes);
  return all;
}

}  // namespace

void bind_machine(nb::module_& module) {
  module.def("parse_byte_count",
             [](const std::string& name, const std::string& text) { return io::parse_byte_count(name, text); });
  const nb::call_guard<nb::gil_scoped_release> slow;
  module.def("devices", fields_of_devices, slow);
  module.def("available_cores", available_cores);
  module.def("memory_limit", memory_limit);
  module.def("cache_info", [] { return fields_of_cache(cache_info()); }, slow);
  module.def("clear_cache", [] { return fields_of_cache(clear_cache()); }, slow);
}

}  // namespace wholestep::python
