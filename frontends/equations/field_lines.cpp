#include "frontends/equations/field_lines.h"

#include <algorithm>

#include "frontends/plasma/fci/calculus.h"
#include "frontends/plasma/fci/tracing.h"

namespace wholestep::equations {
namespace {

namespace fci = plasma::fci;

constexpr Bits angles = 0b110;

class FieldLineInstant final : public GridInstant {
 public:
  FieldLineInstant(const Problem& problem, NamedTensors at, DType precision, const FieldLines& lines,
                   GeometryCoefficients coefficients)
      : GridInstant(problem, std::move(at), precision, angles), lines_(lines), geometry_(std::move(coefficients)) {}

 private:
  Tensor evaluate(Term term) override {
    const Node& node = *term;
    switch (node.op) {
      case Op::strength: return geometry_.strength;
      case Op::bracket: return geometry_.bracket.at(0)(whole(node[0]), whole(node[1]));
      case Op::curvature: return geometry_.curvature.at(0)(whole(node[0]));
      case Op::grad_par: return geometry_.parallel.at(0).gradient(whole(node[0]));
      case Op::div_par: return geometry_.parallel.at(0).divergence(whole(node[0]));
      case Op::laplacian_perp: return diffused(geometry_.across.at(0), node);
      case Op::diffuse_par: return diffused_along(node);
      case Op::laplacian:
      case Op::diffuse: return diffused(geometry_.across.at(0), node) + diffused(geometry_.along.at(0), node);
      case Op::inflow: {
        const Tensor area = line(0).layer(geometry_.face_area, node.axis == 1);
        return GridInstant::evaluate(term) * area / geometry_.jacobian;
      }
      default: return GridInstant::evaluate(term);
    }
  }

  // Each point counts for its volume. A wall's layer takes that of the cells beside it.
  Tensor reduced(const Node& node, const Tensor& operand) override {
    if (node.op == Op::least || node.op == Op::greatest) return GridInstant::reduced(node, operand);
    const Tensor volume = broadcast_to(operand.shape() == shape() ? geometry_.jacobian : number(1), operand.shape());
    const Tensor total = GridInstant::reduced(node, volume * operand);
    return node.op == Op::mean ? total / GridInstant::reduced(node, volume) : total;
  }

  Tensor diffused_along(const Node& node) {
    if (lines_.parallel == fci::Parallel::centred) return diffused(geometry_.along.at(0), node);
    const fci::ParallelDerivatives& along = geometry_.parallel.at(0);
    return along.divergence(values(node[0]) * along.gradient(whole(node[1])));
  }

  Boundary boundary(const Node& node, int side) {
    const Term f = node.operands.back();
    // Lines that lie in the surfaces carry nothing through a wall.
    const bool is_along_wall = node.op == Op::diffuse_par && !has_radial_field(lines_.family.chosen);
    if (has(node.bits, side) || is_along_wall) return {Boundary::Kind::flux, number(0)};
    if (has_given_value(f, side)) return {Boundary::Kind::dirichlet, wall_value(f, side, &node)};
    return {Boundary::Kind::neumann, wall(f, side, &node).slope};
  }

  Tensor diffused(fci::Laplacian laplacian, const Node& node) {
    const fci::Walls walls{boundary(node, 0), boundary(node, 1)};
    const Tensor f = whole(node.operands.back());
    if (node.operands.size() == 1) return laplacian(f, walls, lines_.scheme);
    if (node[0]->varies == 0) return values(node[0]) * laplacian(f, walls, lines_.scheme);
    const auto on_wall = [&](int side) {
      const bool is_closed = (side == 0 ? walls.inner : walls.outer).kind == Boundary::Kind::flux;
      return is_closed ? number(0) : wall_value(node[0], side, &node);
    };
    for (int axis = 0; axis < 3; ++axis) {
      const Tensor k =
          line(axis).face_values(whole(node[0]), axis == 0 ? Line::Ends{on_wall(0), on_wall(1)} : Line::Ends());
      laplacian.weights.at(axis) = fci::scaled(laplacian.weights.at(axis), k);
    }
    return laplacian(f, walls, lines_.scheme);
  }

  const FieldLines& lines_;
  GeometryCoefficients geometry_;
};

}  // namespace

GeometryCoefficients fold(const Problem& problem, const FieldLines& lines, const fci::Geometry& geometry,
                          DType precision) {
  const Label label("coefficients");
  std::set<Op> used;
  for (const auto* equations : {&problem.rates, &problem.constraints, &problem.diagnostics})
    for_each_term(problem, terms_of(*equations), [&](Term term, bool /*at_walls*/) { used.insert(term->op); });
  const auto uses = [&](std::initializer_list<Op> ops) {
    return std::ranges::any_of(ops, [&](Op op) { return used.contains(op); });
  };
  const fci::Metric metric = metric_at(geometry, geometry.centres());
  const fci::Metric faces = metric_at(geometry, geometry.faces(0));
  const Tensor area = faces.jacobian * sqrt(faces.upper[0][0]) * ones({geometry.grid.cells[0] + 1, 1, 1});
  GeometryCoefficients all{metric.strength, metric.jacobian, area};
  const bool is_traced = lines.parallel == fci::Parallel::traced;
  if (uses({Op::bracket})) all.bracket = {fci::bracket(geometry)};
  if (uses({Op::curvature})) all.curvature = {fci::curvature(geometry, lines.scheme)};
  if (uses({Op::grad_par, Op::div_par}) || (is_traced && uses({Op::diffuse_par})))
    all.parallel = {parallel_derivatives(geometry, lines.parallel, {}, lines.scheme)};
  if (uses({Op::laplacian_perp, Op::laplacian, Op::diffuse})) all.across = {perpendicular_laplacian(geometry)};
  if (uses({Op::laplacian, Op::diffuse}) || (!is_traced && uses({Op::diffuse_par})))
    all.along = {parallel_laplacian(geometry)};
  return tree_map([&](const Tensor& x) { return x.dtype() == DType::float64 ? astype(x, precision) : x; }, all);
}

std::shared_ptr<const Space> FieldLineSpace::reshaped(const NamedTensors& parameters,
                                                      const std::shared_ptr<const Problem>& problem) const {
  const GeometryCoefficients coefficients = fold(*problem, lines_, lines_.family.member(parameters), precision());
  const auto other = std::make_shared<FieldLineSpace>(problem, precision(), lines_, [=] { return coefficients; });
  other->cycles_ = cycles_;
  return other;
}

std::unique_ptr<GridInstant> FieldLineSpace::grid_instant(const NamedTensors& at) const {
  return std::make_unique<FieldLineInstant>(problem(), at, precision(), lines_, coefficients_());
}

GridSpace::Solver FieldLineSpace::solver_for(const Equation& constraint) const {
  return reach({constraint.term}) == 0 ? Solver::banded : Solver::multigrid;
}

// Unless something acts along the field, the planes are coupled weakly.
MultigridOptions FieldLineSpace::multigrid_options(const Equation& constraint) const {
  Linearity linearity(problem(), {constraint.name});
  const bool couples_planes = contains(problem(), {constraint.term}, [&](Term x) {
    return reads_neighbours(x->op) && x->op != Op::laplacian_perp && linearity(x).degree > 0;
  });
  const int cells = reach({constraint.term}) * (lines_.scheme == fci::Scheme::drbx ? 3 : 2);
  return {.reach = cells, .independent = couples_planes ? std::vector<int>() : std::vector{2}, .lines = 0};
}

}  // namespace wholestep::equations
