#include "frontends/cpp/ranks.h"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <list>

#include "frontends/cpp/trace.h"
#include "runtime/world.h"

namespace wholestep {
namespace detail {

runtime::Communicator& world() { return world_of_thread != nullptr ? *world_of_thread : runtime::join_world(); }

std::optional<passes::Partition> partition_for(const Sharding& sharding) {
  if (sharding.grid.empty() || ranks::count() == 1) return std::nullopt;
  return passes::Partition(sharding.grid, ranks::parts_of(sharding));
}

Tensor scattered_tensor(Array own_part, const Shape& shape, const passes::Partition& partition) {
  if (own_part.shape() == shape) return own_part;
  return Tensor(std::make_shared<const TensorState>(
      TensorState{.type = {own_part.dtype(), shape},
                  .elements = std::move(own_part),
                  .scattered_over = std::make_shared<const passes::Partition>(partition)}));
}

ir::Mask which_are_scattered(const Leaves& tensors, const Sharding& sharding) {
  return ir::mapped(tensors, [&](const Tensor& tensor) {
    const auto& over = tensor.state()->scattered_over;
    if (!over || *over == partition_for(sharding)) return over != nullptr;
    throw InputError(fmt::format(
        "a tensor is scattered in {} parts of the grid {}, but the program is not sharded so; use ranks::collect",
        to_string(over->counts()), to_string(over->grid())));
  });
}

}  // namespace detail

namespace ranks {
namespace {

using detail::world;

/// A shape in a form that can be sent.
struct Extents {
  std::int64_t rank = 0;
  std::array<std::int64_t, ir::max_rank> values{};

