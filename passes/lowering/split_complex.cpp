#include <algorithm>
#include <optional>

#include "ir/builder.h"
#include "ir/check.h"
#include "ir/rules.h"
#include "passes/lowering/lowering.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// Empty where the part does not exist.
using Part = std::optional<Value>;

/// A value of the old graph in the new one. A real value has only `re`.
struct Parts {
  Part re;
  Part im;
};

Type plane_type(const Type& type) { return {real_dtype(type.dtype), type.shape}; }

Roles split_roles(const Node& node) {
  Roles split;
  for (std::size_t i = 0; i < node.types.size(); ++i) {
    split.roles.insert(split.roles.end(), is_complex(node.types[i].dtype) ? 2 : 1, node.get<Roles>().roles[i]);
  }
  return split;
}

Shape with_last_axis(Shape shape, std::int64_t extent) {
  shape.push_back(extent);
  return shape;
}

// Arguments, results and libraries have the two parts of each number side by side.

Value interleave(Builder& builder, Values planes) {
  if (planes.size() == 1) return planes[0];
  const Shape shape = builder.type(planes[0]).shape;
  for (Value& plane : planes) plane = builder.reshape(plane, with_last_axis(shape, 1));
  return builder.add(Op::concatenate, std::move(planes), Along{static_cast<int>(shape.size())});
}

Parts separate(Builder& builder, Value pairs) {
  const int axis = builder.type(pairs).rank() - 1;
  const Shape shape = first(builder.type(pairs).shape, axis);
  const auto plane = [&](int i) { return builder.reshape(builder.slice(pairs, axis, i, 1), shape); };
  return {plane(0), plane(1)};
}

/// Splits the nodes of one graph into one builder.
class Splitter {
 public:
  explicit Splitter(Builder& builder) : b_(builder) {}

  std::vector<Parts> split(const Graph& graph, const std::vector<Parts>& arguments) {
    std::vector<std::vector<Parts>> images(graph.nodes.size());
    const auto lookup = [&](const Values& values) {
      std::vector<Parts> found;
      for (const Value value : values) found.push_back(images[value.node][value.result]);
      return found;
    };
    for (int id = 0; id < graph.size(); ++id) {
      const Node& node = graph.nodes[id];
      b_.origin = node.origin;
      images[id] = node.op == Op::parameter ? std::vector{arguments[node.get<Position>().index]}
                                            : split_node(node, graph.types(node.operands), lookup(node.operands));
    }
    return lookup(graph.results);
  }

  /// Appends one plane for a real type and two for a complex one, with zeros for a missing part.
  void append_planes(Values& planes, const Parts& z, const Type& type) {
    planes.push_back(whole(z.re, type));
    if (is_complex(type.dtype)) planes.push_back(whole(z.im, type));
  }

 private:
  Value whole(const Part& part, const Type& type) { return part ? *part : b_.zeros(plane_type(type)); }

  Part negate(const Part& x) { return x ? Part(b_.add(Op::negate, {*x})) : x; }
  Part add(const Part& x, const Part& y) { return x && y ? Part(b_.add(Op::add, {*x, *y})) : x ? x : y; }
  Part subtract(const Part& x, const Part& y) { return add(x, negate(y)); }
  Part multiply(const Part& x, const Part& y, const Node& how = {.op = Op::multiply}) {
    return x && y ? Part(b_.add(how.op, {*x, *y}, how.attributes)) : Part();
  }
  Part divide(const Part& x, Value y) { return x ? Part(b_.add(Op::divide, {*x, y})) : x; }

  Parts multiply(const Parts& x, const Parts& y, const Node& how = {.op = Op::multiply}) {
    return {subtract(multiply(x.re, y.re, how), multiply(x.im, y.im, how)),
            add(multiply(x.re, y.im, how), multiply(x.im, y.re, how))};
  }

  // Gauss's three products in place of four. The error is as small beside the modulus, though not beside each part.
  Parts matrix_product(const Parts& x, const Parts& y, const Node& how) {
    if (!x.re || !x.im || !y.re || !y.im) return multiply(x, y, how);
    const Part shared = multiply(add(x.re, x.im), y.re, how);
    return {subtract(shared, multiply(x.im, add(y.re, y.im), how)),
            add(shared, multiply(x.re, subtract(y.im, y.re), how))};
  }

