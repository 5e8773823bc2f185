#include <wholestep/geometry.h>

#include "frontends/python/binding/workflows/conversions.h"
#include "frontends/python/binding/workflows/watch.h"

namespace wholestep::python {

void bind_geometry(nb::module_& module) {
  module.def("geometry", [](const std::filesystem::path& file, const std::vector<double>& currents,
                            const nb::dict& options, nb::handle listener) {
    const GeometryResult found =
        Watch(listener).run(std::bind_front(ws::geometry, file, currents, to_options(options)));
    return to_dict(
        found, dict_of("axis"_a = found.axis, "volume"_a = found.volume, "flux"_a = found.flux, "iota"_a = found.iota,
                       "x_points"_a = found.x_points, "open_radius"_a = found.open_radius,
                       "connection_length"_a = found.connection_length));
  });
}

}  // namespace wholestep::python
