// The driver's functions for capturing, building and launching graphs.

#include <bit>

#include "tests/cuda/stand_in/calls.h"

namespace wholestep::stand_in::calls {
namespace {

constexpr int conditional_node = 13;
constexpr int capture_is_active = 1;
constexpr unsigned set_dependencies = 1;

void start_capture(Stream* stream, CaptureMode mode, std::shared_ptr<Graph> graph) {
  require(stream != nullptr, Status::capture_unsupported, "the default stream cannot capture");
  require(mode >= CaptureMode::global && mode <= CaptureMode::relaxed, Status::invalid_value, "there is no such mode");
  context.stream(stream).begin_capture(mode, std::move(graph));
}

/// A node's handle is its number in its chain, from 1.
void require_end_of(const Graph& graph, void* const* nodes, const void* edges, std::size_t count) {
  const bool is_end =
      graph.nodes.empty() ? count == 0 : count == 1 && std::bit_cast<std::size_t>(*nodes) == graph.nodes.size();
  require(is_end && edges == nullptr, Status::invalid_value, "only chains of plain edges are modelled");
}

void forget_bodies(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (!node.body) continue;
    forget_bodies(*node.body);
    context.bodies.remove(node.body.get());
    context.conditions.remove(node.condition.get());
  }
}

const std::shared_ptr<Graph>& graph_or_body(const Graph* graph) {
  return (context.bodies.contains(graph) ? context.bodies : context.graphs).at(graph);
}

}  // namespace

void begin_capture(Stream* stream, CaptureMode mode) {
  start_capture(stream, mode, context.graphs.at(context.graphs.add({})));
}

void begin_capture_to_graph(Stream* stream, Graph* graph, void* const* nodes, const void* edges, std::size_t count,
                            CaptureMode mode) {
  require(graph_or_body(graph)->nodes.empty(), Status::invalid_value, "only a capture to an empty graph is modelled");
  require_end_of(*graph, nodes, edges, count);
  start_capture(stream, mode, graph_or_body(graph));
}

void end_capture(Stream* stream, Graph** graph) {
  output(graph) = nullptr;
  *graph = context.stream(stream).end_capture().get();
}

void describe_capture(Stream* stream, int* status, std::uint64_t* id, Graph** graph, void* const** nodes,
                      const void** edges, std::size_t* count) {
  require(id == nullptr && edges == nullptr, Status::invalid_value, "ids and the data of edges are not modelled");
  Stream::Capture& capture = context.stream(stream).capture();
  capture.last = std::bit_cast<void*>(capture.followed);
  output(status) = capture_is_active;
  output(graph) = capture.graph.get();
  output(nodes) = &capture.last;
  output(count) = capture.followed == 0 ? 0 : 1;
}

void update_capture(Stream* stream, void** nodes, const void* edges, std::size_t count, unsigned flags) {
  require(flags == set_dependencies, Status::invalid_value, "flags {:#x} are not modelled", flags);
  Stream::Capture& capture = context.stream(stream).capture();
  require_end_of(*capture.graph, nodes, edges, count);
  capture.followed = capture.graph->nodes.size();
}

void create_condition(Condition** condition, Graph* graph, Context* owner, unsigned first_value, unsigned flags) {
  require(owner == &context, Status::invalid_context, "the handle is not a context");
  require(first_value == 0 && flags == 0, Status::invalid_value, "a condition's default is not modelled");
  output(condition) = context.conditions.add({graph_or_body(graph).get()});
}

void add_node(void** node, Graph* graph, void* const* nodes, const void* edges, std::size_t count,
              NodeParameters* parameters) {
  require_end_of(*graph_or_body(graph), nodes, edges, count);
  NodeParameters& given = output(parameters);
  require(given.type == conditional_node && given.kind <= 1 && given.size == 1, Status::invalid_value,
          "only the conditional nodes of CUDA 12.3 are modelled");
  require(given.reserved == decltype(given.reserved){} && given.unused == decltype(given.unused){},
          Status::invalid_value, "the unused bytes of the parameters are not zero");
  require(given.owner == &context, Status::invalid_context, "the node and its condition differ in their contexts");
  const std::shared_ptr<Condition>& condition = context.conditions.at(given.condition);
  require(condition->owner == graph && !std::exchange(condition->has_node, true), Status::invalid_value,
          "a condition serves one node, in the graph that it was made for");
  // As the driver's, this array is its own.
  static Graph* body = nullptr;
  body = context.bodies.add({});
  given.bodies = &body;
  graph->nodes.push_back({.condition = condition, .body = context.bodies.at(body), .repeats = given.kind == 1});
  output(node) = std::bit_cast<void*>(graph->nodes.size());
}

void set_condition(unsigned long long handle, unsigned value) {
  context.conditions.at(std::bit_cast<const Condition*>(handle))->value = value != 0;
}

void instantiate_graph(Graph** executable, Graph* graph, unsigned long long flags) {
  require(flags == 0, Status::invalid_value, "flags {:#x} are not modelled", flags);
  output(executable) = context.executable_graphs.add(*context.graphs.at(graph));
}

void launch_graph(Graph* executable, Stream* stream) {
  context.stream(stream).require_no_capture();
  context.stream(stream).submit(*context.executable_graphs.at(executable));
}

void destroy_graph(Graph* graph) {
  forget_bodies(*context.graphs.at(graph));
  context.graphs.remove(graph);
}

void destroy_executable_graph(Graph* executable) { context.executable_graphs.remove(executable); }

}  // namespace wholestep::stand_in::calls
