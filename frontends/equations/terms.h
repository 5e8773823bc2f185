#pragma once

#include <wholestep/wholestep.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Written equations as a graph of real terms, in which equal terms are one.

namespace wholestep::equations {

/// Where a term was written.
struct Place {
  /// Such as "deck.toml:12: equations.u".
  std::string context;
  std::shared_ptr<const std::string> text;
  std::size_t begin = 0;
  std::size_t end = 0;

  /// Lines that show the text, with marks under the term.
  [[nodiscard]] std::string marked() const;
  /// Throws an InputError.
  [[noreturn]] void refuse(const std::string& problem) const;
};

enum class Op : std::uint8_t {
  // Those that have no operands.
  number,
  parameter,
  time,
  coordinate,
  field,
  /// A quantity of a magnetic geometry, by its name.
  geometry,

  // Those that act on each point alone.
  add,
  subtract,
  negate,
  multiply,
  divide,
  /// To a number.
  power,
  function,

  /// Its operand, under a name that has boundary conditions.
  named,

  // Those over some axes.
  mean,
  integral,
  least,
  greatest,

  // Those that read neighbours.
  derivative,
  laplacian,
  /// Of k and f.
  diffuse,
  /// Of f and a velocity along one axis.
  advect,
  /// What a flux through one wall adds to the cells there.
  inflow,
  inverse_laplacian,
  /// The x for which the first operand, with x as the field of this name, equals the second.
  inverse,
  bracket,
  grad_par,
  div_par,
  diffuse_par,
  laplacian_perp,
  /// Of f, a potential and an energy.
  advect_perp,
  /// Of f and a speed.
  advect_par,
  curvature,
};

[[nodiscard]] constexpr bool is_pointwise(Op op) { return op >= Op::add && op <= Op::function; }
/// Whether a term may have boundary conditions.
[[nodiscard]] constexpr bool has_name(Op op) { return op == Op::field || op == Op::named; }
[[nodiscard]] constexpr bool is_reduction(Op op) { return op >= Op::mean && op <= Op::greatest; }
[[nodiscard]] constexpr bool is_upwind(Op op) {
  return op == Op::advect || op == Op::advect_perp || op == Op::advect_par;
}
[[nodiscard]] constexpr bool reads_neighbours(Op op) { return op >= Op::derivative; }

/// A bit for each axis, or for each side. Side 2 a is the low end of axis a, and 2 a + 1 the high.
using Bits = unsigned;
[[nodiscard]] constexpr bool has(Bits bits, int which) { return (bits >> which & 1U) != 0; }
[[nodiscard]] std::string side_name(int side);

using Pointwise = Tensor (*)(std::span<const Tensor>);

struct Node;
using Term = const Node*;

struct Node {
  Op op = Op::number;
  std::vector<Term> operands;
  double number = 0;
  /// Of a parameter, a field or a function.
  std::string name;
  Pointwise function = nullptr;
  /// Of a coordinate, a derivative or an advection; the side of an inflow.
  int axis = 0;
  /// The axes of a reduction, or the sides through which a divergence lets nothing.
  Bits bits = 0;
  /// The first at which it was written.
  Place place;

  // Terms fills these in.
  std::size_t id = 0;
  /// The axes along which it may vary.
  Bits varies = 0;
  /// Whether it may change in the course of a run.
  bool changes = false;
  int depth = 0;

  [[nodiscard]] Term operator[](std::size_t i) const { return operands.at(i); }
};

/// Evaluation recurses through the operands, definitions included.
inline constexpr int max_depth = 1000;

/// Makes terms and keeps them. It folds numbers, and drops what multiplies a zero.
class Terms {
 public:
  explicit Terms(int rank) : rank_(rank) {}

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] Bits all_axes() const { return (1U << rank_) - 1; }

  Term make(Node node) { return made(std::move(node), true); }
  /// It keeps the derivative of a uniform term, which is not zero where a wall stops that flux.
  Term as_written(Node node) { return made(std::move(node), false); }
  Term number(double value) { return make({.number = value}); }
  /// These take the place of their first operand that has one.
  Term apply(Op op, std::vector<Term> operands) { return make({.op = op, .operands = std::move(operands)}); }
  Term add(Term a, Term b) { return apply(Op::add, {a, b}); }
  Term subtract(Term a, Term b) { return apply(Op::subtract, {a, b}); }
  Term multiply(Term a, Term b) { return apply(Op::multiply, {a, b}); }
  Term derivative(Term f, int axis, const Place& place) {
    return make({.op = Op::derivative, .operands = {f}, .axis = axis, .place = place});
  }
  /// The same term of other operands.
  Term with(Term term, std::vector<Term> operands);

 private:
  Term made(Node node, bool drops_derivatives);
  [[nodiscard]] Term simpler(const Node& node);

  using Key = std::tuple<Op, std::vector<std::size_t>, double, std::string, int, Bits>;

  int rank_;
  std::deque<Node> nodes_;
  std::map<Key, Term> known_;
};

[[nodiscard]] inline bool is_zero(Term term) { return term->op == Op::number && term->number == 0; }
/// Whether it is one number throughout a run.
[[nodiscard]] inline bool is_constant(Term term) { return term->varies == 0 && !term->changes; }

/// A pointwise term, of these values of its operands.
[[nodiscard]] Tensor apply_pointwise(const Node& node, const Tensors& operands);

}  // namespace wholestep::equations
