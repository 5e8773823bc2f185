#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "frontends/equations/grid.h"

namespace wholestep::equations {
namespace {

using Kind = Condition::Kind;

bool is_high(int side) { return side % 2 == 1; }

/// Whether the term is a pointwise function of one that passes a test.
bool is_function_of(Term term, const std::function<bool(Term)>& test) {
  std::set<Term> seen;
  const std::function<bool(Term)> reaches = [&](Term x) {
    return test(x) || (is_pointwise(x->op) && seen.insert(x).second && std::ranges::any_of(x->operands, reaches));
  };
  return reaches(term);
}

/// Whether a condition of a field needs the wall values of that field, itself or through those of others.
bool leads_back(const Problem& problem, const Condition& condition, const std::string& name) {
  bool found = false;
  for_each_term(
      problem, condition.terms(), [&](Term x, bool /*at_walls*/) { found |= has_name(x->op) && x->name == name; },
      true);
  return found;
}

[[noreturn]] void refuse_missing(Term user, const std::string& name, const std::string& what) {
  user->place.refuse(fmt::format("this needs a condition for {0} {1} to [boundaries.{0}]", name, what));
}

}  // namespace

GridInstant::GridInstant(const Problem& problem, NamedTensors at, DType precision, Bits periodic)
    : Instant(problem, std::move(at), precision), shape_(Domain(problem.axes).shape()), always_periodic_(periodic) {
  for (int axis = 0; axis < problem.rank(); ++axis) {
    lines_.push_back({axis, shape_[axis], problem.axes[axis].spacing(), problem.order,
                      has(periodic | problem.periodic_axes(), axis)});
  }
}

bool GridInstant::is_odd(const std::string& field, int side) const {
  const Condition* condition = problem().condition(field, side);
  return condition != nullptr && condition->fixes_level();
}

Tensor GridInstant::second_derivative(int axis, const std::string& field) {
  const Line& along = line(axis);
  if (!along.is_periodic) {
    const double shift = (is_odd(field, 2 * axis) ? 0.5 : 0) + (is_odd(field, 2 * axis + 1) ? 0.5 : 0);
    return astype(along.second_derivative((indices(axis, along.cells) + shift) * (std::numbers::pi / along.cells)),
                  precision());
  }
  const bool is_halved = std::none_of(lines_.begin() + axis + 1, lines_.end(), std::mem_fn(&Line::is_periodic));
  const Tensor modes = indices(axis, is_halved ? along.cells / 2 + 1 : along.cells);
  return astype(along.second_derivative(modes * (2 * std::numbers::pi / along.cells)), precision());
}

Tensor GridInstant::evaluate(Term term) {
  const Node& node = *term;
  switch (node.op) {
    case Op::derivative: {
      expect_usable(node[0], node.axis, term);
      return net(face_values(node[0], node.axis, term), node, line(node.axis));
    }
    case Op::laplacian:
    case Op::diffuse: {
      Tensor total = net(diffusive_flux(node, 0), node, line(0));
      for (int axis = 1; axis < problem().rank(); ++axis)
        total = total + net(diffusive_flux(node, axis), node, line(axis));
      return total;
    }
    case Op::advect: {
      for (const Term operand : node.operands) expect_usable(operand, node.axis, term);
      // The divergence of order 2 keeps a density positive, but only the grid's own balances what a wall lets in.
      Line along = line(node.axis);
      if (node.bits == 0) along.order = 2;
      return net(advective_flux(node), node, along);
    }
    case Op::inflow: {
      const Line& along = line(node.axis / 2);
      Shape faces = shape_;
      ++faces[along.axis];
      const Tensor entering = wall_value(node[0], node.axis, term);
      const Line::Ends walls = is_high(node.axis) ? Line::Ends{number(0), entering} : Line::Ends{-entering, number(0)};
      return along.divergence(along.with_ends(zeros(faces, precision()), walls));
    }
    default: return Instant::evaluate(term);
  }
}

Tensor GridInstant::net(Tensor flux, const Node& node, const Line& along) const {
  if ((node.bits >> 2 * along.axis & 3U) != 0) {
    Line::Ends walls = along.ends_of(flux);
    for (const int end : {0, 1}) walls.at(end) = has(node.bits, 2 * along.axis + end) ? number(0) : walls.at(end);
    flux = along.with_ends(flux, walls);
  }
  return along.divergence(flux);
}

void GridInstant::expect_usable(Term term, int axis, Term user) {
  const Line& along = line(axis);
  if (along.cells < along.least_cells()) {
    // A missing condition is the likelier cause.
    if (std::ranges::any_of(problem().boundaries,
                            [&](const auto& entry) { return entry.second.at(2 * axis).has_value(); })) {
      user->place.refuse(fmt::format("this needs {} cells between the walls in {}, and there are {}",
                                     along.least_cells(), "xyz"[axis], along.cells));
    }
    user->place.refuse(
        fmt::format("{0} has too few cells for walls, so this needs {0} = \"periodic\" in [boundaries]", "xyz"[axis]));
  }
  if (!along.is_periodic || has(always_periodic_, axis)) return;
  std::set<Term> seen;
  const std::function<void(Term)> expect_periodic = [&](Term x) {
    if (!seen.insert(x).second || !has(x->varies, axis) || (has_name(x->op) && problem().condition(x->name, 2 * axis)))
      return;
    if (x->op == Op::field && !problem().is_fixed(x->name))
      refuse_missing(user, x->name, fmt::format("along {0}; add {0} = \"periodic\"", "xyz"[axis]));
    std::ranges::for_each(x->operands, expect_periodic);
  };
  expect_periodic(term);
}

Line::Ends GridInstant::ends(Term term, int axis, Term user) {
  const auto at_end = [&](int side) {
    return has(user->bits, side) ? line(axis).continued(whole(term), is_high(side)).value
                                 : wall_value(term, side, user);
  };
  return line(axis).is_periodic ? Line::Ends() : Line::Ends{at_end(2 * axis), at_end(2 * axis + 1)};
}

Tensor GridInstant::face_values(Term term, int axis, Term user) {
  const std::tuple key{term, axis, user->bits};
  if (const auto found = on_faces_.find(key); found != on_faces_.end()) return found->second;
  if (term->op == Op::derivative && term->axis == axis) return on_faces_[key] = face_slopes((*term)[0], axis, user);
  // A function of a slope is best taken on the faces.
  if (!is_function_of(term, [&](Term x) { return x->op == Op::derivative && x->axis == axis; }))
    return on_faces_[key] = line(axis).face_values(whole(term), ends(term, axis, user));
  Tensors operands;
  for (const Term x : term->operands) operands.push_back(has(x->varies, axis) ? face_values(x, axis, user) : values(x));
  return on_faces_[key] = apply_pointwise(*term, operands);
}

Tensor GridInstant::face_slopes(Term term, int axis, Term user) {
  const auto at_end = [&](int side) {
    return has(user->bits, side) ? line(axis).continued(whole(term), is_high(side)) : wall(term, side, user);
  };
  const Line& along = line(axis);
  return along.face_slopes(whole(term),
                           along.is_periodic ? Line::Walls() : Line::Walls{at_end(2 * axis), at_end(2 * axis + 1)});
}

Tensor GridInstant::diffusive_flux(const Node& node, int axis) {
  for (const Term operand : node.operands) expect_usable(operand, axis, &node);
  const Term f = node.operands.back();
  Tensor slopes = face_slopes(f, axis, &node);
  if (node.op == Op::laplacian) return slopes;
  if (!has(node[0]->varies, axis)) return values(node[0]) * slopes;
  const Line& along = line(axis);
  const Tensor k = face_values(node[0], axis, &node);
  if (along.is_periodic || along.order != 2) return k * slopes;
  // A slope between the wall and the first centre belongs half way. On the wall itself k may vanish.
  Line::Ends walls = along.ends_of(k);
  for (const int end : {0, 1}) {
    if (has_given_value(f, 2 * axis + end))
      walls.at(end) = 0.5 * (walls.at(end) + along.layer(whole(node[0]), end == 1));
  }
  return along.with_ends(k, walls) * slopes;
}

// A field that carries itself, as in Burgers' equation, takes Rusanov's flux, whose dissipation follows the speed of
// its waves.
Tensor GridInstant::advective_flux(const Node& node) {
  const Term f = node[0];
  const auto [below, above] = line(node.axis).beside_faces(whole(f), ends(f, node.axis, &node));
  if (!is_function_of(node[1], [&](Term x) { return x == f; })) {
    const Tensor velocity = face_values(node[1], node.axis, &node);
    return velocity * where(velocity > 0, below, above);
  }
  const auto velocity_at = [&](const Tensor& x) {
    std::map<Term, Tensor> known{{f, x}};
    return on_faces_from(node[1], node, known);
  };
  // What is remembered of its other parts must be recorded outside the derivatives.
  std::ignore = velocity_at(below);
  const auto flux_and_speed = [&](const Tensor& state) {
    const auto [velocity, slope] = jvp(velocity_at, state, zeros_like(state) + 1);
    return std::pair{state * velocity, maximum(abs(velocity), abs(velocity + state * slope))};
  };
  const auto [from_below, speed_below] = flux_and_speed(below);
  const auto [from_above, speed_above] = flux_and_speed(above);
  return 0.5 * (from_below + from_above - maximum(speed_below, speed_above) * (above - below));
}

Tensor GridInstant::on_faces_from(Term term, const Node& advection, std::map<Term, Tensor>& known) {
  if (const auto found = known.find(term); found != known.end()) return found->second;
  if (!is_function_of(term, [&](Term x) { return x == advection[0]; }))
    return has(term->varies, advection.axis) ? face_values(term, advection.axis, &advection) : values(term);
  Tensors operands;
  for (const Term x : term->operands) operands.push_back(on_faces_from(x, advection, known));
  return known[term] = apply_pointwise(*term, operands);
}

GridInstant::Given GridInstant::given(Term term, int side) {
  if (const auto found = givens_.find({term, side}); found != givens_.end()) return found->second;
  Given result = Given::nothing;
  if (const Condition* condition = has_name(term->op) ? problem().condition(term->name, side) : nullptr) {
    result = condition->kind == Kind::dirichlet ? Given::value : Given::slope;
  } else if (reads_neighbours(term->op) && (term->op != Op::derivative || term->axis == side / 2)) {
    result = Given::slope;
  } else if (has(term->varies, side / 2)) {
    for (const Term operand : term->operands) result = std::max(result, given(operand, side));
  }
  return givens_[{term, side}] = result;
}

bool GridInstant::has_given_value(Term term, int side) { return given(term, side) == Given::value; }

Wall GridInstant::wall(Term term, int side, Term user) {
  const Line& along = line(side / 2);
  if (has_given_value(term, side)) return along.dirichlet(whole(term), is_high(side), wall_value(term, side, user));
  return along.neumann(whole(term), is_high(side), wall_slope(term, side, user));
}

Tensor GridInstant::wall_value(Term term, int side, Term user) {
  const std::tuple key{term, side, false};
  if (const auto found = on_walls_.find(key); found != on_walls_.end()) return found->second;
  return on_walls_[key] = has(term->varies, side / 2) ? on_wall(term, side, user, false) : values(term);
}

Tensor GridInstant::wall_slope(Term term, int side, Term user) {
  const std::tuple key{term, side, true};
  if (const auto found = on_walls_.find(key); found != on_walls_.end()) return found->second;
  return on_walls_[key] = has(term->varies, side / 2) ? on_wall(term, side, user, true) : zeros_like(values(term));
}

Tensor GridInstant::on_wall(Term term, int side, Term user, bool of_slope) {
  const Node& node = *term;
  const Axis& axis = problem().axes[side / 2];
  const double outward = is_high(side) ? 1 : -1;
  const auto of = [&](Term x) { return of_slope ? wall_slope(x, side, user) : wall_value(x, side, user); };
  if (node.op == Op::coordinate) {
    const double position = axis.origin + (axis.shift - 0.5) * axis.spacing() + (is_high(side) ? axis.length : 0);
    return number(of_slope ? outward : position);
  }
  if (node.op == Op::named && problem().condition(node.name, side) == nullptr) return of(node[0]);
  if (has_name(node.op) || node.op == Op::geometry) {
    const Condition* condition = problem().condition(node.name, side);
    if (of_slope && condition != nullptr && condition->kind == Kind::flux) {
      user->place.refuse(fmt::format("this needs the slope of {} at {}, which a flux does not give; use neumann there",
                                     node.name, side_name(side)));
    }
    const Wall both = wall_of_name(term, side, user);
    return of_slope ? both.slope : both.value;
  }
  if (is_pointwise(node.op)) {
    Tensors operands;
    for (const Term x : node.operands) operands.push_back(wall_value(x, side, user));
    if (!of_slope) return apply_pointwise(node, operands);
    Tensors slopes;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      slopes.push_back(of(node[i]) + zeros_like(operands[i]));
      operands[i] = broadcast_to(operands[i], slopes[i].shape());
    }
    return jvp([&](const Tensors& x) { return apply_pointwise(node, x); }, operands, slopes).second;
  }
  const bool is_average = node.op == Op::mean || node.op == Op::integral;
  if (is_average || (node.op == Op::derivative && node.axis != side / 2)) return along_wall(node, of(node[0]), side);
  if (node.op == Op::derivative && !of_slope) return outward * wall(node[0], side, user).slope;
  // The operators of a geometry are of first order, and so as good next to a wall as anywhere.
  if (!of_slope &&
      (is_reduction(node.op) || node.op == Op::bracket || node.op == Op::grad_par || node.op == Op::curvature))
    return line(side / 2).continued(whole(term), is_high(side)).value;
  node.place.refuse(
      fmt::format("this is differentiated again, so it needs a condition of its own at {}: give it a name in "
                  "[define], and that name a table in [boundaries]",
                  side_name(side)));
}

