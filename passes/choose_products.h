#pragma once

#include "ir/plan.h"

namespace wholestep::passes {

/// Decides how each matrix product is computed. A large one becomes a `gemm`, for OpenBLAS or cuBLAS. One that could
/// not fill a tile of registers becomes a sum of products, as does any other on a GPU. The rest stay, and are generated
/// with the elementwise work that follows them: a library would spend as long copying a thin product's factors.
[[nodiscard]] ir::Graph choose_products(const ir::Graph& graph, const ir::Machine& machine);

}  // namespace wholestep::passes