  // x / y = x conj(u) / (y . u) with u = y / max(|re y|, |im y|), so that no square overflows or underflows.
  Parts divide(const Parts& x, const Parts& y) {
    if (!y.im) return {divide(x.re, *y.re), divide(x.im, *y.re)};
    if (!y.re) return {divide(x.im, *y.im), negate(divide(x.re, *y.im))};
    const Value size = b_.add(Op::maximum, {b_.add(Op::abs, {*y.re}), b_.add(Op::abs, {*y.im})});
    const Parts unit{divide(y.re, size), divide(y.im, size)};
    const Part norm = add(multiply(y.re, unit.re), multiply(y.im, unit.im));
    return divide(multiply(x, Parts{unit.re, negate(unit.im)}), Parts{norm});
  }

  Parts constant(const Array& scalar) {
    const auto z = scalar.item<std::complex<double>>();
    const DType dtype = real_dtype(scalar.dtype());
    if (z.imag() == 0) return {b_.constant(z.real(), dtype)};
    const Part re = z.real() == 0 ? Part() : b_.constant(z.real(), dtype);
    return {re, b_.constant(z.imag(), dtype)};
  }

  std::vector<Parts> split_node(const Node& node, const std::vector<Type>& types, const std::vector<Parts>& in) {
    if (!node.regions.empty()) return control(node, types, in);
    const auto complex_type = [](const Type& type) { return is_complex(type.dtype); };
    if (std::ranges::none_of(types, complex_type) && !complex_type(node.type())) {
      Node copy = node;
      std::ranges::transform(in, copy.operands.begin(), [](const Parts& x) { return *x.re; });
      std::vector<Parts> results;
      for (const Value result : b_.insert(std::move(copy))) results.push_back({result});
      return results;
    }
    if (node.op == Op::eigh) return eigensystem(in[0], types[0]);
    Parts z = complex_op(node, types, in);
    for (Part* part : {&z.re, &z.im}) {
      if (*part) *part = b_.broadcast(**part, node.type().shape);
    }
    return {z};
  }

  Parts complex_op(const Node& node, const std::vector<Type>& types, const std::vector<Parts>& in) {
    if (rules(node.op).planes == Planes::separate) return linear(node, types, in);
    switch (node.op) {
      case Op::constant: return constant(node.get<Literal>().value);
      case Op::add: return {add(in[0].re, in[1].re), add(in[0].im, in[1].im)};
      case Op::subtract: return {subtract(in[0].re, in[1].re), subtract(in[0].im, in[1].im)};
      case Op::multiply:
      case Op::scale: return multiply(in[0], in[1], node);
      case Op::matmul:
      case Op::gemm: return matrix_product(in[0], in[1], node);
      case Op::conjugate: return {in[0].re, negate(in[0].im)};
      case Op::divide: return divide(in[0], in[1]);
      case Op::complex: return {in[0].re, in[1].re};
      case Op::real: return {whole(in[0].re, types[0])};
      case Op::imag: return {whole(in[0].im, types[0])};
      case Op::convert: return convert(in[0], types[0], node.type().dtype);
      case Op::fft: return fft(node, in[0], types[0]);
      case Op::equal:
        return {
            b_.add(Op::logical_and, {on_plane(node, types, in, &Parts::re), on_plane(node, types, in, &Parts::im)})};
      default: internal_error("an op that mixes planes has no formula");
    }
  }

  /// The op itself, applied to one plane of each complex operand.
  Value on_plane(const Node& node, const std::vector<Type>& types, const std::vector<Parts>& in, Part Parts::* plane) {
    Values operands;
    for (std::size_t i = 0; i < in.size(); ++i) {
      operands.push_back(is_complex(types[i].dtype) ? whole(in[i].*plane, types[i]) : *in[i].re);
    }
    Attributes attributes = node.attributes;
    if (auto* target = std::get_if<Target>(&attributes)) target->type = plane_type(target->type);
    return b_.add(node.op, std::move(operands), std::move(attributes));
  }

