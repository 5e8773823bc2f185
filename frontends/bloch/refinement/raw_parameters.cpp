#include "frontends/bloch/refinement/raw_parameters.h"

#include <wholestep/ops.h>

namespace wholestep::bloch {

Tensor RawParameters::Block::operator()(const Tensor& all) const {
  return reshape(slice(all, 0, offset, offset + size), shape);
}

RawParameters::Block RawParameters::add(const std::string& name, const Shape& shape, const std::vector<double>& start) {
  Block block{std::ssize(start_), std::ssize(start), shape};
  start_.insert(start_.end(), start.begin(), start.end());
  blocks_.emplace(name, block);
  return block;
}

NamedArrays RawParameters::by_name(const std::vector<double>& all) const {
  NamedArrays arrays;
  for (const auto& [name, block] : blocks_) {
    const auto first = all.begin() + block.offset;
    arrays.emplace(name, Array(block.shape, std::vector(first, first + block.size)));
  }
  return arrays;
}

Tensor softplus(const Tensor& x) { return maximum(x, 0) + log(1 + exp(-abs(x))); }

}  // namespace wholestep::bloch