  Extents() = default;
  explicit Extents(const Shape& shape) : rank(std::ssize(shape)) { std::ranges::copy(shape, values.begin()); }
  [[nodiscard]] Shape shape() const { return {values.begin(), values.begin() + rank}; }
};

Box box_of(const passes::Partition& partition, const Shape& shape, int rank) {
  const passes::Box box = partition.owned(shape, partition.natural_split(shape), rank);
  return {ir::mapped(box, [](passes::Interval along) { return along.start; }), passes::shape_of(box)};
}

Box all_of(const Shape& shape) { return {Shape(shape.size()), shape}; }

Box overlap(Box a, const Box& b) {
  for (std::size_t axis = 0; axis < a.start.size(); ++axis) {
    const std::int64_t end = std::min(a.start[axis] + a.shape[axis], b.start[axis] + b.shape[axis]);
    a.start[axis] = std::max(a.start[axis], b.start[axis]);
    a.shape[axis] = std::max<std::int64_t>(end - a.start[axis], 0);
  }
  return a;
}

/// Copies the elements that two arrays have in common. Each holds the box of a larger one that starts where it says.
void copy_overlap(const Array& from, const Shape& from_start, Array& to, const Shape& to_start) {
  const Box common = overlap({from_start, from.shape()}, {to_start, to.shape()});
  // The elements that are contiguous in both.
  std::int64_t row = 1;
  for (std::size_t axis = common.shape.size(); axis-- > 0;) {
    row *= common.shape[axis];
    if (common.shape[axis] != from.shape()[axis] || common.shape[axis] != to.shape()[axis]) break;
  }
  const auto size = static_cast<std::int64_t>(itemsize(from.dtype()));
  const auto offset = [&](std::int64_t element, const Shape& start, const Shape& shape) {
    std::int64_t bytes = 0;
    std::int64_t stride = size;
    for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
      bytes += (common.start[axis] - start[axis] + element % common.shape[axis]) * stride;
      element /= common.shape[axis];
    }
    return bytes;
  };
  for (std::int64_t element = 0, count = ir::element_count(common.shape); element < count; element += row) {
    std::memcpy(to.bytes().data() + offset(element, to_start, to.shape()),
                from.bytes().data() + offset(element, from_start, from.shape()), row * size);
  }
}

void expect_inside(const Box& box, const Shape& shape) {
  const bool fits = box.start.size() == shape.size() && box.shape.size() == shape.size() &&
                    overlap(box, all_of(shape)).shape == box.shape;
  if (fits) return;
  throw InputError(fmt::format("a box of {} from {} is not inside the shape {}", to_string(box.shape),
                               to_string(box.start), to_string(shape)));
}

}  // namespace

int count() { return detail::world_of_thread == nullptr && runtime::this_process().ranks == 1 ? 1 : world().size(); }
int index() { return count() == 1 ? 0 : world().rank(); }
bool all_arrive(double seconds) { return count() == 1 || world().all_arrive(seconds); }

std::vector<Array> all_gather(const Array& mine) {
  if (count() == 1) return {mine};
  struct Form {
    DType dtype = DType::float64;
    Extents extents;
  };
  std::vector<Array> all = ir::mapped(world().all_gather(Form{mine.dtype(), Extents(mine.shape())}),
                                      [](const Form& form) { return Array(form.dtype, form.extents.shape()); });
  all[index()] = mine;
  for (int peer = 0; peer < count(); ++peer) {
    if (peer == index()) continue;
    world().receive(peer, all[peer].bytes().data(), std::ssize(all[peer].bytes()));
    world().send(peer, mine.bytes().data(), std::ssize(mine.bytes()));
  }
  world().wait();
  return all;
}

Shape parts_of(const Sharding& sharding) {
  if (count() == 1) return Shape(sharding.grid.size(), 1);
  return passes::choose_counts(sharding.grid, sharding.parts, count());
}

Box own_box(const Sharding& sharding, const Shape& shape) {
  const std::optional<passes::Partition> partition = detail::partition_for(sharding);
  return partition ? box_of(*partition, shape, index()) : all_of(shape);
}

Tensor scatter(const Sharding& sharding, const Shape& shape, Array own_part) {
  if (const Shape expected = own_box(sharding, shape).shape; own_part.shape() != expected) {
    throw InputError(fmt::format("rank {} holds {} of a tensor of shape {}, not {}", index(), to_string(expected),
                                 to_string(shape), to_string(own_part.shape())));
  }
  const std::optional<passes::Partition> partition = detail::partition_for(sharding);
  return partition ? detail::scattered_tensor(std::move(own_part), shape, *partition) : std::move(own_part);
}

bool is_scattered(const Tensor& tensor) { return tensor.state()->scattered_over != nullptr; }

const Array& own_part(const Tensor& tensor) {
  const std::optional<Array>& elements = tensor.state()->elements;
  return elements ? *elements : tensor.array();
}

Array collect(const Tensor& tensor, const Box& box) {
  const Shape& shape = tensor.shape();
  expect_inside(box, shape);
  Array result(tensor.dtype(), box.shape);
  const auto& partition = tensor.state()->scattered_over;
  const Box own = partition ? box_of(*partition, shape, index()) : all_of(shape);
  copy_overlap(own_part(tensor), own.start, result, box.start);
  if (!partition) return result;

  // Where several ranks hold the same elements, each reader has one of them to itself.
  const auto supplies = [&](int holder, int reader) {
    const passes::Split split = partition->natural_split(shape);
    return holder != reader && partition->owner(shape, split, partition->owned(shape, split, holder), reader) == holder;
  };
  const std::vector wanted = world().all_gather(std::array{Extents(box.start), Extents(box.shape)});
  std::list<Array> sent;
  std::list<std::pair<Shape, Array>> received;
  for (int peer = 0; peer < count(); ++peer) {
    if (supplies(peer, index())) {
      const Box piece = overlap(box, box_of(*partition, shape, peer));
      Array& array = received.emplace_back(piece.start, Array(tensor.dtype(), piece.shape)).second;
      world().receive(peer, array.bytes().data(), std::ssize(array.bytes()));
    }
    if (supplies(index(), peer)) {
      const Box piece = overlap({wanted[peer][0].shape(), wanted[peer][1].shape()}, own);
      Array& array = sent.emplace_back(tensor.dtype(), piece.shape);
      copy_overlap(own_part(tensor), own.start, array, piece.start);
      world().send(peer, array.bytes().data(), std::ssize(array.bytes()));
    }
  }
  world().wait();
  for (const auto& [start, array] : received) copy_overlap(array, start, result, box.start);
  return result;
}

Array collect(const Tensor& tensor) { return collect(tensor, all_of(tensor.shape())); }

}  // namespace ranks
}  // namespace wholestep
