#include <doctest/doctest.h>

#include "ir/printer.h"
#include "ir/verifier.h"
#include "passes/lowering/lowering.h"
#include "passes/simplification/simplification.h"
#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

using ir::Graph;
using ir::Op;
using namespace passes;

Leaves two_arrays(const Shape& shape) {
  return {random_array(DType::float64, shape, 1), random_array(DType::float64, shape, 2)};
}

/// Runs a pass and checks that the graph still computes what it did.
Graph after(Graph (*pass)(const Graph&), const Recording& model, double tolerance = 0) {
  Graph graph = remove_dead_code(pass(remove_dead_code(model.graph)));
  ir::verify(graph);
  const std::vector<Array> expected = model.interpreted();
  const std::vector<Array> actual = model.interpreted(graph);
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(relative_error(actual[i], expected[i]) <= tolerance);
  return graph;
}

const Graph& body_of(const Graph& graph, Op loop) {
  return *std::ranges::find(graph.nodes, loop, &ir::Node::op)->regions.back();
}

TEST_CASE("simplification removes what does nothing") {
  const Recording model(two_arrays({4, 6}), [](const Leaves& in) {
    const Tensor x = -(-(in[0] * (3 * ones({4, 6}) - 2))) / 1 - 0;
    const Tensor y = transpose(transpose(roll(roll(x, 2, 1), 4, 1)));
    return Leaves{concatenate({slice(y, 0, 0, 1), slice(y, 0, 1, 1), slice(y, 0, 1, 4)})};
  });
  const Graph graph = after(simplify, model);
  CHECK(graph.results[0] == graph.parameters[0]);
}

TEST_CASE("simplification keeps what IEEE arithmetic can tell apart") {
  const Recording model(two_arrays({3}),
                        [](const Leaves& in) { return Leaves{in[0] + 0, in[0] * 0, in[1] / 3, in[1] / 4}; });
  const Graph graph = after(simplify, model);
  CHECK(count_ops(graph, Op::add) == 1);
  CHECK(count_ops(graph, Op::multiply) == 2);
  CHECK(count_ops(graph, Op::divide) == 1);
}

TEST_CASE("work on a broadcast value is done before the broadcast") {
  const Recording model(two_arrays({5}), [](const Leaves& in) { return Leaves{exp(broadcast_to(in[0], {100, 5}))}; });
  CHECK(mentions(to_text(after(simplify, model)), "exp(%0) : float64[5]"));
}

TEST_CASE("a branch on a constant and a scan of no steps disappear") {
  const Recording model(two_arrays({3}), [](const Leaves& in) {
    return Leaves{cond(
                      true, [&] { return sin(in[0]); }, [&] { return cos(in[1]); }),
                  scan(0, in[1], [](const Tensor& x) { return exp(x); })};
  });
  CHECK(after(simplify, model).nodes.size() == 3);
}

TEST_CASE("common subexpressions are found across the order of operands and inside regions") {
  const Recording model(two_arrays({3}), [](const Leaves& in) {
    const Tensor ab = in[0] * in[1];
    const Tensor ba = in[1] * in[0];
    return Leaves{scan(2, in[0], [&](const Tensor& x) { return sin(x + ab) + sin(ba + x); })};
  });
  const Graph graph = after(merge_common_subexpressions, model);
  CHECK(count_ops(graph, Op::multiply) == 1);
  CHECK(count_ops(graph, Op::sin) == 1);
}

TEST_CASE("dead state leaves a loop, and state that feeds live state stays") {
  const Recording model(two_arrays({3}), [](const Leaves& in) {
    const auto step = [](const Leaves& s) { return Leaves{s[1], sin(s[2]), cos(s[2]), exp(s[3] + s[0])}; };
    return Leaves{scan(4, Leaves{in[0], in[1], in[0], in[1]}, step)[0]};
  });
  const Graph graph = after(remove_dead_code, model);
  CHECK(body_of(graph, Op::scan).results.size() == 3);
  CHECK(count_ops(graph, Op::exp) == 0);
}

