#include "tests/support/graphs.h"

#include "ir/interpreter.h"
#include "passes/derivatives/derivatives.h"

namespace wholestep::testing {
namespace {

std::vector<const Array*> arrays_of(const Leaves& tensors) {
  std::vector<const Array*> arrays;
  for (const Tensor& tensor : tensors) arrays.push_back(&tensor.array());
  return arrays;
}

}  // namespace

Recording::Recording(const Leaves& inputs, const detail::Body& body) : arguments(inputs) {
  detail::Closure closure = detail::record(detail::types_of(inputs), body, {});
  graph = std::move(closure.graph);
  arguments.insert(arguments.end(), closure.captured.begin(), closure.captured.end());
}

std::vector<Array> Recording::interpreted() const { return interpreted(passes::expand_derivatives(graph)); }

std::vector<Array> Recording::interpreted(const ir::Graph& other) const {
  return ir::interpret(other, arrays_of(arguments));
}

std::vector<Array> Recording::compiled(const CompileOptions& options, const codegen::llvm::Target& target) const {
  detail::CompiledGraph program =
      detail::intercept != nullptr || options.device != Device::cpu
          ? detail::compile_graph(graph, options)
          : detail::CompiledGraph(graph, options, {detail::cpu_backend(target, options), 0});
  return ir::mapped(program.run(arguments), [](const Tensor& result) { return ranks::own_part(result); });
}

const std::vector<codegen::llvm::Target>& targets() {
  static const auto all = [] {
    std::vector list(2, codegen::llvm::Target::host());
    list[1].machine.vector_bytes = 64;
    list[1].machine.vector_registers = 32;
    list.emplace_back("x86-64", std::vector<std::string>{"+sse2"});
    return list;
  }();
  return all;
}

codegen::llvm::Target some_target(int number) {
  codegen::llvm::Target target = targets()[number % targets().size()];
  target.machine.checks_bounds = number % 2 == 1;
  return target;
}

int count_ops(const ir::Graph& graph, ir::Op op) {
  int count = 0;
  for (const ir::Node& node : graph.nodes) {
    count += node.op == op ? 1 : 0;
    for (const ir::Region& region : node.regions) count += count_ops(*region, op);
  }
  return count;
}

}  // namespace wholestep::testing
