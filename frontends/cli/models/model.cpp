#include "frontends/cli/models/model.h"

#include <wholestep/control.h>

namespace wholestep::cli {

Tensors Equations::advance(const Tensors& state, const Tensors& parameters, const Tensor& dt,
                           const Tensor& steps) const {
  return scan(steps, state, [&](const Tensors& now) { return step(now, parameters, dt); });
}

std::vector<double> Axis::points() const {
  std::vector<double> positions(size);
  for (std::int64_t i = 0; i < size; ++i) positions[i] = origin + i * length / size;
  return positions;
}

Shape Model::shape() const {
  Shape extents;
  for (const Axis& axis : axes) extents.push_back(axis.size);
  return extents;
}

}  // namespace wholestep::cli