  /// Views, sums, selection and negation act on each plane alone.
  Parts linear(const Node& node, const std::vector<Type>& types, const std::vector<Parts>& in) {
    Parts z;
    for (Part Parts::* plane : {&Parts::re, &Parts::im}) {
      bool exists = false;
      for (std::size_t i = 0; i < in.size(); ++i) exists = exists || (is_complex(types[i].dtype) && in[i].*plane);
      if (exists) z.*plane = on_plane(node, types, in, plane);
    }
    return z;
  }

  Parts convert(const Parts& z, const Type& from, DType to) {
    const auto converted = [&](const Part& x) { return x ? Part(b_.convert(*x, real_dtype(to))) : x; };
    if (is_complex(to)) return {converted(z.re), converted(z.im)};
    const Value re = b_.convert(whole(z.re, from), to);
    return {to == DType::boolean && z.im ? b_.add(Op::logical_or, {re, *converted(z.im)}) : re};
  }

  Parts fft(const Node& node, const Parts& z, const Type& type) {
    Node planar{.op = Op::planar_fft, .attributes = node.attributes, .origin = node.origin};
    append_planes(planar.operands, z, type);
    const Values planes = b_.insert(std::move(planar));
    return {planes[0], planes.size() == 2 ? Part(planes[1]) : Part()};
  }

  std::vector<Parts> eigensystem(const Parts& z, const Type& type) {
    Values planes;
    append_planes(planes, z, type);
    const Values results =
        b_.insert({.op = Op::paired_eigh, .operands = {interleave(b_, planes)}, .origin = b_.origin});
    return {{results[0]}, separate(b_, results[1]), {results[2]}};
  }

  std::vector<Parts> control(const Node& node, const std::vector<Type>& types, std::vector<Parts> in) {
    // State may gain a part as the loop runs, so it has both from the start. Other inputs keep what they have.
    const int first = node.first_region_operand();
    for (int i = first; i < first + node.state_size(); ++i) {
      if (is_complex(types[i].dtype)) in[i] = {whole(in[i].re, types[i]), whole(in[i].im, types[i])};
    }
    Node split{.op = node.op, .origin = node.origin};
    if (node.op == Op::reverse_scan) split.attributes = split_roles(node);
    for (const Parts& z : in) {
      if (z.re) split.operands.push_back(*z.re);
      if (z.im) split.operands.push_back(*z.im);
    }
    const std::vector<Parts> inputs(in.begin() + first, in.end());
    for (const Region& region : node.regions) split.regions.push_back(make_region(split_region(*region, inputs)));

    const Values planes = b_.insert(std::move(split));
    std::vector<Parts> results;
    auto next = planes.begin();
    for (const Type& type : node.types) {
      results.push_back({*next++});
      if (is_complex(type.dtype)) results.back().im = *next++;
    }
    return results;
  }

  /// The region takes one parameter for each part that its inputs have.
  static Graph split_region(const Graph& region, std::vector<Parts> inputs) {
    Builder builder;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for (Part* part : {&inputs[i].re, &inputs[i].im}) {
        if (*part) *part = builder.parameter(plane_type(region.type(region.parameters[i])));
      }
    }
    Splitter splitter(builder);
    const std::vector<Parts> results = splitter.split(region, inputs);
    Values planes;
    for (std::size_t i = 0; i < results.size(); ++i) {
      splitter.append_planes(planes, results[i], region.type(region.results[i]));
    }
    return std::move(builder).finish(std::move(planes));
  }

  Builder& b_;
};

Parts interleaved_parameter(Builder& builder, const Type& type) {
  if (!is_complex(type.dtype)) return {builder.parameter(type)};
  return separate(builder, builder.parameter({real_dtype(type.dtype), with_last_axis(type.shape, 2)}));
}

}  // namespace

Graph split_complex(const Graph& graph) {
  Builder builder;
  builder.origin.label = "arguments";
  std::vector<Parts> arguments;
  for (const Value parameter : graph.parameters)
    arguments.push_back(interleaved_parameter(builder, graph.type(parameter)));

  Splitter splitter(builder);
  const std::vector<Parts> parts = splitter.split(graph, arguments);
  builder.origin = {.label = "results"};
  Values results;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Values planes;
    splitter.append_planes(planes, parts[i], graph.type(graph.results[i]));
    results.push_back(interleave(builder, std::move(planes)));
  }
  return std::move(builder).finish(std::move(results));
}

}  // namespace wholestep::passes
