#include <wholestep/vmap.h>

#include "frontends/cpp/trace.h"
#include "passes/batching/batch.h"
#include "passes/simplification/simplification.h"

namespace wholestep::detail {

Leaves vmap(const Body& function, const Leaves& arguments, Location where) {
  if (arguments.empty()) reject(where, "vmap", "there is no argument to map over");
  std::vector<ir::Type> types = types_of(arguments);
  for (std::size_t i = 0; i < types.size(); ++i) {
    Shape& shape = types[i].shape;
    if (shape.empty()) {
      reject(where, "vmap", fmt::format("tensor {} of the arguments is a scalar; capture what all cases share", i + 1));
    }
    if (shape[0] != arguments[0].shape()[0]) {
      reject(where, "vmap",
             fmt::format("tensor {} of the arguments has {} cases, but the first has {}", i + 1, shape[0],
                         arguments[0].shape()[0]));
    }
    shape.erase(shape.begin());
  }
  Closure closure = record(types, function, where);
  const ir::Mask batched = ir::joined(ir::Mask(types.size(), true), ir::Mask(closure.captured.size()));
  closure.graph = passes::batch(passes::remove_dead_code(closure.graph), batched, arguments[0].shape()[0]);
  return replay(closure, arguments, where);
}

}  // namespace wholestep::detail
