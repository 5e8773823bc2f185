#include "frontends/equations/terms.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace wholestep::equations {
namespace {

/// The characters that are shown on either side of a term.
constexpr std::size_t margin = 50;

bool is_number(Term term, double value) { return term->op == Op::number && term->number == value; }

/// The operands of which a zero makes the whole term zero.
bool vanishes_with(const Node& node, std::size_t operand) {
  if (node.op == Op::divide || node.op == Op::advect_perp) return operand == 0;
  if (node.op == Op::inverse) return operand == 1;
  return node.op == Op::negate || node.op == Op::multiply || is_reduction(node.op) || reads_neighbours(node.op);
}

// Products and a root are many times faster than the general function.
Tensor to_the_power(const Tensor& x, double exponent) {
  const double whole = std::floor(exponent);
  if (std::abs(exponent) > 64 || (exponent != whole && (exponent != whole + 0.5 || whole < 0))) return pow(x, exponent);
  const Tensor product = pow(x, static_cast<int>(whole));
  return exponent == whole ? product : product * sqrt(x);
}

}  // namespace

std::string Place::marked() const {
  if (!text) return {};
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0) != 0x80; };
  std::size_t first = begin - std::min(begin, margin);
  std::size_t last = std::min({end + margin, begin + 3 * margin, text->size()});
  while (first > 0 && !starts_character((*text)[first])) --first;
  while (last < text->size() && !starts_character((*text)[last])) ++last;
  std::string line = text->substr(first, last - first);
  std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' '; }, ' ');
  const auto width = [&](std::size_t from, std::size_t to) {
    return std::count_if(text->begin() + std::min(from, last), text->begin() + std::min(to, last), starts_character);
  };
  return fmt::format("\n    {}\n    {:{}}{:^<{}}", line, "", width(first, begin), "^", width(begin, end));
}

void Place::refuse(const std::string& problem) const {
  throw InputError(fmt::format("{}: {}{}", context, problem, marked()));
}

std::string side_name(int side) { return fmt::format("{}_{}", "xyz"[side / 2], side % 2 == 0 ? "low" : "high"); }

Tensor apply_pointwise(const Node& node, const Tensors& operands) {
  switch (node.op) {
    case Op::add: return operands[0] + operands[1];
    case Op::subtract: return operands[0] - operands[1];
    case Op::negate: return -operands[0];
    case Op::multiply: return operands[0] * operands[1];
    // A constant's reciprocal is found once, outside any loop.
    case Op::divide: return is_constant(node[1]) ? operands[0] * (1 / operands[1]) : operands[0] / operands[1];
    case Op::power: return to_the_power(operands[0], node.number);
    default: return node.function(operands);
  }
}

Term Terms::simpler(const Node& node) {
  const std::vector<Term>& in = node.operands;
  for (std::size_t i = 0; i < in.size(); ++i) {
    if (is_zero(in[i]) && vanishes_with(node, i)) return in[i];
  }
  if (is_pointwise(node.op) && std::ranges::all_of(in, [](Term x) { return x->op == Op::number; })) {
    Tensors numbers;
    for (const Term x : in) numbers.emplace_back(x->number);
    const Tensor value = node.op == Op::divide ? numbers[0] / numbers[1] : apply_pointwise(node, numbers);
    if (value.dtype() != DType::float64) return nullptr;
    if (!std::isfinite(value.item())) node.place.refuse(fmt::format("this is {}", value.item()));
    return number(value.item());
  }
  switch (node.op) {
    case Op::add: return is_zero(in[0]) ? in[1] : is_zero(in[1]) ? in[0] : nullptr;
    case Op::subtract: return is_zero(in[1]) ? in[0] : is_zero(in[0]) ? apply(Op::negate, {in[1]}) : nullptr;
    case Op::multiply: return is_number(in[0], 1) ? in[1] : is_number(in[1], 1) ? in[0] : nullptr;
    case Op::divide: return is_number(in[1], 1) ? in[0] : nullptr;
    case Op::power: return node.number == 1 ? in[0] : node.number == 0 ? number(1) : nullptr;
    case Op::laplacian: return in[0]->varies != 0 ? nullptr : number(0);
    default: return nullptr;
  }
}

Term Terms::made(Node node, bool drops_derivatives) {
  std::vector<std::size_t> operands;
  node.varies = 0;
  for (const Term operand : node.operands) {
    operands.push_back(operand->id);
    node.varies |= operand->varies;
    node.changes |= operand->changes;
    node.depth = std::max(node.depth, operand->depth + 1);
    if (!node.place.text) node.place = operand->place;
  }
  if (const Term other = simpler(node)) return other;
  if (drops_derivatives && node.op == Op::derivative && node.bits == 0 && !has(node[0]->varies, node.axis))
    return number(0);
  if (node.depth > max_depth) node.place.refuse(fmt::format("this is more than {} operations deep", max_depth));
  if (node.op == Op::coordinate) node.varies = 1U << node.axis;
  if (is_reduction(node.op)) node.varies &= ~node.bits;
  if (has_name(node.op) || node.op == Op::geometry || reads_neighbours(node.op)) node.varies = all_axes();
  node.changes |= node.op == Op::field || node.op == Op::time;
  node.id = nodes_.size();
  const auto [entry, is_new] = known_.try_emplace({node.op, operands, node.number, node.name, node.axis, node.bits});
  if (is_new) entry->second = &nodes_.emplace_back(std::move(node));
  return entry->second;
}

Term Terms::with(Term term, std::vector<Term> operands) {
  Node node = *term;
  node.operands = std::move(operands);
  node.changes = false;
  node.depth = 0;
  return make(std::move(node));
}

}  // namespace wholestep::equations