TEST_CASE("invariant work leaves every loop that it can") {
  const Recording model(two_arrays({8}), [](const Leaves& in) {
    const auto outer = [&](const Tensor& y) {
      return scan(2, y, [&](const Tensor& x) { return x * exp(in[1]) + sin(y) + roll(in[1], 1, 0); });
    };
    return Leaves{scan(3, in[0], outer)};
  });
  const Graph graph = after(hoist_invariants, model);
  const Graph& outer = body_of(graph, Op::scan);
  CHECK(count_ops(outer, Op::exp) == 0);
  CHECK(count_ops(outer, Op::sin) == 1);
  CHECK(count_ops(body_of(outer, Op::scan), Op::sin) == 0);
  CHECK(count_ops(body_of(outer, Op::scan), Op::shift) == 1);
}

TEST_CASE("an invariant outer product is not stored") {
  const Recording model(two_arrays({8}), [](const Leaves& in) {
    const auto step = [&](const Tensor& x) { return sum(expand_dims(sin(in[1]), 1) * in[1] * x, 1); };
    return Leaves{scan(2, in[0], step)};
  });
  const Graph graph = after(hoist_invariants, model);
  CHECK(count_ops(body_of(graph, Op::scan), Op::multiply) == 2);
  CHECK(count_ops(body_of(graph, Op::scan), Op::sin) == 0);
}

TEST_CASE("complex values split into planes, and missing parts cost nothing") {
  const Recording model(two_arrays({6}), [](const Leaves& in) {
    const Tensor z = std::complex(0.0, 2.0) * in[0] * complex(in[0], in[1]);
    return Leaves{real(z), imag(z)};
  });
  const Graph graph = after(split_complex, model);
  CHECK_FALSE(mentions(to_text(graph), "complex"));
  CHECK(count_ops(graph, Op::multiply) == 3);
  CHECK(count_ops(graph, Op::add) == 0);
}

TEST_CASE("padding and truncation fold into the band of a transform") {
  const Recording model(two_arrays({12, 12}), [](const Leaves& in) {
    const Tensor modes = fft(slice(rfft(in[0]), 1, 0, 4), 0);
    const Tensor band = sin(concatenate({slice(modes, 0, 0, 4), slice(modes, 0, 9, 12)}));
    const Tensor gap = zeros({5, 4}, DType::complex128);
    const Tensor whole = concatenate({slice(band, 0, 0, 4), gap, slice(band, 0, 4, 7)});
    return Leaves{irfft(pad(ifft(whole, 0), 1, 0, 3), 12)};
  });
  const std::string text = to_text(after(prune_transforms, model, 1e-15));
  for (const char* band :
       {"real forward modes=4+0", "complex forward modes=4+3", "complex inverse modes=4+3", "real inverse modes=4+0"}) {
    CHECK(mentions(text, band));
  }
}

TEST_CASE("a transform whose other modes are wanted stays whole") {
  const Recording model(two_arrays({12}),
                        [](const Leaves& in) { return Leaves{slice(fft(in[0]), 0, 0, 4), fft(in[0])}; });
  CHECK(count_ops(after(prune_transforms, model), Op::fft) == 1);
}

TEST_CASE("a long reduction becomes a tree") {
  const Recording model(two_arrays({2600, 2}), [](const Leaves& in) { return Leaves{sum(abs(in[0]), 0)}; });
  CHECK(count_ops(after([](const ir::Graph& graph) { return split_reductions(graph, {}); }, model, 1e-15),
                  Op::reduce) == 3);
}

TEST_CASE("only a product with no other use is contracted") {
  const Recording model(two_arrays({5}), [](const Leaves& in) {
    const Tensor& x = in[0];
    const Tensor& y = in[1];
    const Tensor shared = x * y;
    return Leaves{x * x + 4, 4 - y * y, 3 * x - 9, -(5 * y) - 9, shared + 1, shared - 1};
  });
  const Graph graph = after(contract_products, model, 1e-15);
  CHECK(count_ops(graph, Op::fma) == 4);
  CHECK(count_ops(graph, Op::multiply) == 1);
}

}  // namespace
}  // namespace wholestep::testing