Tensor GridInstant::along_wall(const Node& node, const Tensor& layer, int side) {
  Shape thin = shape_;
  thin[side / 2] = 1;
  const Tensor f = broadcast_to(layer, thin);
  if (node.op != Op::derivative) return reduced(node, f);
  expect_usable(node[0], node.axis, &node);
  const Line& along = line(node.axis);
  const auto end = [&](bool high) { return along.is_periodic ? Tensor() : along.continued(f, high).value; };
  return along.divergence(along.face_values(f, {end(false), end(true)}));
}

void GridInstant::change_sides() {
  is_within_condition_ = !is_within_condition_;
  exchange_values(other_side_.values);
  on_walls_.swap(other_side_.on_walls);
  on_faces_.swap(other_side_.on_faces);
}

Wall GridInstant::wall_of_name(Term term, int side, Term user) {
  const Line& along = line(side / 2);
  const Tensor f = whole(term);
  const bool high = is_high(side);
  const Condition* condition = problem().condition(term->name, side);
  if (condition == nullptr && term->op == Op::field && !problem().is_fixed(term->name)) {
    refuse_missing(user, term->name,
                   fmt::format("at {0}; add {0} = {{ dirichlet = ... }}, another kind, or {1} = \"periodic\"",
                               side_name(side), "xyz"[side / 2]));
  }
  if (condition == nullptr) {
    // A coefficient must not change its sign for being continued.
    const auto [value, slope] = along.continued(f, high);
    return {where(value * along.layer(f, high) < 0, 0, value), slope};
  }
  used_.emplace(term->name, side);
  if (condition->kind == Kind::flux || condition->kind == Kind::free ||
      (is_within_condition_ && leads_back(problem(), *condition, term->name)))
    return along.continued(f, high);
  const bool enters = !is_within_condition_ && std::ranges::any_of(condition->terms(), &Node::changes);
  if (enters) change_sides();
  Tensors given;
  for (const Term x : condition->terms()) given.push_back(wall_value(x, side, user));
  if (enters) change_sides();
  if (condition->kind == Kind::robin) return along.robin(f, high, given[1], given[2], given[0]);
  return condition->kind == Kind::dirichlet ? along.dirichlet(f, high, given[0]) : along.neumann(f, high, given[0]);
}

}  // namespace wholestep::equations
