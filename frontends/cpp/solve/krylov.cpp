#include "frontends/cpp/solve/krylov.h"

#include <wholestep/random.h>

#include "frontends/cpp/trace.h"

namespace wholestep::detail {
namespace {

Tensor row_of(const Tensor& rows, const Tensor& i) {
  return reshape(dynamic_slice(rows, 0, i, 1, Indices::clip), ir::after(rows.shape(), 1));
}

Tensor with_row(const Tensor& rows, const Tensor& i, const Tensor& row) {
  return dynamic_update(rows, 0, i, expand_dims(row, 0), Indices::clip);
}

/// Room for so many tensors like x. Only the rows that are written cost anything.
Tensor room_for(std::int64_t count, const Tensor& x) {
  return apply(ir::Op::blank, {}, ir::Target{{x.dtype(), ir::joined(Shape{count}, x.shape())}}, {});
}

/// The Arnoldi process after `size` steps, with its Hessenberg matrix rotated to a triangle as it grows.
///
/// Rotation i + 1 belongs to column i, and rotation 0 is the identity. Entry i of a column is at i + 1 likewise, so the
/// first step of orthogonalisation is like the others.
struct Arnoldi {
  Tensor size;
  /// The next basis vector, before it is divided by its length.
  Tensor next;
  Tensor length;
  Tensor basis;
  /// The preconditioned basis.
  Tensor directions;
  Tensor columns;
  Tensor cosines;
  Tensor sines;
  /// The rotated right-hand side, and its last entry, whose magnitude is the residual's norm.
  Tensor targets;
  Tensor remainder;
};

struct Orthogonalisation {
  Tensor vector;
  Tensor column;
  /// The entry that the next rotation is still to change.
  Tensor pending;
};

// Modified Gram-Schmidt.
Orthogonalisation orthogonalise(const KrylovSystem& system, const Arnoldi& state, const Tensor& vector) {
  const auto remove_one = [&](const Orthogonalisation& so_far, const Tensor& i) {
    const Tensor earlier = row_of(state.basis, i);
    const Tensor overlap = system.inner(earlier, so_far.vector);
    const Tensor cosine = row_of(state.cosines, i);
    const Tensor sine = row_of(state.sines, i);
    return Orthogonalisation{so_far.vector - overlap * earlier,
                             with_row(so_far.column, i, cosine * so_far.pending + sine * overlap),
                             cosine * overlap - sine * so_far.pending};
  };
  return wholestep::scan(state.size, Orthogonalisation{vector, zeros_like(state.sines), zeros_like(state.length)},
                         remove_one);
}

Arnoldi extend(const KrylovSystem& system, Arnoldi state) {
  const Tensor j = std::exchange(state.size, state.size + 1);
  state.basis = with_row(state.basis, j, state.next * (1 / state.length));
  const Tensor direction = system.preconditioner(row_of(state.basis, j));
  state.directions = with_row(state.directions, j, direction);
  const auto [vector, column, pending] = orthogonalise(system, state, system.matrix(direction));
  state.next = vector;
  state.length = system.norm(vector);

  // A column of zeros leaves the residual as it was.
  const Tensor diagonal = hypot(pending, state.length);
  const Tensor cosine = where(diagonal == 0, 0, pending / diagonal);
  const Tensor sine = where(diagonal == 0, 1, state.length / diagonal);
  state.columns = with_row(state.columns, j, with_row(column, state.size, where(diagonal == 0, 1, diagonal)));
  state.cosines = with_row(state.cosines, state.size, cosine);
  state.sines = with_row(state.sines, state.size, sine);
  state.targets = with_row(state.targets, state.size, cosine * state.remainder);
  state.remainder = -sine * state.remainder;
  return state;
}

/// Adds the combination of directions that leaves the least residual, finding its weights by back-substitution.
Tensor combine(const Arnoldi& state, const Tensor& x) {
  const auto add_one = [&](const std::pair<Tensor, Tensor>& so_far, const Tensor& step) {
    const auto& [sum, targets] = so_far;
    const Tensor entry = state.size - step;
    const Tensor column = row_of(state.columns, entry - 1);
    const Tensor weight = row_of(targets, entry) / row_of(column, entry);
    return std::pair{sum + weight * row_of(state.directions, entry - 1), targets - weight * column};
  };
  return wholestep::scan(state.size, std::pair{x, state.targets}, add_one).first;
}

struct Descent {
  Iterate now;
  Tensor direction;
  /// Of the last residual with its preconditioned self.
  Tensor product;
  Tensor iterations;
};

}  // namespace

Tensor irregular_like(const Tensor& x) {
  return 2 * random::uniform(random::key(0), x.shape(), ir::real_dtype(x.dtype())) - 1;
}

// A grid is seldom cut along a middle axis, so with that summed first, ranks send one another few terms.
Tensor KrylovSystem::inner(const Tensor& f, const Tensor& h) const {
  const Tensor terms = weights ? *weights * f * h : f * h;
  return sum(terms.ndim() > 2 ? sum(terms, -2, true) : terms);
}

Tensor KrylovSystem::norm(const Tensor& f) const { return sqrt(inner(f, f)); }

CycleResult gmres_cycle(const KrylovSystem& system, const Iterate& start, const CycleLimits& limits,
                        std::int64_t restart) {
  const Tensor entries = zeros({restart + 1}, start.x.dtype());
  const Arnoldi first{.size = zeros({}, DType::int64),
                      .next = start.residual,
                      .length = start.residual_norm,
                      .basis = room_for(restart, start.x),
                      .directions = room_for(restart, start.x),
                      .columns = room_for(restart, entries),
                      .cosines = entries + 1,
                      .sines = entries,
                      .targets = entries,
                      .remainder = start.residual_norm};
  const auto goes_on = [&](const Arnoldi& state) {
    return (state.size < minimum(limits.iterations, restart)) & (abs(state.remainder) > limits.target) &
           (state.length > 0);
  };
  const Arnoldi last =
      wholestep::while_loop(goes_on, [&](const Arnoldi& state) { return extend(system, state); }, first);
  return {combine(last, start.x), last.size};
}

CycleResult conjugate_gradient_cycle(const KrylovSystem& system, const Iterate& start, const CycleLimits& limits) {
  const auto goes_on = [&](const Descent& state) {
    return (state.iterations < limits.iterations) & (state.now.residual_norm > limits.target);
  };
  const auto descend = [&](const Descent& state) {
    const Tensor preconditioned = system.preconditioner(state.now.residual);
    const Tensor product = system.inner(state.now.residual, preconditioned);
    const Tensor direction = preconditioned + product / state.product * state.direction;
    const Tensor image = system.matrix(direction);
    const Tensor distance = product / system.inner(direction, image);
    const Tensor residual = state.now.residual - distance * image;
    return Descent{{state.now.x + distance * direction, residual, system.norm(residual)},
                   direction,
                   product,
                   state.iterations + 1};
  };
  const Descent first{start, zeros_like(start.x), ones({}, start.x.dtype()), zeros({}, DType::int64)};
  const Descent last = wholestep::while_loop(goes_on, descend, first);
  return {last.now.x, last.iterations};
}

}  // namespace wholestep::detail
