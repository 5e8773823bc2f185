#pragma once

#include <vector>

#include <wholestep/tensor.h>

namespace wholestep {

/// Cuts a program into a part for each rank of an MPI job. In a job of one rank it has no effect.
///
/// Every rank makes the same calls in the same order, with the same arguments, from one thread.
struct Sharding {
  /// The extents of the model's grid. If it is empty, each rank runs the whole program by itself.
  Shape grid;
  /// For each axis of the grid, into how many parts it is cut. Those that are 0, or all if it is empty, are chosen so
  /// that the halos are smallest.
  Shape parts;
  /// Whether results that lie on the grid stay scattered. Otherwise every rank gets each result whole.
  bool scatters = false;
};

/// The processes that mpirun or srun has started together. MPI is initialised at the first use of any of these, and
/// only if there are several. Those that are marked as collective must be called by every rank.
namespace ranks {

[[nodiscard]] int count();
/// From 0.
[[nodiscard]] int index();

/// Collective. The array of each rank, in order. Their shapes and types may differ.
[[nodiscard]] std::vector<Array> all_gather(const Array& mine);

/// Collective, for the end of a job that has failed: whether every rank comes here within so many seconds. If not, this
/// rank may do nothing more but exit with a status other than 0, which ends all of them.
[[nodiscard]] bool all_arrive(double seconds);

/// Sharding::parts with its choices made. Throws an InputError if the grid cannot be shared so among the ranks.
[[nodiscard]] Shape parts_of(const Sharding& sharding);

/// Some elements of an array: along each axis, `shape` of them from `start` on.
struct Box {
  Shape start;
  Shape shape;
};

/// What this rank holds of a scattered tensor. A tensor lies on the grid if its last axes, where the grid is cut,
/// have the grid's extents or 1. Any other is held whole.
[[nodiscard]] Box own_box(const Sharding& sharding, const Shape& shape);

/// A tensor of which each rank holds only `own_part`, the elements in its own box. It can be passed to, or captured by,
/// programs with the same grid and parts. If the box is all of it, it is an ordinary tensor.
[[nodiscard]] Tensor scatter(const Sharding& sharding, const Shape& shape, Array own_part);

[[nodiscard]] bool is_scattered(const Tensor& tensor);
/// All the elements, if it is not scattered.
[[nodiscard]] const Array& own_part(const Tensor& tensor);

/// Collective. Each rank names the box that it wants, which may be empty.
[[nodiscard]] Array collect(const Tensor& tensor, const Box& box);
/// Collective. All the elements, on every rank.
[[nodiscard]] Array collect(const Tensor& tensor);

}  // namespace ranks
}  // namespace wholestep
