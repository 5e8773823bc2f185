#include "frontends/equations/field_lines.h"

#include <algorithm>

#include "frontends/plasma/fci/calculus.h"
#include "frontends/plasma/fci/tracing.h"

namespace wholestep::equations {
namespace {

namespace fci = plasma::fci;

constexpr Bits angles = 0b110;

Tensors quantities_of(const fci::Geometry& geometry, const FieldLines& lines, const Names& used) {
  const auto [radius, height] = geometry.cross_section(geometry.centres());
  const auto [area, side, incidence] = target_cells(geometry, lines.targets, lines.parallel);
  if (used.contains("psi_n") && !geometry.normalised_flux)
    throw InputError("psi_n needs a geometry from a file; the surfaces of this one are told by x");
  const Tensor flux = geometry.normalised_flux ? geometry.normalised_flux(geometry.centres()) : Tensor(0.0);
  Tensors all{metric_at(geometry, geometry.centres()).strength, radius, height, flux, area, side, incidence};
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = used.contains(std::string(geometry_names.at(i))) ? all[i] : Tensor(0.0);
  return all;
}

class FieldLineInstant final : public GridInstant {
 public:
  FieldLineInstant(const Problem& problem, NamedTensors at, DType precision, const FieldLines& lines,
                   GeometryCoefficients coefficients)
      : GridInstant(problem, std::move(at), precision, angles), lines_(lines), geometry_(std::move(coefficients)) {}

 private:
  Tensor evaluate(Term term) override {
    const Node& node = *term;
    switch (node.op) {
      case Op::geometry:
        return geometry_.quantities.at(std::ranges::find(geometry_names, node.name) - geometry_names.begin());
      case Op::advect_perp: return drifted(node);
      case Op::advect_par: return streamed(node);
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

  /// The divergence of f in a flow, which is given on the faces across each axis.
  Tensor carried(Term f, const std::function<std::optional<Tensor>(int axis)>& flow_across) {
    Tensor total = number(0);
    for (int axis = 0; axis < 3; ++axis) {
      const std::optional<Tensor> flow = flow_across(axis);
      if (!flow) continue;
      const Line& along = line(axis);
      const auto [below, above] = along.beside_faces(whole(f), along.ends_of(whole(f)));
      total = total + along.divergence(*flow * where(*flow > 0, below, above));
    }
    return total * (1 / geometry_.jacobian);
  }

  Tensor drifted(const Node& node) {
    const fci::FaceFlows& flows = geometry_.flows.at(0);
    const Tensor potential = whole(node[1]);
    const auto on_wall = [&](int side) {
      return has_given_value(node[1], side) ? wall_value(node[1], side, &node)
                                            : line(0).continued(potential, side == 1).value;
    };
    const Tensor between_rows = line(0).face_values(potential, {on_wall(0), on_wall(1)});
    return carried(node[0], [&](int axis) {
      const Tensor electric = flows.electric(potential, between_rows, axis);
      return is_zero(node[2]) ? electric : electric + flows.magnetic(values(node[2]), axis);
    });
  }

  Tensor streamed(const Node& node) {
    if (lines_.parallel == fci::Parallel::traced)
      return geometry_.parallel.at(0).divergence(whole(node[0]) * values(node[1]));
    return carried(node[0], [&](int axis) { return geometry_.flows.at(0).parallel(values(node[1]), axis); });
  }

  Tensor diffused_along(const Node& node) {
    if (!geometry_.between_targets.empty()) return geometry_.between_targets[0](values(node[0]), whole(node[1]));
    if (lines_.parallel == fci::Parallel::centred) return diffused(geometry_.along.at(0), node);
    const fci::ParallelDerivatives& along = geometry_.parallel.at(0);
    return along.divergence(values(node[0]) * along.gradient(whole(node[1])));
  }

  Boundary boundary(const Node& node, int side) {
    const Term f = node.operands.back();
    // Lines that lie in the surfaces carry nothing through a wall.
    const bool is_along_wall = node.op == Op::diffuse_par && !has_radial_field(lines_.family.chosen);
    const Condition* own = f->op == Op::named ? problem().condition(f->name, side) : nullptr;
    const bool is_shut = own != nullptr && own->kind == Condition::Kind::flux && is_zero(own->value);
    if (has(node.bits, side) || is_along_wall || is_shut) return {Boundary::Kind::flux, number(0)};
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
  Names quantities;
  for (const auto* equations : {&problem.rates, &problem.constraints, &problem.diagnostics})
    for_each_term(problem, terms_of(*equations), [&](Term term, bool /*at_walls*/) {
      used.insert(term->op);
      if (term->op == Op::geometry) quantities.insert(term->name);
    });
  const auto uses = [&](std::initializer_list<Op> ops) {
    return std::ranges::any_of(ops, [&](Op op) { return used.contains(op); });
  };
  const fci::Metric metric = metric_at(geometry, geometry.centres());
  const fci::Metric faces = metric_at(geometry, geometry.faces(0));
  const Tensor area = faces.jacobian * sqrt(faces.upper[0][0]) * ones({geometry.grid.cells[0] + 1, 1, 1});
  GeometryCoefficients all{quantities_of(geometry, lines, quantities), metric.jacobian, area};
  if (uses({Op::bracket})) all.bracket = {fci::bracket(geometry)};
  if (uses({Op::curvature})) all.curvature = {fci::curvature(geometry, lines.scheme)};
  if (uses({Op::grad_par, Op::div_par, Op::advect_par, Op::diffuse_par})) {
    const fci::ParallelDerivatives along = parallel_derivatives(geometry, lines.parallel, lines.targets, lines.scheme);
    all.parallel = {lines.targets.wall ? along.between_walls(geometry.grid) : along};
  }
  if (uses({Op::advect_perp, Op::advect_par})) all.flows = {face_flows(geometry, lines.targets)};
  if (uses({Op::laplacian_perp, Op::laplacian, Op::diffuse})) all.across = {perpendicular_laplacian(geometry)};
  const bool diffuses_on_mesh = uses({Op::diffuse_par}) && lines.parallel == fci::Parallel::centred;
  if (diffuses_on_mesh && lines.targets.any()) all.between_targets = {parallel_diffusion(geometry, lines.targets)};
  if (uses({Op::laplacian, Op::diffuse}) || (diffuses_on_mesh && !lines.targets.any()))
    all.along = {parallel_laplacian(geometry)};
  return tree_map([&](const Tensor& x) { return x.dtype() == DType::float64 ? astype(x, precision) : x; }, all);
}

std::shared_ptr<const Space> FieldLineSpace::reshaped(const NamedTensors& parameters,
                                                      const std::shared_ptr<const Problem>& problem) const {
  GeometryCoefficients coefficients = fold(*problem, lines_, lines_.family.member(parameters), precision());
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
