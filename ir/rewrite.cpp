#include "ir/rewrite.h"

#include "ir/check.h"

namespace wholestep::ir {

Values inline_graph(Builder& builder, const Graph& graph, const Values& arguments, const Rule& rule) {
  return inline_nodes(builder, graph, arguments, rule)(graph.results);
}

ValueMap inline_nodes(Builder& builder, const Graph& graph, const Values& arguments, const Rule& rule) {
  ValueMap map(graph);
  for (int id = 0; id < graph.size(); ++id) {
    if (graph.nodes[id].op == Op::parameter) {
      map.set(id, {arguments.at(graph.nodes[id].get<Position>().index)});
      continue;
    }
    Node node = map(graph.nodes[id]);
    builder.origin = node.origin;
    std::optional<Values> images = rule ? rule(builder, node, id) : std::nullopt;
    for (std::size_t i = 0; images && i < node.types.size(); ++i) {
      check(builder.type(images->at(i)) == node.types[i], "a rewrite changed a type");
    }
    map.set(id, images ? *std::move(images) : builder.insert(std::move(node)));
  }
  return map;
}

void ValueMap::set(Value value, Value image) {
  Values& images = images_[value.node];
  if (images.size() <= value.result) images.resize(value.result + 1);
  images[value.result] = image;
}

Values ValueMap::operator()(const Values& values) const {
  Values images;
  images.reserve(values.size());
  for (const Value value : values) images.push_back((*this)(value));
  return images;
}

Node ValueMap::operator()(Node node) const {
  node.operands = (*this)(node.operands);
  return node;
}

Graph rewrite(const Graph& graph, const Rule& rule) {
  return build(graph.types(graph.parameters), [&](Builder& builder, const Values& parameters) {
    return inline_graph(builder, graph, parameters, rule);
  });
}

Graph inside_out(const Graph& graph, const std::function<Graph(const Graph&)>& transform) {
  Graph copy = graph;
  for (Node& node : copy.nodes) {
    for (Region& region : node.regions) region = make_region(inside_out(*region, transform));
  }
  return transform(copy);
}

}  // namespace wholestep::ir
