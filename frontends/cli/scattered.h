#pragma once

#include <wholestep/ranks.h>

#include <functional>
#include <vector>

#include "frontends/io/lazy_array.h"

// Between files and tensors of which each rank may hold only a box. Nothing here makes such a tensor whole.

namespace wholestep::cli {

/// Collective. Each rank makes what it holds: its own box if the sharding scatters, and otherwise all of it.
[[nodiscard]] Tensor make_by_boxes(const Sharding& sharding, const Shape& shape,
                                   const std::function<Array(const ranks::Box&)>& make_box);

/// It reads only the rows that the box meets, and those once and in order.
[[nodiscard]] Array read_box(const io::LazyArray& array, const ranks::Box& box);

/// Collective.
[[nodiscard]] Tensor read_by_boxes(const Sharding& sharding, const io::LazyArray& array);

/// As `on_lead`, for an action that reads these tensors. The other ranks send it whichever rows it asks for.
void read_on_lead(const std::vector<Tensor>& tensors,
                  const std::function<void(const std::vector<io::LazyArray>&)>& action);

}  // namespace wholestep::cli
