#pragma once

#include <functional>
#include <map>
#include <string>

#include <wholestep/wholestep.h>

namespace wholestep::bench {

/// A scalar function of one parameter, by which it is differentiated at 1, and of `noise` in some shape.
struct Model {
  Shape shape;
  std::function<Tensor(const Tensor& parameter, const Tensor& start)> objective;
};

using Models = std::map<std::string, Model>;

/// Rough values in [0, 1), which Python makes to the same bits.
[[nodiscard]] Tensor noise(const Shape& shape);

/// Ordinary simulations, written the plain way. Do not rearrange them to suit the compiler.
[[nodiscard]] Models untuned_models();

/// Graphs that are cheap to run and could be dear to compile.
[[nodiscard]] Models large_graphs();

}  // namespace wholestep::bench
