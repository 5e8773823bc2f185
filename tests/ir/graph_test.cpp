#include <doctest/doctest.h>

#include <cstdlib>
#include <random>

#include "ir/builder.h"
#include "ir/packing.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "tests/support/graphs.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

using namespace ir;

Graph small_graph() {
  Builder builder;
  const Value x = builder.parameter({DType::float32, {4, 3}});
  builder.origin = {"models/wave.cpp", 12, "flux"};
  const Value moved = builder.add(Op::shift, {x}, Shift{1, -1, true});
  const Value scaled = builder.add(Op::multiply, {moved, builder.constant(0.1, DType::float32)});
  return std::move(builder).finish({scaled});
}

TEST_CASE("a builder makes each node once, and tells constants apart by their bits") {
  Builder builder;
  const Value x = builder.parameter({DType::float64, {3}});
  const Value first = builder.add(Op::sin, {x});
  builder.origin.line = 99;
  CHECK(builder.add(Op::sin, {x}) == first);
  CHECK(builder.add(Op::cos, {x}) != first);
  CHECK(builder.constant(0.0, DType::float64) != builder.constant(-0.0, DType::float64));
  CHECK(builder.constant(0.0, DType::float64) != builder.constant(0.0, DType::int64));
}

TEST_CASE("a graph prints one node a line, with its origin") {
  CHECK(to_text(small_graph()) == R"(%0 = parameter 0 : float32[4, 3]
%1 = shift(%0) axis=1 offset=-1 wrap : float32[4, 3]  // "flux" wave.cpp:12
%2 = constant 0.1 : float32[]  // "flux" wave.cpp:12
%3 = multiply(%1, %2) : float32[4, 3]  // "flux" wave.cpp:12
return %3
)");
}

TEST_CASE("Graphviz draws a graph with regions") {
  const Recording model(
      {1.0}, [](const Leaves& in) { return Leaves{scan(3, in[0], [](const Tensor& x) { return tanh(x); })}; });
  const ScratchFolder folder;
  write_text(folder / "graph.dot", to_dot(model.graph));
  REQUIRE(std::system(fmt::format("dot -O -Tsvg '{}'", (folder / "graph.dot").string()).c_str()) == 0);
  const std::string picture = read_text(folder / "graph.dot.svg");
  CHECK(mentions(picture, ">tanh<"));
  CHECK(mentions(picture, ">region 0 of scan<"));
}

TEST_CASE("the verifier finds each kind of damage") {
  const auto verdict = [](const std::function<void(Graph&)>& damage) {
    Graph graph = small_graph();
    damage(graph);
    return error_from([&] { verify(graph); });
  };
  CHECK(verdict([](Graph&) {}) == "no error");
  CHECK(mentions(verdict([](Graph& g) { g.nodes[1].operands[0].node = 3; }), "used before it is defined"));
  CHECK(mentions(verdict([](Graph& g) { g.results[0].result = 1; }), "no such result"));
  CHECK(mentions(verdict([](Graph& g) { g.nodes[3].types[0].shape = {3, 4}; }), "not the inferred one"));
  CHECK(mentions(verdict([](Graph& g) { g.parameters.clear(); }), "not listed"));
  CHECK(verdict([](Graph& g) { g.nodes[1].attributes = Shift{2, 1, true}; }) ==
        "models/wave.cpp:12: shift: shape [4, 3] has no axis 2");
}

TEST_CASE("packed lifetimes never overlap, and reuse what is free") {
  CHECK(pack({{100, 0, 1}, {100, 1, 2}, {100, 2, 3}}).bytes == 256);
  for (int seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    std::mt19937 bits(seed);
    std::vector<Lifetime> items(30);
    for (Lifetime& item : items) {
      item.bytes = 1 + bits() % 1000;
      item.touch(bits() % 20);
      item.touch(bits() % 20);
    }
    const Packing packing = pack(items);
    int clashes = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      CHECK(packing.offsets[i] + items[i].bytes <= packing.bytes);
      for (std::size_t j = 0; j < i; ++j) {
        clashes += items[i].first <= items[j].last && items[j].first <= items[i].last &&
                   packing.offsets[i] < packing.offsets[j] + items[j].bytes &&
                   packing.offsets[j] < packing.offsets[i] + items[i].bytes;
      }
    }
    CHECK(clashes == 0);
  }
}

}  // namespace
}  // namespace wholestep::testing
