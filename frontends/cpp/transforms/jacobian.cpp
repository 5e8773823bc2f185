#include <wholestep/derivatives.h>
#include <wholestep/vmap.h>

#include "frontends/cpp/trace.h"

namespace wholestep::detail {
namespace {

/// The elements of some tensors, numbered through.
class Coordinates {
 public:
  Coordinates(std::vector<ir::Type> types, std::string_view role, Location where) : types_(std::move(types)) {
    for (const ir::Type& type : types_) {
      if (!ir::is_float(type.dtype)) {
        reject(where, "Jacobian",
               fmt::format("each tensor of the {} must be real, and one is {}", role, to_string(type)));
      }
      starts_.push_back(starts_.back() + type.size());
    }
  }

  [[nodiscard]] std::int64_t count() const { return starts_.back(); }

  /// The tensors that are 1 at one element, and 0 at all others.
  [[nodiscard]] Leaves unit(const Tensor& element) const {
    Leaves tensors;
    for (std::size_t i = 0; i < types_.size(); ++i) {
      const Tensor numbers = reshape(arange(types_[i].size()) + starts_[i], types_[i].shape);
      tensors.push_back(astype(numbers == element, types_[i].dtype));
    }
    return tensors;
  }

  /// From an axis with an entry for each element, the part for one tensor.
  [[nodiscard]] Tensor part(const Tensor& all, std::size_t i) const {
    return slice(all, 0, starts_[i], starts_[i + 1]);
  }

 private:
  std::vector<ir::Type> types_;
  std::vector<std::int64_t> starts_{0};
};

}  // namespace

std::vector<Leaves> jacobian(const Body& function, const Leaves& point, std::optional<Mode> mode, Location where) {
  const Closure closure = record(types_of(point), function, where);
  const Body recorded = [&](const Leaves& x) { return replay(closure, x, where); };
  const std::vector<ir::Type> results = closure.graph.types(closure.graph.results);
  const CallSite site(where);
  const Coordinates inputs(types_of(point), "argument", where);
  const Coordinates outputs(results, "result", where);
  if (!mode)
    mode = has_reverse_rule(recorded, point, where) ? Mode::reverse : choose_mode(inputs.count(), outputs.count());
  const bool forward = mode == Mode::forward;

  const auto column = [&](const Leaves& element) {
    return jvp(recorded, point, inputs.unit(element[0]), where).second;
  };
  const auto row = [&](const Leaves& element) { return vjp(recorded, point, where).second(outputs.unit(element[0])); };
  const Leaves stacks =
      forward ? vmap(column, {arange(inputs.count())}, where) : vmap(row, {arange(outputs.count())}, where);

  std::vector<Leaves> blocks(results.size());
  for (std::size_t j = 0; j < results.size(); ++j) {
    for (std::size_t i = 0; i < point.size(); ++i) {
      const Tensor block = forward ? transpose(reshape(inputs.part(stacks[j], i), {point[i].size(), results[j].size()}))
                                   : outputs.part(stacks[i], j);
      const DType dtype = point[i].dtype() == DType::float64 ? DType::float64 : results[j].dtype;
      blocks[j].push_back(astype(reshape(block, ir::joined(results[j].shape, point[i].shape())), dtype));
    }
  }
  return blocks;
}

}  // namespace wholestep::detail
