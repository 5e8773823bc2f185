#include "frontends/workflows/models/scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <numbers>
#include <ranges>

#include "frontends/io/spelling.h"

namespace wholestep::workflows {
namespace {

using equations::Bits;
using equations::Node;
using equations::Op;
using equations::Place;
using equations::SpaceKind;

constexpr Bits in(SpaceKind space) { return 1U << static_cast<int>(space); }
constexpr Bits everywhere = in(SpaceKind::spectral) | in(SpaceKind::grid) | in(SpaceKind::field_lines);
constexpr std::array space_names{"spectral", "grid", "field-lines"};

struct Operator {
  Function function;
  Op op;
  Bits spaces = everywhere;
  /// The last axis that it needs.
  int axis = 0;
};

constexpr std::array equation_operators{
    Operator{{"ddx", 1}, Op::derivative},
    Operator{{"ddy", 1}, Op::derivative, everywhere, 1},
    Operator{{"ddz", 1}, Op::derivative, everywhere, 2},
    Operator{{"laplacian", 1}, Op::laplacian},
    Operator{{"bracket", 2}, Op::bracket, everywhere, 1},
    Operator{{"diffuse", 2}, Op::diffuse},
    Operator{{"mean", Function::any_number}, Op::mean},
    Operator{{"integral", Function::any_number}, Op::integral},
    Operator{{"inverse_laplacian", 1}, Op::inverse_laplacian, in(SpaceKind::spectral)},
    Operator{{"advect", Function::any_number}, Op::advect, in(SpaceKind::grid)},
    Operator{{"grad_par", 1}, Op::grad_par, in(SpaceKind::field_lines)},
    Operator{{"div_par", 1}, Op::div_par, in(SpaceKind::field_lines)},
    Operator{{"diffuse_par", 2}, Op::diffuse_par, in(SpaceKind::field_lines)},
    Operator{{"laplacian_perp", 1}, Op::laplacian_perp, in(SpaceKind::field_lines)},
    Operator{{"advect_perp", Function::any_number}, Op::advect_perp, in(SpaceKind::field_lines)},
    Operator{{"advect_par", 2}, Op::advect_par, in(SpaceKind::field_lines)},
    Operator{{"curvature", 1}, Op::curvature, in(SpaceKind::field_lines)},
    Operator{{"conj", 1}, Op::function},
    Operator{{"real", 1}, Op::function},
    Operator{{"imag", 1}, Op::function},
};

void expect_available(const Operator& entry, SpaceKind space, std::size_t rank, const Place& place) {
  const std::string_view name = entry.function.name;
  if ((entry.spaces & in(space)) == 0) {
    const char* const hint = entry.op == Op::inverse_laplacian
                                 ? "; here, write a constraint in [solve], such as phi = \"laplacian(phi) = w\""
                                 : "";
    place.refuse(fmt::format("the space \"{}\" has no operator {}, which is for \"{}\"{}",
                             space_names.at(static_cast<int>(space)), name,
                             space_names.at(std::countr_zero(entry.spaces)), hint));
  }
  if (entry.axis >= rank)
    place.refuse(fmt::format("{0} needs the axis {1}, but the mesh has no n{1}", name, "xyz"[entry.axis]));
}

/// Of arithmetic, and otherwise Op::function.
Op op_of(const Function& function) {
  const std::map<std::string_view, Op> ops{{"+", Op::add},    {"-", Op::subtract}, {"*", Op::multiply},
                                           {"/", Op::divide}, {"~", Op::negate},   {"s", Op::power},
                                           {"^", Op::power}};
  return ops.contains(function.name) ? ops.at(function.name) : Op::function;
}

bool is_a_name(const std::string& name) {
  return !name.empty() && std::isalpha(static_cast<unsigned char>(name.front())) != 0 &&
         std::ranges::all_of(name, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
}

}  // namespace

Scope::Scope(Config& deck, const equations::Problem& problem, SpaceKind space, std::set<std::string> complex_fields)
    : deck_(deck),
      terms_(*problem.terms),
      axes_(names_of(problem.axes)),
      space_(space),
      complex_fields_(std::move(complex_fields)) {}

void Scope::declare(const Key& key, const Meaning& meaning) {
  const std::string& name = key.path().back();
  if (!is_a_name(name)) key.refuse("must be named by a letter from a to z, and then letters, digits or _");
  if (name == "t" || name == "time" || name == "pi" || std::ranges::count(axes_, name) > 0)
    key.refuse(fmt::format("needs another name, since {} is {}", name, name == "pi" ? "a constant" : "a coordinate"));
  const auto [entry, is_new] = meanings_.try_emplace(name, meaning);
  if (!is_new) key.refuse(fmt::format("has the same name as {}", to_toml(entry->second.key.path())));
}

void Scope::add_parameter(const Key& key) {
  declare(key, {key, real(terms_.make({.op = Op::parameter, .name = key.path().back()}))});
}

void Scope::add_field(const Key& key) {
  const std::string& name = key.path().back();
  const auto field = [&](const std::string& part) { return terms_.make({.op = Op::field, .name = part}); };
  declare(key, {key, complex_fields_.contains(name)
                         ? Complex{field(equations::real_part_of(name)), field(equations::imaginary_part_of(name))}
                         : real(field(name))});
}

void Scope::add_definition(const Key& key, bool has_boundaries) { declare(key, {key, std::nullopt, has_boundaries}); }

std::vector<Key> Scope::unused() const {
  std::vector<Key> keys;
  for (const auto& [name, meaning] : meanings_) {
    if (!meaning.is_used) keys.push_back(meaning.key);
  }
  return keys;
}

void Scope::check_definitions() {
  for (auto& [name, meaning] : meanings_) {
    if (!meaning.value) std::ignore = defined(name, place_of(meaning.key));
  }
}

Place Scope::place_of(const Key& key) {
  const auto text = std::make_shared<const std::string>(key.expression());
  return {key.context(), text, 0, text->size()};
}

Scope::Complex Scope::read(const Key& key, bool is_equation) {
  const Place whole = place_of(key);
  const auto at = [&](Span span) { return Place{whole.context, whole.text, span.begin, span.end}; };
  Grammar grammar{.is_equation = is_equation, .mark = [&](Span span) { return at(span).marked(); }};
  for (const Operator& entry : equation_operators) grammar.operators.push_back(&entry.function);
  const auto [expression, spans] = parse_with_spans(*whole.text, whole.context, grammar);
  std::vector<Written> stack;
  for (std::size_t i = 0; i < expression.size(); ++i) {
    Written next{.place = at(spans[i])};
    if (const auto* applied = std::get_if<Call>(&expression[i])) {
      const auto first = stack.end() - static_cast<std::ptrdiff_t>(applied->arguments);
      next.value = call(*applied->function, {first, stack.end()}, next.place);
      stack.erase(first, stack.end());
    } else if (const auto* name = std::get_if<std::string>(&expression[i])) {
      next.value = named(*name, next.place);
      if (const auto axis = std::ranges::find(axes_, *name); axis != axes_.end()) next.axis = axis - axes_.begin();
    } else {
      next.value = real(terms_.number(std::get<double>(expression[i])));
    }
    stack.push_back(next);
  }
  return stack.back().value;
}

Scope::Complex Scope::named(const std::string& name, const Place& place) {
  if (const auto found = meanings_.find(name); found != meanings_.end()) {
    found->second.is_used = true;
    return found->second.value ? *found->second.value : defined(name, place);
  }
  if (const std::optional<Complex> value = built_in(name, place)) return *value;
  if (name.find(':') != std::string::npos) return other_number(name, place);
  if (name == "y" || name == "z")
    place.refuse(fmt::format("there is no coordinate {0}, since the mesh has no n{0}", name));
  if (name == "B") place.refuse("B is not defined; only the space \"field-lines\" has a magnetic field");
  const auto declared = std::views::keys(meanings_);
  std::vector<std::string> known = joined({declared.begin(), declared.end()}, joined(axes_, {"t", "pi"}));
  const std::string nearest =
      std::ranges::count(deck_["mesh"].names(), name) > 0 ? "mesh:" + name : io::nearest(name, known);
  place.refuse(fmt::format("unknown name '{}'; the nearest known one is '{}'", name, nearest));
}

Scope::Complex Scope::defined(const std::string& name, const Place& place) {
  if (const auto first = std::ranges::find(chain_, name); first != chain_.end())
    place.refuse(fmt::format("the definitions form a cycle: {} -> {}", fmt::join(first, chain_.end(), " -> "), name));
  if (chain_.size() >= max_expression_depth)
    place.refuse(fmt::format("this continues a chain of more than {} definitions", max_expression_depth));
  Meaning& meaning = meanings_.at(name);
  chain_.push_back(name);
  Complex value = read(meaning.key);
  chain_.pop_back();
  const auto under = [&](const std::string& part, equations::Term term) {
    return terms_.make({.op = Op::named, .operands = {term}, .name = part});
  };
  if (meaning.has_boundaries) {
    value = value.is_real() && !complex_fields_.contains(name)
                ? real(under(name, value.re))
                : Complex{under(equations::real_part_of(name), value.re),
                          under(equations::imaginary_part_of(name), value.im)};
  }
  return meaning.value.emplace(value);
}

std::optional<Scope::Complex> Scope::built_in(const std::string& name, const Place& place) {
  if (const auto axis = std::ranges::find(axes_, name); axis != axes_.end())
    return real(terms_.make({.op = Op::coordinate, .axis = static_cast<int>(axis - axes_.begin()), .place = place}));
  if (name == "t") return real(terms_.make({.op = Op::time, .place = place}));
  if (name == "pi" || name == "e") return real(terms_.number(name == "e" ? std::numbers::e : std::numbers::pi));
  if (name == "i") return Complex{terms_.number(0), terms_.number(1)};
  if (space_ == SpaceKind::field_lines && std::ranges::count(equations::geometry_names, name) > 0)
    return real(terms_.make({.op = Op::geometry, .name = name, .place = place}));
  return std::nullopt;
}

// It is built into the code, and so no study can vary it.
Scope::Complex Scope::other_number(const std::string& name, const Place& place) {
  const std::string section = name.substr(0, name.find(':'));
  const std::string last = name.substr(section.size() + 1);
  if (const auto found = meanings_.find(last); found != meanings_.end() && found->second.key.path().front() == section)
    return named(last, place);
  const bool is_settled = section != "time" && section != "parameters" && section != "output";
  if (!is_settled || std::ranges::count(deck_[section].names(), last) == 0)
    place.refuse(fmt::format(
        "unknown name '{}'; a number from another table is written as mesh:lx, and any other belongs in [parameters]",
        name));
  return real(terms_.number(deck_[section][last].real()));
}

Scope::Complex Scope::reduction(Op op, const std::vector<Written>& operands, const Place& place) {
  Bits axes = operands.size() == 1 ? terms_.all_axes() : 0;
  for (const Written& operand : operands | std::views::drop(1)) {
    if (!operand.axis) operand.place.refuse(fmt::format("this must name an axis: {}", io::listed(axes_, "or")));
    axes |= 1U << *operand.axis;
  }
  const Complex& value = operands.front().value;
  if (op != Op::mean && op != Op::integral && !value.is_real())
    place.refuse("complex values have no order; take abs, real or imag first");
  const auto reduce = [&](const std::vector<equations::Term>& x) {
    return terms_.make({.op = op, .operands = x, .bits = axes, .place = place});
  };
  return multilinear(terms_, reduce, {value});
}

Scope::Complex Scope::advection(const std::vector<Written>& operands, const Place& place) {
  if (operands.size() != 1 + axes_.size())
    place.refuse(fmt::format("advect takes a field and then a velocity along {}: {} arguments, not {}",
                             io::listed(axes_), 1 + axes_.size(), operands.size()));
  const auto carry = [&](const std::vector<equations::Term>& f) {
    equations::Term total = terms_.number(0);
    for (int axis = 0; const Written& velocity : operands | std::views::drop(1)) {
      if (!velocity.value.is_real()) velocity.place.refuse("a velocity must be real");
      total = terms_.add(
          total,
          terms_.make({.op = Op::advect, .operands = {f[0], velocity.value.re}, .axis = axis++, .place = place}));
    }
    return total;
  };
  return multilinear(terms_, carry, {operands.front().value});
}

Scope::Complex Scope::transport(Op op, const std::vector<Written>& operands, const Place& place) {
  if (operands.size() < 2 || operands.size() > 3)
    place.refuse(fmt::format("advect_perp takes a field, a potential, and perhaps an energy: not {} arguments",
                             operands.size()));
  Node node{.op = op, .place = place};
  for (const Written& operand : operands) {
    if (!operand.value.is_real()) operand.place.refuse("this must be real");
    node.operands.push_back(operand.value.re);
  }
  if (op == Op::advect_perp) node.operands.resize(3, terms_.number(0));
  return real(terms_.make(node));
}

Scope::Complex Scope::call(const Function& function, const std::vector<Written>& operands, const Place& place) {
  std::vector<Complex> values;
  for (const Written& operand : operands) values.push_back(operand.value);
  const auto entry =
      std::ranges::find(equation_operators, function.name, [](const Operator& x) { return x.function.name; });
  if (entry != equation_operators.end() && entry->op != Op::function) {
    expect_available(*entry, space_, axes_.size(), place);
    if (entry->op == Op::advect) return advection(operands, place);
    if (is_upwind(entry->op)) return transport(entry->op, operands, place);
    if (is_reduction(entry->op)) return reduction(entry->op, operands, place);
    const auto apply = [&](const std::vector<equations::Term>& x) {
      return terms_.as_written(
          {.op = entry->op, .operands = x, .axis = entry->op == Op::derivative ? entry->axis : 0, .place = place});
    };
    return multilinear(terms_, apply, values);
  }
  const auto is_axis = [](const Written& operand) { return operand.axis.has_value(); };
  // max(0, x) and min(1 - x, x) are functions of the position.
  const bool is_of_fields = values[0].re->changes && values[0].re->varies != 0;
  if ((function.name == "min" || function.name == "max") && (operands.size() == 1 || is_of_fields) &&
      std::all_of(operands.begin() + 1, operands.end(), is_axis)) {
    return reduction(function.name == "min" ? Op::least : Op::greatest, operands, place);
  }
  Node node{.op = op_of(function), .place = place};
  if (function.name == "s") node.number = 2;
  if (function.name == "^" && values[1].is_real() && values[1].re->op == Op::number) {
    node.number = values[1].re->number;
    values.pop_back();
  } else if (function.name == "^" || node.op == Op::function) {
    node = {.op = Op::function, .name = std::string(function.name), .function = function.apply, .place = place};
  }
  return pointwise(terms_, node, values);
}

}  // namespace wholestep::workflows
